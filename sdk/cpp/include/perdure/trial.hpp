// Write a Perdure trial in C++17: pass a function that takes a Trial to perdure::main.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <iostream>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "perdure/detail/by_hand.hpp"
#include "perdure/detail/failure.hpp"
#include "perdure/detail/gpu_lease.hpp"
#include "perdure/detail/json.hpp"
#include "perdure/detail/link.hpp"
#include "perdure/detail/params.hpp"
#include "perdure/detail/warm.hpp"

namespace perdure {

// One attempt at one configuration. Any thread may use it; a forked child may not report.
class Trial {
 public:
  // Writes the trial's state into an empty directory.
  using Saver = std::function<void(const std::filesystem::path&)>;

  Trial(Json start, sdk::Link& link, sdk::GpuLease& lease)
      : start_(std::move(start)), link_(link), lease_(lease), step_(start_.at("step").get<std::int64_t>()) {
    lease_.follow(start_);
  }

  // The configuration, nested as in the experiment's `space`.
  [[nodiscard]] const Json& params() const { return start_.at("params"); }

  // The parameter at a dotted path such as "optim.lr". Throws if it is absent or is not a T.
  template <typename T>
  [[nodiscard]] T param(const std::string& path) const {
    if (const Json* value = sdk::find_param(params(), path)) return sdk::convert_param<T>(*value, path);
    throw std::out_of_range("there is no parameter '" + path + "' in " + sdk::to_text(params()) +
                            "; add it to the experiment's space, or pass a fallback");
  }

  // The same, with a value for when the parameter is absent, as an inactive one is.
  template <typename T>
  [[nodiscard]] T param(const std::string& path, T fallback) const {
    const Json* value = sdk::find_param(params(), path);
    return value ? sdk::convert_param<T>(*value, path) : std::move(fallback);
  }

  // The number of reports so far, counting those that checkpoint() holds. Under population-based training it
  // stays the trial's own count when checkpoint() is another trial's.
  [[nodiscard]] std::int64_t step() const { return step_; }

  // The directory to restore from; none on a fresh start.
  [[nodiscard]] std::optional<std::filesystem::path> checkpoint() const {
    const Json& path = start_.at("checkpoint");
    if (path.is_null()) return std::nullopt;
    return path.get<std::string>();
  }

  [[nodiscard]] std::int64_t id() const { return start_.at("trial"); }
  [[nodiscard]] int attempt() const { return start_.at("attempt"); }
  // The same in every attempt of the trial, and for all its ranks.
  [[nodiscard]] std::uint32_t seed() const { return start_.at("seed"); }
  // A folder that outlives attempts.
  [[nodiscard]] std::filesystem::path dir() const { return start_.at("dir").get<std::string>(); }
  // This process's place among the trial's world_size() processes.
  [[nodiscard]] int rank() const { return start_.at("rank"); }
  [[nodiscard]] int world_size() const { return start_.at("world_size"); }

  // Bytes leased on each of the trial's GPUs, CUDA context included. A report may change it.
  [[nodiscard]] std::uint64_t gpu_memory() const { return lease_.bytes(); }
  // Bytes that the trial's allocations on each GPU should stay within, or 0 for no limit.
  [[nodiscard]] std::uint64_t gpu_limit() const { return lease_.limit(); }
  // States what the trial has allocated outside LibTorch on its fullest GPU. Reports carry it, and its peak.
  void set_gpu_usage(std::uint64_t bytes) { lease_.state_usage(bytes); }

  // The read-only path of a shared object.
  [[nodiscard]] std::filesystem::path shared(const std::string& name) const {
    const Json& paths = start_.at("shared");
    if (paths.contains(name)) return paths.at(name).get<std::string>();
    throw std::out_of_range(
        "there is no shared object '" + name + "' in " + sdk::to_text(paths) +
        "; add it to the experiment's `shared`, or to perdure::main's when starting by hand");
  }

  // Ends a step, and returns once the runtime has recorded it: false when the attempt is to end.
  // `save` is called when the runtime wants a checkpoint, or always with `force_save`.
  [[nodiscard]] bool report(const sdk::Object& metrics, const Saver& save = {}, bool force_save = false) {
    if (force_save && !save) throw std::invalid_argument("force_save needs a save function");
    return submit("report", metrics, save, force_save);
  }

  // Records a point inside a step. Like report(), but step() stays and no scheduler judges it.
  [[nodiscard]] bool log(const sdk::Object& metrics, const Saver& save = {}) {
    return submit("log", metrics, save, false);
  }

 private:
  bool submit(const std::string& kind, const sdk::Object& metrics, const Saver& save, bool force_save) {
    // Both are checked before locking, which would never return.
    if (::getpid() != pid_) {
      throw std::logic_error(kind + "() was called in a forked child; send the values to the parent");
    }
    if (saving_thread_ == std::this_thread::get_id()) {
      throw std::logic_error(kind + "() cannot be called from a save function");
    }
    const std::scoped_lock lock(mutex_);
    if (stopped_) return false;

    const char* offer = save ? "able" : "no";
    if (force_save) offer = "now";
    Json reply = link_.exchange(
        lease_.with_figures({{"type", kind}, {"metrics", sdk::sendable_metrics(metrics)}, {"save", offer}}));
    if (kind == "report") ++step_;
    lease_.follow(reply);
    if (reply.at("type") == "save" && save) {
      save_into(reply.at("dir").get<std::string>(), save);
      reply = link_.exchange({{"type", "saved"}});
      lease_.follow(reply);
    }
    stopped_ = reply.at("type") == "stop";
    if (!stopped_ && reply.at("type") != "continue") {
      throw std::runtime_error("unexpected reply from the Perdure runtime: " + sdk::to_text(reply));
    }
    return !stopped_;
  }

  void save_into(const std::filesystem::path& directory, const Saver& save) {
    std::filesystem::create_directories(directory);
    saving_thread_ = std::this_thread::get_id();
    try {
      save(directory);
    } catch (...) {
      saving_thread_ = std::thread::id();
      throw;
    }
    saving_thread_ = std::thread::id();
  }

  Json start_;
  sdk::Link& link_;
  sdk::GpuLease& lease_;
  pid_t pid_ = ::getpid();
  std::atomic<std::int64_t> step_;
  std::atomic<std::thread::id> saving_thread_{};
  std::mutex mutex_;
  bool stopped_ = false;
};

namespace sdk {

using Train = std::function<void(Trial&)>;

constexpr int protocol_version = 1;

// Called before the training function. <perdure/torch.hpp> sets it, so this header needs no LibTorch.
inline void (*prepare_torch)(const Trial&) = nullptr;

inline void prepare(const Trial& trial) {
  std::srand(trial.seed());
  if (prepare_torch != nullptr) prepare_torch(trial);
}

// With a warm start, this returns in each attempt that is forked, and `socket` is then that attempt's.
inline Json await_start(Socket& socket, const warm::Arguments& arguments) {
  Json start = socket.receive();
  if (!start.contains("warm") || socket.fd() != warm::link_fd || !warm::offer(socket, start, arguments))
    return start;
  socket = Socket(warm::link_fd);
  return socket.receive();
}

inline void run_attempt(const Train& train, Json start, Socket& socket, GpuLease& lease) {
  Trial trial(std::move(start), socket, lease);
  prepare(trial);
  socket.send({{"type", "ready"}, {"protocol", protocol_version}});
  train(trial);
}

inline void run_by_hand(const Train& train, const Object& defaults, const Object& shared) {
  std::cerr << "perdure: started by hand, so running once with the defaults " << to_text(defaults.json())
            << '\n';
  const ScratchDirectory directory;
  Console console;
  GpuLease lease;
  Trial trial(start_by_hand(defaults, shared, directory), console, lease);
  prepare(trial);
  train(trial);
}

}  // namespace sdk

// Runs `train` as one attempt of a trial and returns the exit status: 1 if it threw, otherwise 0.
// With a warm start, what comes before this call runs once, and each attempt is forked from here.
// Started by hand, the program runs once with `defaults` as its parameters and `shared` as its shared paths,
// and prints its reports.
[[nodiscard]] inline int main(int argc, const char* const* argv, const sdk::Train& train,
                              const sdk::Object& defaults = {}, const sdk::Object& shared = {}) {
  const char* program = argc > 0 ? argv[0] : "trial";
  pid_t pid = ::getpid();
  std::unique_ptr<sdk::Socket> socket;
  sdk::GpuLease lease;
  try {
    socket = sdk::claim_socket();
    if (socket) {
      Json start = sdk::await_start(*socket, sdk::warm::Arguments(argv, argv + argc));
      pid = ::getpid();
      sdk::run_attempt(train, std::move(start), *socket, lease);
    } else {
      sdk::run_by_hand(train, defaults, shared);
    }
    return EXIT_SUCCESS;
  } catch (...) {
    const sdk::Thrown thrown = sdk::describe_exception();
    std::cerr << program << ": " << thrown.trace << '\n';
    try {
      // A forked child that unwinds to here does not speak for the trial.
      if (socket && ::getpid() == pid) socket->send(lease.with_figures(sdk::failure_message(thrown)));
    } catch (const std::exception&) {
      std::cerr << program << ": the Perdure runtime could not be told of this failure\n";
    }
    return EXIT_FAILURE;
  }
}

}  // namespace perdure

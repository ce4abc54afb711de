#include "host/process_launcher.hpp"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "host/quiet_thread.hpp"
#include "host/warm/warm_starts.hpp"

namespace perdure {
namespace host {
namespace {

/// Calls only queue a task. Everything else happens on one thread, which alone touches the attempts.
class ProcessLauncher final : public Launcher {
 public:
  explicit ProcessLauncher(LauncherOptions options)
      : options_(std::move(options)), thread_(start_quiet_thread([this] { run(); })) {}

  ~ProcessLauncher() override {
    closing_ = true;
    poller_.wake();
    thread_.join();
  }

  void start(ProcessSpec spec, Listener listener) override {
    enqueue([this, job = Job{std::move(spec), std::move(listener)}]() mutable { launch(std::move(job)); });
  }

  void reply(const AttemptKey& key, ProcessReply reply) override {
    enqueue([this, key, reply = std::move(reply)] {
      if (Attempt* attempt = attempts_.find(key)) attempt->reply(reply);
    });
  }

  void terminate(const AttemptKey& key, Duration grace) override {
    enqueue([this, key, grace] {
      if (Attempt* attempt = attempts_.find(key)) return attempts_.terminate(*attempt, grace);
      warm_starts_.cancel(key);
    });
  }

 private:
  using Task = std::function<void()>;

  void enqueue(Task task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() == 1) poller_.wake();
  }

  std::vector<Task> take_tasks() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(tasks_, {});
  }

  void run() {
    AttemptTable::Observer observe = std::bind_front(&WarmStarts::observe, &warm_starts_);
    while (!closing_) {
      for (const auto& task : take_tasks()) task();
      attempts_.advance(warm_starts_.next_deadline(), observe);
      warm_starts_.enforce_deadlines();
    }
    warm_starts_.clear();
    attempts_.abandon_all();
  }

  void launch(Job job) {
    if (attempts_.find(job.spec.key) != nullptr || warm_starts_.holds_back(job.spec.key))
      return job.listener({job.spec.key, exit_before_start("this attempt is already running")});
    warm_starts_.start(std::move(job));
  }

  LauncherOptions options_;
  Poller poller_;
  AttemptTable attempts_{options_, poller_};
  WarmStarts warm_starts_{options_, attempts_};

  std::mutex mutex_;
  std::vector<Task> tasks_;
  std::atomic<bool> closing_ = false;
  std::thread thread_;  // Last, since it uses all the rest.
};

}  // namespace
}  // namespace host

std::unique_ptr<Launcher> make_process_launcher(LauncherOptions options) {
  return std::make_unique<host::ProcessLauncher>(std::move(options));
}

std::filesystem::path find_keeper() {
  auto keeper = std::filesystem::read_symlink("/proc/self/exe").replace_filename("perdure-keeper");
  if (::access(keeper.c_str(), X_OK) != 0) {
    throw std::runtime_error(fmt::format(
        "{} is missing or not executable. Trials run under it: build or install it beside this program",
        keeper.string()));
  }
  return keeper;
}

}  // namespace perdure

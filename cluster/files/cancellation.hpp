#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <perdure/basics.hpp>
#include <stop_token>
#include <thread>
#include <utility>

#include "cluster/files/frame.hpp"
#include "host/quiet_thread.hpp"

// Long work that has to end promptly when nobody wants it any more.
namespace perdure::cluster {

class TransferCancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "the transfer was called off"; }
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw TransferCancelled();
}

inline void pause_unless_stopped(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  throw_if_stopped(stop);
}

/// Work of the head's that may take longer than an agent waits for an answer. Destroying it calls it off.
template <class Result>
class SlowAnswer {
 public:
  template <class Work>
  explicit SlowAnswer(Work work) {
    std::packaged_task<Result()> task(
        [work = std::move(work), stop = stop_.get_token()] { return work(stop); });
    result_ = task.get_future();
    thread_ = host::start_quiet_thread(std::move(task));
  }
  SlowAnswer(const SlowAnswer&) = delete;
  SlowAnswer& operator=(const SlowAnswer&) = delete;
  ~SlowAnswer() {
    stop_.request_stop();
    thread_.join();
  }

  /// Has the agent ask again if the work goes on, since the question holds one of a few places.
  void await_briefly() const {
    if (result_.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
      throw TransferRefused(FileObstacle::later, "the head is still at it");
  }

  /// Throws what the work threw.
  [[nodiscard]] decltype(auto) get() const { return result_.get(); }

 private:
  std::stop_source stop_;
  std::shared_future<Result> result_;
  std::thread thread_;
};

}  // namespace perdure::cluster

#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "host/quiet_thread.hpp"

namespace perdure::host {

/// A thread that calls a function at once, and then after each pause, until it is destroyed.
class Repeater {
 public:
  Repeater(std::chrono::milliseconds pause, std::function<void()> body)
      : thread_(start_quiet_thread([this, pause, call = std::move(body)] {
          do {
            call();
          } while (!is_stopped_within(pause));
        })) {}
  Repeater(const Repeater&) = delete;
  Repeater& operator=(const Repeater&) = delete;

  ~Repeater() {
    {
      const std::scoped_lock lock(mutex_);
      stopped_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  bool is_stopped_within(std::chrono::milliseconds pause) {
    std::unique_lock lock(mutex_);
    return wake_.wait_for(lock, pause, [this] { return stopped_; });
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  bool stopped_ = false;
  std::thread thread_;
};

}  // namespace perdure::host

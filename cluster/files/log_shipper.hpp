#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "cluster/files/head_client.hpp"
#include "cluster/files/log_cursor.hpp"
#include "messages/keys.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

/// Sends an agent's logs to the head as they grow, and removes each once it is all there. Thread-safe.
class LogShipper {
 public:
  /// Also takes on the logs that an earlier agent left in `layout`.
  LogShipper(RunLayout layout, HeadClient& head);
  LogShipper(const LogShipper&) = delete;
  LogShipper& operator=(const LogShipper&) = delete;
  /// First gives those that are complete a last chance.
  ~LogShipper();

  void follow(const AttemptKey& key);

  /// The log is complete. Waits for as long as it makes its way to the head; any rest follows later.
  void finish(const AttemptKey& key, const std::stop_token& stop);

 private:
  struct Followed {
    /// These two belong to the thread.
    LogCursor cursor;
    std::chrono::steady_clock::time_point retry_at{};
    bool complete = false;
    std::uint64_t advances = 0;
    std::uint64_t setbacks = 0;
  };

  struct Round {
    AppendLogs request{};
    std::string bytes{};
    std::vector<Followed*> logs{};
  };

  void run();
  Round gather();
  /// Returns whether there is more to do at once.
  bool ship(Round round);

  RunLayout layout_;
  HeadClient& head_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// Only the thread erases.
  std::map<AttemptKey, Followed> logs_;
  bool hurry_ = false;
  std::thread thread_;
};

}  // namespace perdure::cluster

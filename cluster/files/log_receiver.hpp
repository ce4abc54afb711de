#pragma once

#include <mutex>
#include <string_view>

#include "cluster/files/expectations.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

/// Keeps the head's logs as copies of the agents'. A file's size is all the record there is of what has
/// arrived.
class LogReceiver {
 public:
  LogReceiver(RunLayout layout, const Expectations& expected)
      : layout_(std::move(layout)), expected_(expected) {}

  /// Thread-safe. Throws TransferRefused.
  LogReceipts append(const AppendLogs& request, std::string_view bytes);

 private:
  [[nodiscard]] std::uint64_t write(const LogPiece& piece, std::string_view bytes) const;

  RunLayout layout_;
  const Expectations& expected_;
  std::mutex mutex_;
};

}  // namespace perdure::cluster

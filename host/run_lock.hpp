#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "host/unique_fd.hpp"

namespace perdure {
namespace host {
class RunLease;
}

struct LockListeners {
  /// Hears why taking the lock is about to block.
  void (*on_wait)(const std::string& why) = nullptr;
  /// Called, from any thread, if the holder was frozen for so long that another host has taken over.
  void (*on_superseded)() = nullptr;
};

/// The right to run in one directory. The kernel releases it when its holder dies, so a dead run needs no
/// unlocking. The file is never removed: its identity is the run's tag.
///
/// Where the file system's locks do not reach other hosts, a lease beside the file keeps them out.
class RunLock {
 public:
  /// Creates the file if need be. Nothing if the lock is held; throws std::system_error on any other failure.
  /// Blocks if the last holder was on another host and did not let go.
  static std::optional<RunLock> try_acquire(const std::filesystem::path& file, LockListeners listeners = {});

  /// Takes no lock and writes nothing. False if the file is missing. It may take seconds to find
  /// another host's lease stale; a caller that asks again passes the same `stale_lease`, to wait only once.
  static bool is_held(const std::filesystem::path& file, std::string* stale_lease = nullptr);

  /// For messages: "process N on HOST", or "another process" if the file does not say.
  static std::string holder(const std::filesystem::path& file);

  /// The same after a restart or a rename, and different for a copy, which so never kills the original's
  /// processes.
  [[nodiscard]] std::uint64_t run_tag() const { return run_tag_; }

  /// A function to call before each write to the run, from any thread. It throws StorageError if another
  /// host has taken over, and costs next to nothing while renewals are on time.
  [[nodiscard]] std::function<void()> fence() const;

 private:
  RunLock(UniqueFd file, std::shared_ptr<host::RunLease> lease, std::uint64_t run_tag)
      : file_(std::move(file)), lease_(std::move(lease)), run_tag_(run_tag) {}

  UniqueFd file_;
  // After the file, so that it is given up first.
  std::shared_ptr<host::RunLease> lease_;
  std::uint64_t run_tag_;
};

}  // namespace perdure

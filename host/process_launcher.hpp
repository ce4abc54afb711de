#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "host/attempt_registry.hpp"
#include "messages/seams.hpp"

namespace perdure {

struct LauncherOptions {
  /// The `perdure-keeper` program.
  std::filesystem::path keeper;
  /// Marks every process started, so that `kill_survivors` can find it. See `RunLock::run_tag`.
  std::uint64_t run_tag{};
  /// Lets a program that reports by printing get no more than one write ahead of the replies.
  bool lockstep = false;
  /// Spends up to a tenth of a core for each attempt on catching brief peaks of host memory. The peak that
  /// comes with `Exit` then also counts the mapped files of the largest process.
  bool watch_memory_closely = false;
  /// The host memory that all attempts may hold together; 0 has no limit.
  std::uint64_t memory_budget = 0;
  /// If set, it is kept up to date.
  std::shared_ptr<host::AttemptRegistry> registry{};
  /// How long a program that has sent `failed` may take to exit, as when a tracker uploads its last logs.
  Duration grace_after_failure = std::chrono::seconds(20);
  /// How long attempts wait for a program that is expected to become their warm parent, before they start
  /// without it.
  Duration patience_with_imports = std::chrono::minutes(5);
  /// How long an attempt that is forked may take to be `ready`, before it starts afresh.
  Duration patience_with_forks = std::chrono::seconds(15);
};

/// Runs each attempt as a process of this machine, under a keeper. Listeners are called on the launcher's
/// own thread, and must neither block nor throw. Attempts that its destructor ends report no `Exit`.
std::unique_ptr<Launcher> make_process_launcher(LauncherOptions options);

/// The keeper beside the running program. Throws std::runtime_error if it is not there.
std::filesystem::path find_keeper();

}  // namespace perdure

#pragma once

#include <filesystem>

#include "cli/run/interposer.hpp"
#include "cli/run/signals.hpp"
#include "host/local_machine.hpp"
#include "host/run_lock.hpp"

namespace perdure {

struct LocalSetup {
  RunLayout layout;
  std::filesystem::path keeper;
  std::ostream& out;
  /// Turns a commit into lines of progress.
  std::function<std::vector<std::string>(std::span<const Event>, const RunState&)> describe;
  Interposer& interposer;
  /// Told, on another thread, of each signal that interrupts the session.
  std::function<void(int number)> on_signal{};
  Signallers signallers = Signallers::people;
};

/// Runs a session on this machine, printing its progress, and returns once no process of it is left.
/// Expects `hold_stop_signals` to have been called.
SessionEnd run_local_session(const LocalSetup& setup, LocalMachine machine, Session session,
                             const RunLock& lock);

}  // namespace perdure

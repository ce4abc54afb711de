#pragma once

#include <cstdint>
#include <functional>
#include <thread>

#include "host/unique_fd.hpp"

namespace perdure {

/// Who may send the signals. Slurm and service managers may also use SIGUSR1, and when they repeat a signal
/// it is not from impatience; so with them, only SIGINT counts as a second request.
enum class Signallers : std::uint8_t { people, also_managers };

/// Makes SIGINT, SIGTERM, SIGHUP and perhaps SIGUSR1 wait for a SignalWatcher. Call it before any thread
/// starts.
void hold_stop_signals(Signallers signallers);

/// Turns those signals into requests to stop: the first lets trials checkpoint, and the second does not.
class SignalWatcher {
 public:
  /// `on_signal` is told the number of each signal that makes a request, before `interrupt`.
  explicit SignalWatcher(std::function<void(bool at_once)> interrupt,
                         Signallers signallers = Signallers::people, std::function<void(int)> on_signal = {});
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;
  ~SignalWatcher();

 private:
  void watch();

  std::function<void(bool)> interrupt_;
  Signallers signallers_;
  std::function<void(int)> on_signal_;
  UniqueFd signals_;
  UniqueFd done_;
  std::thread thread_;
};

}  // namespace perdure

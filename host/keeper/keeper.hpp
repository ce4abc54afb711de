#pragma once

#include <chrono>
#include <optional>

#include "host/channel.hpp"
#include "host/control.hpp"
#include "host/keeper/forker.hpp"
#include "host/keeper/log_file.hpp"
#include "host/keeper/memory_guard.hpp"
#include "host/keeper/output_tail.hpp"
#include "host/keeper/program.hpp"
#include "host/keeper/reporter.hpp"

namespace perdure::host {

/// Sees one attempt through, from its files to the death of its last process.
class Keeper {
 public:
  /// Starts the program, or has `forker` fork it. Throws std::runtime_error, with a message for the user, if
  /// it cannot.
  Keeper(const Order& order, UniqueFd trial_socket, Channel& control, Forker* forker);

  /// Returns when the attempt is over or the runtime has gone, and no descendant but the forker is left.
  Ending run();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool finished() const;
  [[nodiscard]] bool wants_output() const;
  [[nodiscard]] int timeout_milliseconds() const;
  void wait_for_news();
  std::size_t copy_output();
  void reap_children();
  void hear_forker();
  void clean_up(std::uint64_t most_resident);
  void see_keepers_off();
  void obey_launcher();
  void end_program(std::chrono::microseconds grace);
  void watch_memory(bool asked);
  void kill_for_memory(MemoryKill reason);
  void kill_after(std::chrono::microseconds grace);
  void kill_program();
  void enforce_deadline();
  void discard_reports();

  Channel& control_;
  Forker* forker_;
  LogFile log_;
  MemoryGuard memory_;
  std::uint64_t memory_told_ = 0;
  UniqueFd child_signals_;
  std::optional<Reporter> reporter_;
  Program program_;
  OutputTail tail_;
  Ending ending_;
  bool running_ = true;
  bool promoted_ = false;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace perdure::host

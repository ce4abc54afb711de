#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <perdure/run_state.hpp>
#include <span>
#include <string>
#include <vector>

namespace perdure {

struct ProgressOptions {
  std::filesystem::path directory{};            // As the user typed it.
  std::function<std::uint64_t()> free_bytes{};  // On the run's file system. Must be cheap.
  bool in_a_job = false;                        // Of Slurm's.
  bool above_a_board = false;                   // Leaves out what the live view shows.
};

/// The plain progress display of `run` and `resume`. It does no I/O, and its only clock is the events' times.
class ProgressLog {
 public:
  explicit ProgressLog(ProgressOptions options);
  ProgressLog(ProgressLog&&) noexcept;
  ProgressLog& operator=(ProgressLog&&) noexcept;
  ~ProgressLog();

  /// The lines to print, without their newlines, for one commit; `state` includes it. Nothing is said about
  /// events before `SessionStarted`. After that one, the cost follows the number of events and not of trials.
  std::vector<std::string> on_commit(std::span<const Event> events, const RunState& state);

 private:
  class Session;

  ProgressOptions options_;
  std::unique_ptr<Session> session_;
};

}  // namespace perdure

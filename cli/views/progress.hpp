#pragma once

#include <memory>
#include <perdure/run_state.hpp>
#include <span>
#include <string>
#include <vector>

#include "cli/views/progress_options.hpp"

namespace perdure {

/// The plain progress display of `run` and `resume`. It does no I/O, and its only clock is the events' times.
class ProgressLog {
 public:
  explicit ProgressLog(ProgressOptions options);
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

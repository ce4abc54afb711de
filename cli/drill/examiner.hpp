#pragma once

#include <deque>
#include <mutex>

#include "cli/drill/evidence.hpp"
#include "cli/run/interposer.hpp"
#include "host/process_launcher.hpp"

namespace perdure::drill {

/// What one run is to go through. Both count reports, from 1.
struct Course {
  /// The run ends here, unless the program ends first.
  std::size_t last_report = 0;
  /// Ascending. A kill comes before the report's checkpoint, so that the step has to be done again.
  std::vector<std::size_t> kills{};
  /// From this report on, the run also ends once its reports have taken a few seconds.
  std::optional<std::size_t> enough_reports{};
};

/// Runs a session's one trial through a course, and records what it does: of a gang, what rank 0 does.
///
/// It takes the launcher's place, since a program that waits for a reply can be killed at an exact point.
class Examiner final : public Interposer, private Launcher {
 public:
  Examiner(const Course& course, LauncherOptions options);

  World attach(const World& real, SessionControls controls) override;
  void on_commit(std::span<const Event> events, const RunState& state) override;
  void detach() noexcept override { launcher_.reset(); }

  /// For after the session.
  [[nodiscard]] const Trace& trace() const { return trace_; }

 private:
  void start(ProcessSpec spec, Listener listener) override;
  void reply(const AttemptKey& key, ProcessReply reply) override;
  void terminate(const AttemptKey& key, Duration grace) override { launcher_->terminate(key, grace); }

  void record(const ProcessEvent& event);
  void excuse_if_killed(ProcessEvent& event);
  [[nodiscard]] bool has_seen_enough() const;

  std::size_t last_report_;
  std::size_t enough_reports_;
  std::deque<std::size_t> kills_;
  LauncherOptions options_;
  SessionControls controls_;

  std::mutex mutex_;
  Trace trace_;
  bool prints_ = false;
  std::uint32_t ranks_ = 1;
  bool killed_ = false;      // The current attempt.
  std::size_t reports_ = 0;  // Less those that a resume from a known checkpoint undid.
  std::optional<std::chrono::steady_clock::time_point> first_report_at_;
  std::unique_ptr<Launcher> launcher_;
};

}  // namespace perdure::drill

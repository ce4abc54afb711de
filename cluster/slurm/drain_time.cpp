#include "cluster/slurm/drain_time.hpp"

#include <algorithm>

#include "messages/overloaded.hpp"

namespace perdure::cluster {

DrainPlan plan_drain(SaveTimes times, Duration length, Duration shutdown_grace) {
  using std::chrono::minutes;
  using std::chrono::seconds;
  // For clocks that differ, for ending the agents, and for requeueing.
  const auto margin = std::clamp<Duration>(length / 30, seconds(10), minutes(2));
  const bool is_measured = times != SaveTimes{};
  // All trials save at once in a drain, and so more slowly than they have so far.
  const auto needed =
      is_measured ? times.wait * 5 / 4 + times.save * 2 : std::min(length / 10, shutdown_grace);
  // To begin before the grace would only have trials killed sooner.
  DrainPlan plan{std::min(std::min(needed, shutdown_grace) + margin, length / 2),
                 std::min(margin / 2, length / 4)};
  if (needed > shutdown_grace) plan.grace_needed = needed;
  return plan;
}

void SaveTimer::RecentLongest::add(Duration sample, Time now) {
  while (!samples_.empty() && samples_.back().first <= sample) samples_.pop_back();
  samples_.emplace_back(sample, now);
  // A slow trial must have had the time to show its pace again.
  while (now - samples_.front().second > std::chrono::hours(1) + 3 * samples_.front().first)
    samples_.pop_front();
}

void SaveTimer::recall(SaveTimes times, Time now) {
  waits_.add(times.wait, now);
  saves_.add(times.save, now);
}

void SaveTimer::recall(const RunState& state, Time now) {
  for (const auto& entry : state.trials) {
    if (is_finished(entry.record.state) || entry.record.attempts.empty()) continue;
    const auto& attempt = entry.record.attempts.back();
    if (attempt.saved_step <= attempt.from_step) continue;
    const auto steps = static_cast<Duration::rep>(attempt.saved_step - attempt.from_step);
    waits_.add((attempt.saved_at - attempt.started_at - attempt.idle) / steps, now);
  }
}

void SaveTimer::note_chance(TrialId trial, Time now) {
  const auto [mark, is_first] = marks_.try_emplace(trial, now);
  if (!is_first) waits_.add(now - std::exchange(mark->second, now), now);
}

void SaveTimer::observe(const Event& event) {
  const auto on_request = [&](const auto& request) {
    if (request.can_save) note_chance(request.trial, event.time);
  };
  std::visit(Overloaded{[&](const AttemptStarted& started) { marks_[started.trial] = event.time; },
                        [&](const Reported& report) { on_request(report); },
                        [&](const Logged& log) { on_request(log); },
                        [&](const CheckpointCommitted& commit) {
                          const auto mark = marks_.find(commit.trial);
                          if (mark == marks_.end()) return;
                          saves_.add(event.time - std::exchange(mark->second, event.time), event.time);
                        },
                        [&](const AttemptEnded& end) { marks_.erase(end.trial); }, [](const auto&) {}},
             event.body);
}

}  // namespace perdure::cluster

#include "cli/simulate/work_ledger.hpp"

#include <perdure/lineage.hpp>
#include <ranges>

#include "messages/overloaded.hpp"

namespace perdure {

void WorkLedger::observe(const Event& event) {
  std::visit(
      Overloaded{[&](const AttemptStarted& started) { open_attempts_[started.trial] = started.attempt; },
                 [&](const AttemptAdopted& adopted) {
                   open_attempts_[adopted.trial] = adopted.attempt;
                   cut_off_at_.erase({adopted.trial, adopted.attempt});
                 },
                 [&](const AttemptEnded& ended) { open_attempts_.erase(ended.trial); },
                 [&](const CheckpointCommitted& commit) { committed_at_[commit.checkpoint.id] = event.time; },
                 [](const auto&) {}},
      event.body);
}

void WorkLedger::end_session(Time now) {
  for (const auto& [trial, attempt] : std::exchange(open_attempts_, {})) cut_off_at_[{trial, attempt}] = now;
}

Work WorkLedger::work_of(const TrialRecord& trial) const {
  Work work;
  // Backwards along the checkpoints that the last attempt descends from, which passes over damaged ones.
  std::optional<CheckpointId> built_on;
  std::uint64_t built_from_step = 0;
  for (const auto& attempt : trial.attempts | std::views::reverse) {
    const auto end = end_of(trial.id, attempt);
    work.running += end - attempt.started_at;
    const bool is_last = &attempt == &trial.attempts.back();
    const bool woken_where_it_paused =
        attempt.outcome == Outcome::paused && built_on && built_from_step == attempt.step;
    if (!is_last && !woken_where_it_paused) {
      if (!built_on || is_borrowed(trial, *built_on) || built_on->attempt != attempt.number) {
        work.lost += end - attempt.started_at;
        continue;
      }
      // A crash can come between an attempt's last commit and the news of it.
      const auto commit = committed_at_.find(*built_on);
      work.lost += end - (commit == committed_at_.end() ? attempt.saved_at : commit->second);
    }
    built_on = attempt.source;
    built_from_step = attempt.from_step;
  }
  return work;
}

Time WorkLedger::end_of(TrialId trial, const AttemptRecord& attempt) const {
  if (const auto cut = cut_off_at_.find({trial, attempt.number}); cut != cut_off_at_.end())
    return cut->second;
  return std::max(attempt.ended_at, attempt.started_at);
}

}  // namespace perdure

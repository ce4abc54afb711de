#include "policy/ending.hpp"

#include <algorithm>

#include "messages/scheduling.hpp"
#include "policy/verdict.hpp"

namespace perdure {
namespace {

/// A trial with a large failure budget counts as failed after as many attempts as the default allows.
constexpr std::uint32_t stuck_after_failures = 4;

bool shows_life(const AttemptRecord& attempt) {
  const bool reported = attempt.step != attempt.from_step || (attempt.sequence > 0 && !attempt.mid_step);
  return reported || attempt.outcome == Outcome::completed;
}

/// A program may save at only some of its reports, so it has until the scheduler's second look, or its end.
bool has_shown_it_cannot_save(const TrialRecord& trial) {
  const auto& attempt = trial.attempts.back();
  return trial.save_support == SaveSupport::absent && attempt.step != attempt.from_step &&
         trial.marks.size() >= (has_succeeded(trial.state) ? 1U : 2U);
}

}  // namespace

bool ran_in_session(const TrialRecord& trial, std::uint32_t session) {
  return !trial.attempts.empty() && trial.attempts.back().session == session;
}

std::optional<EndReason> ending_caused_by(const Settings& settings, const TrialRecord& trial,
                                          std::uint32_t session) {
  // Only once it has finished, so that the checkpoint that reached the target is safe.
  if (is_finished(trial.state) && reaches_target(settings, trial.score)) return EndReason::target;
  if (!ran_in_session(trial, session)) return std::nullopt;
  if (trial.attempts.back().outcome == Outcome::disk_full) return EndReason::disk_full;
  if (settings.failure.fail_fast && has_failed(trial.state)) return EndReason::fail_fast;
  if (needs_checkpoints(settings) && has_shown_it_cannot_save(trial)) return EndReason::cannot_save;
  return std::nullopt;
}

StartupGuard::StartupGuard(const FailurePolicy& policy, std::uint32_t session)
    : limit_(static_cast<std::uint64_t>(policy.max_startup_failures)),
      session_(session),
      armed_(policy.max_startup_failures >= 0) {}

void StartupGuard::observe(const TrialRecord& trial) {
  if (!armed_) return;
  const auto alive_now = [&](const AttemptRecord& attempt) {
    return attempt.session == session_ && shows_life(attempt);
  };
  if (std::ranges::any_of(trial.attempts, alive_now)) {
    disarm();
  } else if (has_succeeded(trial.state) || trial.state == TrialState::infeasible || is_held(trial) ||
             std::ranges::any_of(trial.attempts, shows_life)) {
    // A trial that once worked says nothing about starting: it may just fail again where it failed before.
    // Nor does one that is too large, or that the user has paused.
    fates_.erase(trial.id);
  } else if (has_failed(trial.state)) {
    fates_[trial.id] = Fate::errored;
  } else {
    const bool stuck = ran_in_session(trial, session_) && trial.failures >= stuck_after_failures;
    fates_[trial.id] = stuck ? Fate::stuck : Fate::open;
  }
}

void StartupGuard::disarm() {
  armed_ = false;
  fates_.clear();
}

bool StartupGuard::withholds_new_trials(std::uint64_t width) const {
  const auto failed =
      std::ranges::count_if(fates_, [](const auto& each) { return each.second != Fate::open; });
  return failed > 0 && static_cast<std::uint64_t>(failed) >= std::max(limit_, width);
}

std::vector<TrialId> StartupGuard::proof(std::uint64_t width) const {
  std::vector<TrialId> failed;
  bool any_stuck = false;
  for (const auto& [id, fate] : fates_) {
    if (failed.size() >= std::max(limit_, width)) break;
    if (fate == Fate::open) return {};
    any_stuck = any_stuck || fate == Fate::stuck;
    failed.push_back(id);
  }
  // A stuck trial holds its place, so there may never be more to look at.
  if (failed.size() < limit_ && !any_stuck) return {};
  return failed;
}

}  // namespace perdure

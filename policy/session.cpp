#include "policy/session.hpp"

#include "messages/json.hpp"
#include "messages/scheduling.hpp"
#include "policy/attempt.hpp"
#include "policy/ending.hpp"
#include "policy/failure.hpp"
#include "policy/orders.hpp"
#include "policy/retention.hpp"
#include "policy/verdict.hpp"

namespace perdure {
namespace {

/// Whether the run would end at once, by its target or its time budget.
bool run_is_over(const Settings& settings, const RunState& state) {
  const auto budget = settings.stop.time_budget;
  return (budget && state.run.running_time >= *budget) ||
         std::ranges::any_of(state.trials, [&](const TrialEntry& entry) {
           return reaches_target(settings, entry.record.score);
         });
}

bool is_at_a_limit(const Settings& settings, const TrialRecord& trial) {
  const Progress last{trial.step, trial.running_time, trial.metrics};
  const auto* asha = std::get_if<Asha>(&settings.scheduler);
  return (asha != nullptr && find_number(last, asha->time_attr) >= asha->max_t) ||
         threshold_stop(settings.stop, last) || plateau_stop(settings, trial, trial.step) ||
         (settings.stop.trial_time && trial.running_time >= *settings.stop.trial_time);
}

/// Whether a limit stopped the trial, and has since been raised or removed.
bool is_freed(const Settings& settings, const TrialRecord& trial) {
  return trial.stop && trial.stop->reason != StopReason::scheduler &&
         trial.stop->reason != StopReason::user && !has_failed(trial.state) &&
         !is_at_a_limit(settings, trial);
}

/// One that the run's end cut short is worth starting over; one that met a limit of its own has its result.
bool can_train_on(const Settings& settings, const TrialEntry& entry) {
  return stopped_with_the_run(entry.record) || entry.record.state == TrialState::pending ||
         !entry.checkpoints.empty() || keeps_own_checkpoints(settings);
}

/// Failures that stopped the last session at its start were the program's, and not the trial's.
bool failed_at_startup(const RunRecord& run, const TrialRecord& trial) {
  return run.ending && run.ending->reason == EndReason::startup_failures && trial.failures > 0 &&
         !has_succeeded(trial.state) && ran_in_session(trial, run.session);
}

bool is_chosen(const Resume& resume, const TrialRecord& trial) {
  if (resume.errored == Resume::Errored::leave) return false;
  if (resume.only.empty()) return has_failed(trial.state);
  return resume.only.contains(trial.id) && (has_failed(trial.state) || is_stopped_by_user(trial));
}

bool is_skipped(const Resume& resume, const TrialRecord& trial) {
  return resume.skip_unfinished && !is_finished(trial.state) && trial.state != TrialState::running;
}

Definition succeeding(const Definition& previous, Definition next) {
  const auto is_fifo = [](const Definition& of) {
    return std::holds_alternative<Fifo>(of.settings.scheduler);
  };
  next.set_aside = Fifo{};
  if (is_fifo(next)) next.set_aside = is_fifo(previous) ? previous.set_aside : previous.settings.scheduler;
  return next;
}

}  // namespace

bool lacks_a_checkpoint_to_train_on(const Settings& settings, const TrialEntry& entry) {
  return is_freed(settings, entry.record) && !can_train_on(settings, entry);
}

std::vector<Event> close_open_attempts(const RunState& state) {
  std::vector<Event> events;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state != TrialState::running) continue;
    events.push_back({.time = state.run.last_event_at, .body = conclude(trial, agreed_end(trial))});
  }
  return events;
}

std::vector<Event> open_session(const RunState& state, const Definition& definition, const Resume& resume,
                                Time now) {
  const auto& settings = definition.settings;
  const bool over = run_is_over(settings, state);
  std::vector<Event> events;
  const auto add = [&](auto body) { events.push_back({.time = now, .body = std::move(body)}); };
  add(SessionStarted{succeeding(state.definition, definition), PERDURE_VERSION});
  for (const auto& entry : state.trials) {
    const auto& trial = entry.record;
    // A trial reopened in a run that is over would only be stopped, and its error hidden.
    const bool may_reopen = !over && trial.state != TrialState::running;
    const bool goes_on =
        failed_at_startup(state.run, trial) || (is_freed(settings, trial) && can_train_on(settings, entry));
    const bool reopened = may_reopen && (is_chosen(resume, trial) || (!resume.skip_unfinished && goes_on));
    const bool from_scratch =
        reopened && is_chosen(resume, trial) && resume.errored == Resume::Errored::restart;
    if (reopened) add(TrialReopened{trial.id, from_scratch});
    if (is_skipped(resume, trial)) {
      add(TrialStopped{trial.id, {StopReason::user, trial.step, "it was unfinished, and was not resumed"}});
    } else if (trial.order == OrderVerb::pause) {
      add(release_of(trial));
    }
    const auto drops = from_scratch ? drop_all(entry, DropReason::restart)
                                    : surplus_checkpoints(settings.checkpoints, entry);
    for (const auto& drop : drops) add(drop);
  }
  return events;
}

}  // namespace perdure

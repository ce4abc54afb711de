#include "sim/decision_audit.hpp"

#include <algorithm>
#include <cmath>

#include "messages/codec.hpp"
#include "messages/scheduling.hpp"
#include "policy/planning.hpp"
#include "policy/wind_down.hpp"
#include "search/factory.hpp"

namespace perdure::sim {
namespace {

/// Beyond this the searcher is kept, or a long search would take quadratic time.
constexpr std::size_t most_trials_for_a_new_searcher = 64;

bool is_the_schedulers_to_wake(const TrialRecord& trial) {
  return trial.state == TrialState::paused && !is_held(trial);
}

bool same_mark(const Mark& a, const Mark& b) {
  return a.rung == b.rung && (a.score == b.score || (std::isnan(a.score) && std::isnan(b.score)));
}

}  // namespace

void DecisionAudit::begin_session(const Session& session, const RunState& state) {
  const auto& settings = session.definition.settings;
  if (std::exchange(settings_, settings) != settings) forget_marks();
  make_scheduler_ = session.make_scheduler;
  if (!make_scheduler_) make_scheduler_ = [settings] { return make_scheduler(settings); };
  make_searcher_ = session.make_searcher;
  if (!make_searcher_) make_searcher_ = [settings] { return make_searcher(settings); };

  searcher_.reset();
  view_ = state;
  unread_.clear();
  paused_.clear();
  unobserved_.clear();
  unfollowed_.clear();
  for (const auto& entry : view_.trials) {
    unfollowed_.insert(entry.record.id);
    if (is_the_schedulers_to_wake(entry.record)) paused_.emplace(entry.record.id, entry);
  }
}

std::optional<std::string> DecisionAudit::review(const Event& event, const RunState& before) {
  std::optional<std::string> decision;
  if (const auto* report = std::get_if<Reported>(&event.body)) {
    if (!follows(*report, event.time, before))
      decision = fmt::format("the verdict on step {} of trial {}", report->step, report->trial);
    for (const auto& mark : report->marks) scheduler_at_view(before).observe(report->trial, mark);
  } else if (const auto* created = std::get_if<TrialCreated>(&event.body)) {
    if (!created->added && !follows(*created, before))
      decision = fmt::format("the choice of parameters for trial {}", created->trial);
    if (searcher_ && !created->added) searcher_->observe(record_of(*created));
  } else if (const auto* woken = std::get_if<TrialWoken>(&event.body)) {
    if (!follows(*woken, before)) decision = fmt::format("the waking of trial {}", woken->trial);
    paused_.erase(woken->trial);
  } else if (const auto* reopened = std::get_if<TrialReopened>(&event.body)) {
    if (reopened->from_scratch) forget_marks();
  }
  unread_.push_back(event);
  if (!decision) return std::nullopt;
  return *decision + " does not follow from the journal";
}

bool DecisionAudit::has_more_to_suggest(const RunState& state) {
  read_up_to(state.run.events, state);
  return searcher_at_view().suggest(state.trials.size()).has_value();
}

bool DecisionAudit::read_up_to(std::uint64_t position, const RunState& before) {
  if (position < view_.run.events || position > before.run.events) return false;
  for (; view_.run.events < position; unread_.pop_front()) {
    apply(view_, unread_.front());
    const auto id = trial_of(unread_.front());
    if (!id) continue;
    unobserved_.insert(*id);
    unfollowed_.insert(*id);
    paused_.erase(*id);
    if (is_the_schedulers_to_wake(view_.trials[*id].record)) paused_.emplace(*id, view_.trials[*id]);
  }
  return true;
}

Searcher& DecisionAudit::searcher_at_view() {
  const auto changed = std::exchange(unobserved_, {});
  if (searcher_ && view_.trials.size() > most_trials_for_a_new_searcher) {
    for (const auto id : changed) searcher_->observe(view_.trials[id].record);
    return *searcher_;
  }
  searcher_ = make_searcher_();
  for (const auto& [trial, checkpoints] : view_.trials) searcher_->observe(trial);
  for (const auto& event : unread_) {
    if (const auto* created = std::get_if<TrialCreated>(&event.body)) searcher_->observe(record_of(*created));
  }
  return *searcher_;
}

Scheduler& DecisionAudit::scheduler_at_view(const RunState& before) {
  if (!scheduler_) {
    scheduler_ = make_scheduler_();
    for (const auto& [trial, checkpoints] : before.trials) {
      for (const auto& mark : trial.marks) scheduler_->observe(trial.id, mark);
    }
    for (const auto& [trial, checkpoints] : view_.trials) unfollowed_.insert(trial.id);
  }
  for (const auto id : std::exchange(unfollowed_, {})) scheduler_->follow(view_.trials[id]);
  return *scheduler_;
}

bool DecisionAudit::follows(const TrialCreated& created, const RunState& before) {
  if (!read_up_to(created.read_position, before)) return false;
  const auto expected = searcher_at_view().suggest(created.trial);
  return expected && expected->params == created.params;
}

bool DecisionAudit::follows(const Reported& report, Time time, const RunState& before) {
  if (!read_up_to(report.read_position, before)) return false;
  const auto& trial = before.trials.at(report.trial).record;
  Judgement expected;
  if (trial.stop && report.step >= trial.stop->step) {
    expected.stop = trial.stop;
  } else if (report.score && report.step > trial.judged_step) {
    const Progress progress{report.step, running_time(trial, time), report.metrics, report.others_wait};
    expected = scheduler_at_view(before).judge(trial, progress, *report.score);
  }
  const bool by_scheduler = report.stop && (report.stop->reason == StopReason::scheduler ||
                                            report.stop->reason == StopReason::max_t);
  const bool same_stop = expected.stop ? report.stop && report.stop->reason == expected.stop->reason &&
                                             report.stop->detail == expected.stop->detail
                                       : !by_scheduler;
  return same_stop && report.pause == (expected.pause && !report.stop) &&
         std::ranges::equal(expected.marks, report.marks, same_mark);
}

bool DecisionAudit::follows(const TrialWoken& woken, const RunState& before) {
  if (!read_up_to(woken.read_position, before) || paused_.empty()) return false;
  auto expected = scheduler_at_view(before).wake(paused_, woken.outlook);
  if (!expected) return false;
  const TrialWoken again{expected->trial, std::move(expected->clone), std::move(expected->detail),
                         woken.outlook, woken.read_position};
  // Encoded, because a checkpoint's metrics may hold NaN.
  return encode(Event{.body = again}) == encode(Event{.body = woken});
}

}  // namespace perdure::sim

#include <algorithm>
#include <perdure/run_state.hpp>
#include <stdexcept>

#include "messages/memory_curve.hpp"
#include "messages/overloaded.hpp"
#include "messages/scheduling.hpp"

namespace perdure {
namespace {

AttemptRecord& open_attempt(TrialRecord& trial, std::uint32_t number) {
  if (trial.state != TrialState::running || trial.attempts.back().number != number) {
    throw std::logic_error("an event names attempt " + std::to_string(number) + " of trial " +
                           std::to_string(trial.id) + ", which is not running");
  }
  return trial.attempts.back();
}

void note_memory(AttemptRecord& attempt, const MemoryLevels& levels) {
  const bool early = attempt.step <= attempt.from_step + 2;
  attempt.host_memory = extended(attempt.host_memory, levels.host, early);
  attempt.gpu_memory = extended(attempt.gpu_memory, levels.gpu, early);
}

void note_condition(std::vector<GpuCondition>& gpus, const GpuCondition& gpu) {
  const auto known = std::ranges::find_if(
      gpus, [&](const GpuCondition& other) { return other.uuid == gpu.uuid && other.node == gpu.node; });
  if (known == gpus.end()) return gpus.push_back(gpu);
  *known = gpu;
}

void change(TrialEntry& entry, const TrialCreated& created, Time) {
  entry.record = {.id = created.trial,
                  .params = created.params,
                  .grid_point = created.grid_point,
                  .seed = created.seed,
                  .metrics = Json::object(),
                  .added = created.added};
}

void change(TrialEntry& entry, const AttemptStarted& started, Time time) {
  entry.record.state = TrialState::running;
  entry.record.attempts.push_back({.number = started.attempt,
                                   .params = started.params,
                                   .ranks = started.ranks,
                                   .source = started.source,
                                   .from_step = started.from_step,
                                   .started_at = time,
                                   .step = started.from_step,
                                   .saved_step = started.from_step,
                                   .saved_at = time,
                                   .session = started.session});
}

void change(TrialEntry& entry, const Reported& report, Time) {
  auto& trial = entry.record;
  auto& attempt = open_attempt(trial, report.attempt);
  attempt.step = report.step;
  attempt.sequence = report.sequence;
  attempt.verdict = report.verdict;
  attempt.mid_step = false;
  attempt.logs = 0;
  note_memory(attempt, report.memory);
  trial.step = report.step;
  trial.metrics = report.metrics;
  trial.judged_step = std::max(trial.judged_step, report.step);
  trial.marks.insert(trial.marks.end(), report.marks.begin(), report.marks.end());
  if (report.score) trial.score = report.score;
  if (report.score && report.best) trial.best = {report.step, *report.score};
  if (report.score && report.gain) trial.last_gain = {report.step, *report.score};
  if (report.stop) trial.stop = report.stop;
  if (report.pause && !trial.pause_step) trial.pause_step = report.step;
  if (trial.save_support != SaveSupport::present) {
    trial.save_support = report.can_save ? SaveSupport::present : SaveSupport::absent;
  }
}

void change(TrialEntry& entry, const Logged& log, Time) {
  auto& attempt = open_attempt(entry.record, log.attempt);
  attempt.sequence = log.sequence;
  attempt.verdict = log.verdict;
  attempt.mid_step = true;
  ++attempt.logs;
  if (log.stop) entry.record.stop = log.stop;
  if (!log.can_save) return;
  attempt.saves_in_logs = true;
  entry.record.save_support = SaveSupport::present;
  // Only here, so that a rise is first seen at a point where the trial can act on it.
  note_memory(attempt, log.memory);
}

void change(TrialEntry& entry, const CheckpointCommitted& commit, Time time) {
  auto& attempt = open_attempt(entry.record, commit.checkpoint.id.attempt);
  attempt.sequence = commit.sequence;
  attempt.verdict = {.save = false, .leave = commit.leave};
  attempt.saved_step = commit.checkpoint.step;
  attempt.saved_at = time;
  entry.record.setbacks = 0;
  entry.record.uncharged_setbacks = 0;
  entry.record.device_setbacks = 0;
  if (commit.stop) entry.record.stop = commit.stop;
  entry.checkpoints.push_back(commit.checkpoint);
}

void change(TrialEntry& entry, const CheckpointDropped& drop, Time) {
  std::erase_if(entry.checkpoints, [&](const CheckpointRecord& kept) { return kept.id == drop.checkpoint; });
}

void change(TrialEntry& entry, const AttemptEnded& end, Time time) {
  auto& trial = entry.record;
  auto& attempt = open_attempt(trial, end.attempt);
  attempt.ended_at = time;
  attempt.outcome = end.outcome;
  attempt.charged = end.charged;
  attempt.detail = end.detail;
  attempt.host_memory = extended(attempt.host_memory, end.memory.host, /*early=*/false);
  attempt.gpu_memory = extended(attempt.gpu_memory, end.memory.gpu, /*early=*/false);
  if (end.need) trial.need = *end.need;
  if (end.device_setback) ++trial.device_setbacks;
  trial.state = end.state;
  trial.stop = end.stop;
  if (is_finished(end.state)) trial.order.reset();
  trial.running_time += time - attempt.started_at - attempt.idle;
  trial.retry_at = time + end.backoff;
  if (end.charged) ++trial.failures;
  // Progress that a program with no SDK made is known only from this.
  if (!end.setback && (end.outcome == Outcome::gpu_oom || end.outcome == Outcome::host_oom))
    trial.setbacks = trial.uncharged_setbacks = 0;
  if (end.setback) ++trial.setbacks;
  if (end.setback && !end.charged) ++trial.uncharged_setbacks;
}

void change(TrialEntry& entry, const AttemptAdopted& adoption, Time) {
  auto& attempt = open_attempt(entry.record, adoption.attempt);
  attempt.adopted = true;
  attempt.session = adoption.session;
  attempt.idle += adoption.idle;
  if (attempt.leave_by) *attempt.leave_by += adoption.idle;
  if (attempt.obey_by) *attempt.obey_by += adoption.idle;
}

void change(TrialEntry& entry, const AttemptRecalled& recall, Time) {
  open_attempt(entry.record, recall.attempt).leave_by = recall.deadline;
}

void change(TrialEntry& entry, const TrialSteered& steered, Time) {
  auto& trial = entry.record;
  trial.state = steered.state;
  trial.order = steered.verb == OrderVerb::retry ? std::nullopt : std::optional(steered.verb);
  if (trial.state != TrialState::running) return;
  auto& obey_by = trial.attempts.back().obey_by;
  obey_by = std::min(obey_by.value_or(Time::max()), steered.deadline);
  if (!trial.order) obey_by.reset();
}

void change(TrialEntry&, const AttemptStalled&, Time) {}
void change(TrialEntry&, const StartedFresh&, Time) {}

void change(TrialEntry& entry, const TrialStopped& stopped, Time) {
  entry.record.state = TrialState::stopped;
  entry.record.stop = stopped.stop;
  entry.record.order.reset();
}

void change(TrialEntry& entry, const TrialReopened& reopened, Time) {
  auto& trial = entry.record;
  // A lost rung holds. Any other limit stops the trial anew if it still holds.
  if (trial.stop && trial.stop->reason != StopReason::scheduler) {
    // The scheduler has to see the last step again, in case the trial repeats it.
    if (trial.stop->reason == StopReason::max_t && trial.judged_step > 0) --trial.judged_step;
    trial.stop.reset();
  }
  // One that the run's end found paused has still to earn its place.
  trial.state = awaits_waking(trial) && !reopened.from_scratch ? TrialState::paused : TrialState::pending;
  trial.failures = trial.setbacks = trial.uncharged_setbacks = trial.device_setbacks = 0;
  trial.need = {};
  trial.retry_at = {};
  if (!reopened.from_scratch) return;
  ++trial.restarts;
  trial.step = 0;
  trial.metrics = Json::object();
  trial.score.reset();
  trial.judged_step = 0;
  trial.marks.clear();
  trial.stop.reset();
  trial.running_time = {};
  trial.pause_step.reset();
  trial.clonings.clear();
  trial.best.reset();
  trial.last_gain.reset();
}

void take_over(TrialEntry& entry, const Clone& clone) {
  auto& trial = entry.record;
  for (auto& attempt : trial.attempts) {
    if (!attempt.params) attempt.params = trial.params;
  }
  trial.params = clone.params;
  trial.need = {};
  trial.clonings.push_back({trial.step, clone.checkpoint.id, clone.checkpoint.step});
  trial.best.reset();
  trial.last_gain.reset();
  // Its metrics are the other trial's, and must not make it this one's best checkpoint.
  const CheckpointRecord borrowed{clone.checkpoint.id, trial.step, Json::object(), clone.checkpoint.content};
  std::erase_if(entry.checkpoints, [&](const CheckpointRecord& kept) { return kept.id == borrowed.id; });
  entry.checkpoints.push_back(borrowed);
}

void change(TrialEntry& entry, const TrialWoken& woken, Time) {
  if (entry.record.state != TrialState::paused) {
    throw std::logic_error("an event wakes trial " + std::to_string(woken.trial) + ", which is not paused");
  }
  entry.record.state = TrialState::pending;
  entry.record.pause_step.reset();
  if (woken.clone) take_over(entry, *woken.clone);
}

void change(TrialEntry& entry, const TrialRestored& restored, Time) {
  entry = {restored.record, restored.checkpoints};
}

bool borrows(const TrialRestored& restored) {
  return std::ranges::any_of(restored.checkpoints,
                             [&](const CheckpointRecord& held) { return held.id.trial != restored.trial; });
}

template <class Body>
concept TrialEvent = requires(const Body& body) { body.trial; };

}  // namespace

std::optional<TrialId> trial_of(const Event& event) {
  return std::visit(
      [](const auto& body) -> std::optional<TrialId> {
        if constexpr (TrialEvent<decltype(body)>) return body.trial;
        return std::nullopt;
      },
      event.body);
}

void apply(TrialEntry& trial, const Event& event) {
  std::visit(
      [&](const auto& body) {
        if constexpr (TrialEvent<decltype(body)>) change(trial, body, event.time);
      },
      event.body);
}

void apply(RunRecord& run, const Event& event) {
  ++run.events;
  if (std::holds_alternative<SessionStarted>(event.body)) run.last_event_at = event.time;
  // Actors stamp their own events, so times may arrive slightly out of order.
  if (event.time > run.last_event_at) {
    run.running_time += event.time - run.last_event_at;
    run.last_event_at = event.time;
  }
  std::visit(Overloaded{[&](const SessionStarted&) {
                          ++run.session;
                          run.ending.reset();
                          run.ended = false;
                          run.added_trials = 0;
                          run.blockage.clear();
                        },
                        [&](const PlacementBlocked& blocked) { run.blockage = blocked.reason; },
                        [&](const AttemptStarted&) { run.blockage.clear(); },
                        [&](const TrialCreated& created) { run.added_trials += created.added ? 1 : 0; },
                        [&](const TrialWoken& woken) { run.shares_checkpoints |= woken.clone.has_value(); },
                        [&](const TrialRestored& restored) { run.shares_checkpoints |= borrows(restored); },
                        [&](const RunEnding& ending) { run.ending = ending.ending; },
                        [&](const RunEnded& ended) {
                          if (!run.ending) run.ending = Ending{.deadline = event.time};
                          run.ending->reason = ended.reason;
                          run.ended = true;
                        },
                        [](const auto&) {}},
             event.body);
}

void apply(RunState& state, const Event& event) {
  apply(state.run, event);
  if (const auto* session = std::get_if<SessionStarted>(&event.body)) {
    state.definition = session->definition;
    state.gpus.clear();
  }
  if (const auto* changed = std::get_if<GpuChanged>(&event.body)) note_condition(state.gpus, changed->gpu);
  if (const auto* changed = std::get_if<NodeChanged>(&event.body))
    state.nodes[changed->node.name] = changed->node;
  const auto id = trial_of(event);
  if (!id) return;
  if (std::holds_alternative<TrialCreated>(event.body)) {
    if (*id != state.trials.size()) throw std::logic_error("trials must be created in order of id");
    state.trials.emplace_back();
  }
  apply(state.trials.at(*id), event);
}

}  // namespace perdure

#include "sim/recovery_tally.hpp"

#include "messages/overloaded.hpp"
#include "messages/scheduling.hpp"
#include "policy/attempt.hpp"
#include "policy/gang_faults.hpp"
#include "policy/offer.hpp"
#include "sim/algorithm_scenario.hpp"

namespace perdure::sim {
namespace {

const AttemptRecord* find_attempt(const RunState& state, TrialId trial, std::uint32_t number) {
  if (trial >= state.trials.size() || number > state.trials[trial].record.attempts.size()) return nullptr;
  return &state.trials[trial].record.attempts.at(number - 1);
}

}  // namespace

RecoveryTally::RecoveryTally() {
  for (const auto role : names_of(Role{})) counts_[std::string(role) + "_actor_restarted"];
  for (const auto* path : {"attempt_outlived_a_restart",
                           "restart_intensity_exceeded",
                           "resumed_after_runtime_death",
                           "unsynced_reports_lost",
                           "failed_append_recovered",
                           "full_disk_stopped_the_journal",
                           "full_disk_ended_in_order",
                           "attempt_met_a_full_disk",
                           "checkpoint_gave_way_to_the_budget",
                           "ended_with_a_full_budget",
                           "retried_after_crash",
                           "retried_after_hang",
                           "retried_after_error",
                           "failure_budget_spent",
                           "errored_trial_reopened",
                           "restarted_from_scratch",
                           "resumed_from_checkpoint",
                           "fell_back_from_bad_checkpoint",
                           "failed_commit_retried",
                           "fell_back_to_a_fresh_start",
                           "unfinished_checkpoint_swept",
                           "checkpointed_on_interrupt",
                           "recorded_stop_repeated",
                           "rolled_back_step_not_rejudged",
                           "repeated_request_answered",
                           "stale_request_dropped",
                           "stale_launch_dropped",
                           "recycled_before_running_out",
                           "retried_with_a_larger_lease",
                           "retried_alone_on_a_gpu",
                           "retried_after_oom_with_progress",
                           "charged_above_own_limit",
                           "spared_within_own_limit",
                           "found_infeasible",
                           "errored_only_when_restored",
                           "retried_after_host_oom",
                           "moved_off_a_busy_gpu",
                           "moved_off_a_broken_gpu",
                           "gpu_memory_withheld",
                           "withheld_memory_returned",
                           "waited_for_a_stranger",
                           "ended_with_no_gpu_left",
                           "recorded_pause_repeated",
                           "paused_trial_outlived_a_session",
                           "paused_trial_given_up",
                           "cloned",
                           "clone_outlived_its_source_checkpoint",
                           "fell_back_from_a_damaged_clone",
                           "ended_for_want_of_checkpoints",
                           "trained_on_past_an_old_limit",
                           "result_came_during_a_fit",
                           "moved_off_a_lost_node",
                           "moved_off_a_draining_node",
                           "agent_was_started_again",
                           "spared_a_failure_on_a_new_node",
                           "unfit_node_set_aside",
                           "full_node_set_aside",
                           "node_returned_with_stale_attempts",
                           "adopted_attempt_finished",
                           "adopted_attempt_was_ahead_of_the_journal",
                           "pinned_trial_stayed",
                           "pinned_trial_started_over",
                           "gang_spanned_nodes",
                           "gang_restarted_for_a_follower",
                           "gang_hung",
                           "gang_lost_the_heads_rank",
                           "paused_on_order",
                           "stopped_on_order",
                           "order_met_a_failure",
                           "pause_taken_back_in_time",
                           "user_stop_reopened",
                           "ended_with_only_held_trials"}) {
    counts_[path];
  }
  for (const auto& pair : allowed_pair_names()) counts_["rebuilt_" + pair];
}

void RecoveryTally::saw(const Event& event, const RunState& before) {
  saw_decision(event, before);
  saw_cluster(event, before);
  saw_steering(event, before);
  const auto record_of = [&](TrialId id) -> const TrialRecord& { return before.trials.at(id).record; };
  std::visit(Overloaded{[&](const SessionStarted&) {
                          if (before.run.events > 0 && !before.run.ended)
                            count("resumed_after_runtime_death");
                        },
                        [&](const ActorRestarted& restart) {
                          count(restart.actor.substr(0, restart.actor.find(' ')) + "_actor_restarted");
                          if (restart.reason != "it was killed") count("failed_append_recovered");
                          last_restart_ = event.time;
                        },
                        [&](const AttemptStarted& started) {
                          if (started.source && !started.ranks.empty()) count("resumed_from_checkpoint");
                        },
                        [&](const TrialReopened& reopened) {
                          if (is_stopped_by_user(record_of(reopened.trial)))
                            return count("user_stop_reopened");
                          if (!has_failed(record_of(reopened.trial).state))
                            return count("trained_on_past_an_old_limit");
                          count(reopened.from_scratch ? "restarted_from_scratch" : "errored_trial_reopened");
                        },
                        [&](const CheckpointCommitted& commit) {
                          if (commit.leave == Leave::interrupt) count("checkpointed_on_interrupt");
                        },
                        [&](const RunEnded& ended) { saw_run_end(ended); },
                        [&](const GpuChanged& changed) { saw_gpu(changed.gpu, before); },
                        [&](const CheckpointDropped& drop) {
                          if (drop.reason == DropReason::disk_budget)
                            count("checkpoint_gave_way_to_the_budget");
                        },
                        [&](const StartedFresh&) { count("fell_back_to_a_fresh_start"); },
                        [&](const PlacementBlocked&) { count("waited_for_a_stranger"); },
                        [&](const Reported& report) { saw_report(report, record_of(report.trial)); },
                        [&](const AttemptEnded& ended) {
                          saw_attempt_end(ended, record_of(ended.trial),
                                          before.definition.settings.resources);
                        },
                        [](const auto&) {}},
             event.body);
}

void RecoveryTally::saw_run_end(const RunEnded& ended) {
  if (ended.reason == EndReason::disk_full) count("full_disk_ended_in_order");
  if (ended.reason == EndReason::disk_budget) count("ended_with_a_full_budget");
  if (ended.reason == EndReason::no_device) count("ended_with_no_gpu_left");
  if (ended.reason == EndReason::cannot_save) count("ended_for_want_of_checkpoints");
}

void RecoveryTally::saw_decision(const Event& event, const RunState& before) {
  const auto record_of = [&](TrialId id) -> const TrialRecord& { return before.trials.at(id).record; };
  const auto pair = [&] { return "rebuilt_" + pair_name(before.definition.settings); };
  std::visit(Overloaded{[&](const TrialCreated& created) {
                          if (created.added) return;
                          if (last_result_ > created.read_position) count("result_came_during_a_fit");
                          // A host's own searcher may form any pair.
                          if (before.run.session > 1 && counts_.contains(pair())) count(pair());
                        },
                        [&](const AttemptEnded& ended) {
                          if (is_finished(ended.state)) last_result_ = event.number;
                        },
                        [&](const TrialWoken& woken) {
                          if (woken.clone) count("cloned");
                          if (record_of(woken.trial).attempts.back().session < before.run.session)
                            count("paused_trial_outlived_a_session");
                        },
                        [&](const TrialStopped& stopped) {
                          if (record_of(stopped.trial).state == TrialState::paused)
                            count("paused_trial_given_up");
                        },
                        [&](const AttemptStarted& started) {
                          if (!started.source || started.source->trial == started.trial) return;
                          const auto& kept = before.trials.at(started.source->trial).checkpoints;
                          if (started.ranks.empty()) return count("fell_back_from_a_damaged_clone");
                          if (std::ranges::count(kept, *started.source, &CheckpointRecord::id) == 0)
                            count("clone_outlived_its_source_checkpoint");
                        },
                        [](const auto&) {}},
             event.body);
}

void RecoveryTally::saw_steering(const Event& event, const RunState& before) {
  if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    const auto order = before.trials.at(ended->trial).record.order;
    if (order && ended->setback) count("order_met_a_failure");
    if (order) count(order == OrderVerb::pause ? "paused_on_order" : "stopped_on_order");
  } else if (const auto* steered = std::get_if<TrialSteered>(&event.body)) {
    if (steered->verb == OrderVerb::retry && steered->state == TrialState::running)
      count("pause_taken_back_in_time");
  } else if (const auto* news = std::get_if<RunEnding>(&event.body)) {
    if (news->ending.reason == EndReason::paused && !news->ending.trials.empty())
      count("ended_with_only_held_trials");
  }
}

void RecoveryTally::saw_cluster(const Event& event, const RunState& before) {
  if (const auto* changed = std::get_if<NodeChanged>(&event.body)) {
    if (changed->node.detail.ends_with("started again")) count("agent_was_started_again");
    if (changed->node.set_aside)
      count(changed->node.detail.ends_with("full") ? "full_node_set_aside" : "unfit_node_set_aside");
  } else if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
    if (started->ranks.empty()) return;
    if (started->ranks.front().node != started->ranks.back().node) count("gang_spanned_nodes");
    const auto& trial = before.trials.at(started->trial).record;
    const auto homes = homes_of(before.definition.settings, trial);
    if (!homes.empty() && !homes.front().empty() && trial.step > 0)
      count(started->from_step > 0 ? "pinned_trial_stayed" : "pinned_trial_started_over");
  } else if (const auto* ended = std::get_if<AttemptEnded>(&event.body)) {
    saw_end_in_cluster(*ended, before.trials.at(ended->trial).record.attempts.back());
  }
}

void RecoveryTally::saw_end_in_cluster(const AttemptEnded& ended, const AttemptRecord& attempt) {
  const bool interrupted = ended.outcome == Outcome::interrupted;
  if (ended.outcome == Outcome::node_lost) count("moved_off_a_lost_node");
  if (ended.outcome == Outcome::error && !ended.charged) count("spared_a_failure_on_a_new_node");
  if (interrupted && attempt.leave_by) count("moved_off_a_draining_node");
  if (attempt.adopted && has_succeeded(ended.state)) count("adopted_attempt_finished");
  if (ended.detail == lost_with_the_power().detail) count("adopted_attempt_was_ahead_of_the_journal");
  if (attempt.ranks.size() < 2) return;
  if (ended.charged && !ended.detail.starts_with("rank 0")) count("gang_restarted_for_a_follower");
  if (ended.outcome == Outcome::hung) count("gang_hung");
  if (attempt.adopted && interrupted && std::ranges::count(attempt.ranks, 0U, &RankLease::incarnation) > 0)
    count("gang_lost_the_heads_rank");
}

void RecoveryTally::saw_report(const Reported& report, const TrialRecord& trial) {
  if (report.step > trial.judged_step) return;
  if (report.verdict.leave == Leave::pause) count("recorded_pause_repeated");
  count(trial.stop && report.stop ? "recorded_stop_repeated" : "rolled_back_step_not_rejudged");
}

void RecoveryTally::saw_attempt_end(const AttemptEnded& ended, const TrialRecord& trial,
                                    const Resources& resources) {
  const auto& attempt = trial.attempts.back();
  if (has_succeeded(ended.state) && last_restart_ > attempt.started_at) count("attempt_outlived_a_restart");
  if (ended.state == TrialState::errored) count("failure_budget_spent");
  if (ended.outcome == Outcome::gpu_oom || ended.outcome == Outcome::host_oom)
    saw_shortage(ended, trial, resources);
  if (ended.state != TrialState::pending) return;
  if (ended.outcome == Outcome::recycled) count("recycled_before_running_out");
  if (ended.outcome == Outcome::gpu_busy) count("moved_off_a_busy_gpu");
  if (ended.outcome == Outcome::gpu_fault) count("moved_off_a_broken_gpu");
  if (ended.outcome == Outcome::crashed) count("retried_after_crash");
  if (ended.outcome == Outcome::disk_full) count("attempt_met_a_full_disk");
  if (ended.outcome == Outcome::hung) count("retried_after_hang");
  if (ended.outcome == Outcome::error) count("retried_after_error");
  if (ended.outcome == Outcome::bad_checkpoint) {
    count(attempt.ranks.empty() ? "fell_back_from_bad_checkpoint" : "failed_commit_retried");
  }
}

void RecoveryTally::saw_shortage(const AttemptEnded& ended, const TrialRecord& trial,
                                 const Resources& resources) {
  if (ended.charged) return count("charged_above_own_limit");
  if (ended.state == TrialState::infeasible) return count("found_infeasible");
  if (ended.state == TrialState::errored) {
    if (trial.uncharged_setbacks < 4) count("errored_only_when_restored");
    return;
  }
  const auto need = ended.need.value_or(trial.need);
  if (!ended.setback) count("retried_after_oom_with_progress");
  if (ended.outcome == Outcome::host_oom) count("retried_after_host_oom");
  if (need.gpu > trial.need.gpu) count("retried_with_a_larger_lease");
  if (need.alone && !trial.need.alone)
    count(is_limit(resources.gpu_memory) ? "spared_within_own_limit" : "retried_alone_on_a_gpu");
}

void RecoveryTally::saw_gpu(const GpuCondition& gpu, const RunState& state) {
  const auto known = std::ranges::find(state.gpus, gpu.uuid, &GpuCondition::uuid);
  const auto before = known == state.gpus.end() ? 0 : known->withheld;
  if (gpu.withheld > before) count("gpu_memory_withheld");
  if (gpu.withheld < before) count("withheld_memory_returned");
}

void RecoveryTally::saw(const ToHead& message, const RunState& before) {
  const auto* request = std::get_if<Request>(&message.body);
  if (message.incarnation != 0 && request != nullptr) {
    const auto node = before.nodes.find(message.node);
    if (node != before.nodes.end() && node->second.state == NodeState::lost)
      count("node_returned_with_stale_attempts");
  }
  const auto* attempt =
      request != nullptr ? find_attempt(before, request->key.trial, request->key.attempt) : nullptr;
  if (attempt == nullptr) return;
  if (attempt->outcome) {
    count("stale_request_dropped");
  } else if (request->sequence == attempt->sequence) {
    count("repeated_request_answered");
  }
}

void RecoveryTally::saw(const ToNode& message, const RunState& before) {
  const auto* launch = std::get_if<Launch>(&message.body);
  const auto* attempt =
      launch != nullptr ? find_attempt(before, launch->key.trial, launch->key.attempt) : nullptr;
  if (attempt != nullptr && attempt->outcome) count("stale_launch_dropped");
}

void RecoveryTally::saw_removal(const CheckpointId& id, const RunState& before) {
  const auto* attempt = find_attempt(before, id.trial, id.attempt);
  if (attempt != nullptr && attempt->verdict.save && attempt->sequence == id.sequence)
    count("unfinished_checkpoint_swept");
}

void RecoveryTally::saw_end(const SessionEnd& end) {
  if (end.problem.empty()) return;
  count(end.reason == EndReason::disk_full ? "full_disk_stopped_the_journal" : "restart_intensity_exceeded");
}

}  // namespace perdure::sim

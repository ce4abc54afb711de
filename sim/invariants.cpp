// The invariants of the journal and of checkpoints. The others are in the files beside this one.

#include "sim/invariants.hpp"

#include <algorithm>

#include "messages/codec.hpp"
#include "messages/overloaded.hpp"
#include "policy/retention.hpp"
#include "storage/journal.hpp"

namespace perdure::sim {
namespace {

/// Stated apart from the journal's own `needs_sync`, so that a mistake there shows.
bool is_state_change(const Event& event) {
  return !std::holds_alternative<Reported>(event.body) && !std::holds_alternative<Logged>(event.body) &&
         !std::holds_alternative<Tick>(event.body);
}

}  // namespace

void Invariants::session_begins(const Session& session, NodeInfo each_node, std::size_t own_nodes) {
  own_nodes_ = own_nodes;
  resources_changed_ =
      state_.run.events > 0 && session.definition.settings.resources != state_.definition.settings.resources;
  each_node_ = std::move(each_node);
  audit_.begin_session(session, state_);
}

void Invariants::session_ended(const SessionEnd& end) {
  if (end.problem.empty()) {
    require(processes_ == 0, "the session ended and left {} processes", processes_);
    require(synced_ == state_.run.events, "the session ended with its journal unsynced");
    check_same(replay(), "a replay of its events");
    if (end.reason && is_final(*end.reason)) check_finished_run();
  }
  check_sync_is_not_overdue();
  journal_disturbed();
  for (std::size_t node = 0; node < own_nodes_; ++node) node_died(node);
  for (auto& [key, attempt] : attempts_)
    attempt.failed_by_itself = attempt.failed_by_itself && attempt.node >= own_nodes_;
}

bool Invariants::power_lost() {
  const auto written = state_.run.events;
  power_lost_at_ = simulation_.now();
  state_ = replay();
  synced_ = state_.run.events;
  published_ = std::min(published_, synced_);
  if (synced_ < written) audit_.forget_marks();
  unsynced_since_.reset();
  last_change_.clear();
  last_order_.clear();
  dropped_at_.clear();
  return synced_ < written;
}

void Invariants::journal_written(bool synced) {
  check_sync_is_not_overdue();
  try {
    for_each_event(journal_, state_.run.events, [this](const Event& event) {
      check_event(event);
      if (on_journalled) on_journalled(event, state_);
      apply(state_, event);
      if (const auto trial = trial_of(event)) note_what_must_be_synced(*trial, event);
    });
  } catch (const std::exception& error) {
    require(false, "the journal makes no sense after event {}: {}", state_.run.events, error.what());
  }
  if (synced) {
    check_disk_budget();
    synced_ = state_.run.events;
    unsynced_since_.reset();
  } else if (!unsynced_since_) {
    unsynced_since_ = simulation_.now();
  }
}

void Invariants::check_event(const Event& event) {
  if (auto problem = audit_.review(event, state_)) violations_.push_back(std::move(*problem));
  std::visit(
      Overloaded{
          [&](const TrialCreated& created) { check_room_for(created); },
          [&](const AttemptStarted& started) { check_start(started, event.time); },
          [&](const AttemptEnded& ended) { check_end(ended); },
          [&](const TrialWoken& woken) {
            if (woken.clone) check_clone(woken.trial, *woken.clone);
          },
          [&](const TrialStopped& stopped) { check_given_up(stopped); },
          [&](const Reported& report) {
            check_request({report.trial, report.attempt}, report.sequence, report.metrics);
          },
          [&](const Logged& log) { check_request({log.trial, log.attempt}, log.sequence, log.metrics); },
          [&](const CheckpointCommitted& commit) {
            const auto& id = commit.checkpoint.id;
            check_request({id.trial, id.attempt}, commit.sequence, Json());
            const auto* stored = checkpoints_.find(id);
            const auto is_of_its_step = [&](const auto& part) {
              return part.second.step == commit.checkpoint.step;
            };
            require(
                stored != nullptr && stored->committed &&
                    std::ranges::all_of(stored->ranks, is_of_its_step) &&
                    stored->ranks.size() == state_.trials.at(id.trial).record.attempts.back().ranks.size(),
                "checkpoint {} is journalled, but is not on disk as described", RunLayout::name(id));
          },
          [&](const CheckpointDropped& drop) {
            dropped_at_[drop.checkpoint] = event.number;
            if (drop.reason == DropReason::disk_budget) check_drop_for_budget(drop);
          },
          [&](const StartedFresh& start) {
            const auto& trial = state_.trials.at(start.trial).record;
            require(trial.state == TrialState::running && trial.attempts.back().number == start.attempt,
                    "trial {} was said to start fresh in attempt {}, which is not running", start.trial,
                    start.attempt);
          },
          [&](const ActorRestarted& restart) { actor_restarted(restart.actor, restart.reason); },
          [&](const NodeChanged& changed) { check_node_change(changed.node, event.time); },
          [](const auto&) {}},
      event.body);
}

void Invariants::published(std::span<const Event> events, const RunState& live) {
  bool after_restart = false;
  for (const auto& event : events) {
    ++published_;
    require(event.number == published_, "subscribers saw event {} in place of {}", event.number, published_);
    require(event.number <= (is_state_change(event) ? synced_ : state_.run.events),
            "event {} was announced before it was safe", event.number);
    if (std::holds_alternative<SessionStarted>(event.body)) ending_announced_at_.reset();
    if (std::holds_alternative<RunEnding>(event.body) && !ending_announced_at_) {
      ending_announced_at_ = simulation_.now();
    }
    const auto* restart = std::get_if<ActorRestarted>(&event.body);
    const bool journal_is_new = std::holds_alternative<SessionStarted>(event.body) ||
                                (restart != nullptr && restart->actor == "journal");
    if (journal_is_new) sync_is_excused_ = false;
    after_restart =
        after_restart || journal_is_new || restart != nullptr || std::holds_alternative<RunEnded>(event.body);
  }
  if (!after_restart) return;
  check_same(live, "the live state");
  check_same(load_state(journal_), "its own records");
}

void Invariants::checkpoint_removed(const CheckpointId& id, const VirtualCheckpoints::Stored& stored,
                                    bool set_aside) {
  const auto name = RunLayout::name(id);
  const auto check_claim = [&](const TrialEntry& trial) {
    const bool in_use =
        trial.record.state == TrialState::running && trial.record.attempts.back().source == id;
    // Damage that one trial finds is no reason to keep it for another.
    require(!in_use || (set_aside && has_cloned_),
            "checkpoint {} was removed under the attempt that came from it", name);
    require(set_aside || std::ranges::count(trial.checkpoints, id, &CheckpointRecord::id) == 0,
            "checkpoint {} was removed while the journal refers to it", name);
  };
  if (has_cloned_) {
    std::ranges::for_each(state_.trials, check_claim);
  } else {
    check_claim(state_.trials.at(id.trial));
  }
  if (set_aside) {
    set_aside_.insert(id);
    return require(stored.damaged, "checkpoint {} was set aside, though sound", name);
  }
  require(!dropped_at_.contains(id) || dropped_at_.extract(id).mapped() <= synced_,
          "checkpoint {} was removed before its deletion was synced", name);
}

// A launch or an answer may already be on its way when an order comes. Only later ones can follow from it.
void Invariants::note_what_must_be_synced(TrialId trial, const Event& event) {
  if (const auto order = last_order_.extract(trial)) last_change_[trial] = order.mapped();
  if (std::holds_alternative<TrialSteered>(event.body)) {
    last_order_[trial] = event.number;
  } else if (is_state_change(event)) {
    last_change_[trial] = event.number;
  }
}

void Invariants::check_durable(TrialId trial, std::string_view action) {
  require(last_change_[trial] <= synced_, "trial {} was {} before event {} was synced", trial, action,
          last_change_[trial]);
}

void Invariants::check_sync_is_not_overdue() {
  if (sync_is_excused_ || !unsynced_since_) return;
  // The promise assumes a disk that can finish a write and a sync in half a second.
  const auto limit =
      std::max<Duration>(std::chrono::seconds(1), std::chrono::milliseconds(500) + 3 * disk_time_);
  require(simulation_.now() - *unsynced_since_ <= limit, "event {} went unsynced for over a second",
          synced_ + 1);
}

void Invariants::check_same(const RunState& other, std::string_view what) {
  require(other.run == state_.run && other.gpus == state_.gpus && other.nodes == state_.nodes &&
              other.definition == state_.definition &&
              std::ranges::equal(other.trials, state_.trials, is_same_trial),
          "after event {}, the journal's log disagrees with {}", state_.run.events, what);
}

void Invariants::check_finished_run() {
  const auto& policy = state_.definition.settings.checkpoints;
  std::vector<CheckpointId> kept;
  std::uint64_t trials_kept = 0;
  for (const auto& [trial, checkpoints] : state_.trials) {
    require(is_finished(trial.state), "the run finished, but trial {} is {}", trial.id, name_of(trial.state));
    require(!policy.num_to_keep || checkpoints.size() <= *policy.num_to_keep + 1,
            "trial {} keeps {} checkpoints", trial.id, checkpoints.size());
    if (has_run_its_course(state_.definition.settings, trial) && !checkpoints.empty()) ++trials_kept;
    for (const auto& checkpoint : checkpoints) kept.push_back(checkpoint.id);
  }
  require(trials_kept <= policy.keep_trials.value_or(trials_kept), "{} trials keep checkpoints", trials_kept);
  std::ranges::sort(kept);
  // One that is missing was set aside as damaged, by an actor that died before it could say so.
  require(std::ranges::includes(kept, checkpoints_.list()),
          "the disk holds a checkpoint that the journal does not");
  if (state_.run.ending.value().reason == EndReason::exhausted) {
    require(!audit_.has_more_to_suggest(state_), "the run finished after {} trials, before its search did",
            state_.trials.size());
  }
}

RunState Invariants::replay() {
  RunState replayed;
  for_each_event(journal_, 0, [&](const Event& event) { apply(replayed, event); });
  return replayed;
}

}  // namespace perdure::sim

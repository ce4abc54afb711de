#include "policy/mending.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>
#include <set>
#include <stdexcept>
#include <tuple>

#include "messages/overloaded.hpp"

namespace perdure {
namespace {

constexpr std::string_view lost_with_the_journal = "its record was lost when the journal was damaged";

/// The attempt that has to be running for the event to make sense.
std::optional<std::uint32_t> attempt_needed_by(const Event& event) {
  return std::visit(
      Overloaded{
          [](const AttemptStarted&) -> std::optional<std::uint32_t> { return std::nullopt; },
          [](const CheckpointCommitted& commit) { return std::optional(commit.checkpoint.id.attempt); },
          [](const auto& body) -> std::optional<std::uint32_t> {
            if constexpr (requires { body.attempt; }) return body.attempt;
            return std::nullopt;
          }},
      event.body);
}

/// Whether the record tells how the trial came by the checkpoint. A new attempt would otherwise reuse its id,
/// or train another trial's weights with the old parameters.
bool accounts_for(const TrialRecord& trial, const CheckpointId& id) {
  if (!is_borrowed(trial, id)) return id.attempt <= trial.attempts.size();
  return std::ranges::count(trial.clonings, id, &Cloning::source) > 0;
}

/// Greater for one that the trial came by later. A step can have several: from its report, a cloning and
/// logs.
std::tuple<std::uint64_t, std::size_t, std::uint64_t> order_of_gaining(const TrialRecord& trial,
                                                                       const CheckpointRecord& checkpoint) {
  const auto& id = checkpoint.id;
  if (!is_borrowed(trial, id)) return {checkpoint.step, id.attempt, id.sequence};
  const auto first_user = std::ranges::find(trial.attempts, id, &AttemptRecord::source);
  return {checkpoint.step,
          first_user == trial.attempts.end() ? trial.attempts.size() + 1 : first_user->number, 0};
}

class Mender {
 public:
  explicit Mender(JournalRemains remains) : remains_(std::move(remains)) {}

  MendedJournal mend(const std::function<bool(const CheckpointId&)>& is_on_disk) && {
    note_gaps();
    const bool has_gaps = !result_.losses.empty();
    std::uint64_t expected = 1;
    for (auto& [number, event] : remains_.events) {
      now_ = event.time;
      // At once, or the time between two sessions would count as running time.
      if (std::exchange(expected, number + 1) != number) reach_session(session_after_gap(number));
      take(std::move(event));
    }
    reach_session(1);
    if (has_gaps) restore_records(is_on_disk);
    for (const auto id : nameless_)
      result_.losses.push_back(fmt::format("trial {}, with its parameters and results", id));
    return std::move(result_);
  }

 private:
  void note_gaps() {
    std::uint64_t expected = 1;
    const auto note_up_to = [&](std::uint64_t found) {
      if (found == expected + 1) result_.losses.push_back(fmt::format("event {}", expected));
      if (found > expected + 1) result_.losses.push_back(fmt::format("events {} to {}", expected, found - 1));
      expected = found + 1;
    };
    for (const auto& [number, event] : remains_.events) note_up_to(number);
    note_up_to(std::max(expected, remains_.events_written + 1));
  }

  /// The session of the event with that number, as far as those up to the next gap show it. 0 if they do not.
  [[nodiscard]] std::uint32_t session_after_gap(std::uint64_t number) const {
    const auto& events = remains_.events;
    if (std::holds_alternative<SessionStarted>(events.at(number).body)) return 0;
    for (; events.contains(number); ++number) {
      const auto& body = events.at(number).body;
      if (std::holds_alternative<SessionStarted>(body)) break;
      if (const auto* started = std::get_if<AttemptStarted>(&body)) return started->session;
      if (const auto* adopted = std::get_if<AttemptAdopted>(&body)) return adopted->session;
    }
    // `prune` and repairs also write after a session's end, but as of that end.
    return state_.run.ended && now_ > state_.run.last_event_at ? state_.run.session + 1 : 0;
  }

  template <class Body>
  void add(Body body) {
    add(Event{.time = now_, .body = std::move(body)});
  }

  void add(Event event) {
    apply(state_, event);
    if (const auto id = trial_of(event)) {
      const auto found = remains_.trials.find(*id);
      if (found != remains_.trials.end() && found->second == state_.trials[*id].record)
        caught_up_.insert(*id);
    }
    result_.events.push_back(std::move(event));
  }

  void take(Event event) {
    if (!std::holds_alternative<SessionStarted>(event.body)) reach_session(1);
    const auto id = trial_of(event);
    if (!id) return add(std::move(event));
    const bool creates = std::holds_alternative<TrialCreated>(event.body);
    create_trials_below(creates ? *id : *id + 1);
    if (creates ? *id < state_.trials.size() : nameless_.contains(*id)) return;
    if (creates || prepare_for(event, state_.trials[*id].record)) add(std::move(event));
  }

  /// Fills in what the event takes for granted. False if it is beyond that.
  bool prepare_for(const Event& event, const TrialRecord& trial) {
    if (const auto* started = std::get_if<AttemptStarted>(&event.body)) {
      reach_session(started->session);
      reach_attempt(trial, started->attempt - 1);
      close_attempt(trial);
      return trial.attempts.size() + 1 == started->attempt;
    }
    if (const auto attempt = attempt_needed_by(event)) {
      reach_attempt(trial, *attempt);
      return trial.state == TrialState::running && trial.attempts.size() == *attempt;
    }
    if (const auto* drop = std::get_if<CheckpointDropped>(&event.body)) {
      remains_.checkpoints[drop->trial].erase(drop->checkpoint);
      return true;
    }
    if (const auto* steered = std::get_if<TrialSteered>(&event.body);
        steered != nullptr && steered->state == TrialState::running)
      return trial.state == TrialState::running;
    const bool wakes = std::holds_alternative<TrialWoken>(event.body);
    close_attempt(trial, wakes ? TrialState::paused : TrialState::pending);
    return !wakes || trial.state == TrialState::paused;
  }

  void reach_session(std::uint32_t session) {
    while (state_.run.session < session) add(SessionStarted{latest_definition(), PERDURE_VERSION});
  }

  [[nodiscard]] const Definition& latest_definition() const {
    if (remains_.definition) return *remains_.definition;
    if (state_.run.session > 0) return state_.definition;
    for (const auto& [number, event] : remains_.events) {
      if (const auto* session = std::get_if<SessionStarted>(&event.body)) return session->definition;
    }
    throw std::runtime_error("not even the search's settings are left");
  }

  void create_trials_below(TrialId end) {
    for (TrialId id = state_.trials.size(); id < end; ++id) {
      if (const auto found = remains_.trials.find(id); found != remains_.trials.end()) {
        const auto& trial = found->second;
        add(TrialCreated{id, trial.params, trial.grid_point, trial.seed, trial.added});
        continue;
      }
      // It keeps the ids of later trials, and as an added one leaves its place in the search to another.
      nameless_.insert(id);
      add(TrialCreated{.trial = id, .params = Json::object(), .grid_point = Json::object(), .added = true});
      add(TrialStopped{id, {StopReason::scheduler, 0, std::string(lost_with_the_journal)}});
    }
  }

  [[nodiscard]] AttemptRecord recorded_attempt(TrialId id, std::size_t number) const {
    const auto found = remains_.trials.find(id);
    const bool is_known = found != remains_.trials.end() && found->second.attempts.size() >= number;
    return is_known ? found->second.attempts[number - 1] : AttemptRecord{.session = state_.run.session};
  }

  void reach_attempt(const TrialRecord& trial, std::uint32_t number) {
    while (trial.attempts.size() < number) {
      close_attempt(trial);
      const auto next = static_cast<std::uint32_t>(trial.attempts.size() + 1);
      const auto known = recorded_attempt(trial.id, next);
      reach_session(known.session);
      add(AttemptStarted{trial.id, next, known.params, known.ranks, known.source, known.from_step,
                         known.session});
    }
  }

  void close_attempt(const TrialRecord& trial, TrialState next = TrialState::pending) {
    if (trial.state != TrialState::running) return;
    const auto known = recorded_attempt(trial.id, trial.attempts.size());
    add(AttemptEnded{.trial = trial.id,
                     .attempt = trial.attempts.back().number,
                     .outcome = known.outcome.value_or(Outcome::interrupted),
                     .charged = known.charged,
                     .detail = known.outcome ? known.detail : std::string(lost_with_the_journal),
                     .state = next,
                     .stop = trial.stop});
  }

  void restore_records(const std::function<bool(const CheckpointId&)>& is_on_disk) {
    if (!remains_.trials.empty()) create_trials_below(remains_.trials.rbegin()->first + 1);
    for (TrialId id = 0; id < state_.trials.size(); ++id) {
      auto entry = state_.trials[id];
      if (const auto found = remains_.trials.find(id); found != remains_.trials.end()) {
        // `progress_of` cannot tell that a record is from before a stop, a waking or a reopening.
        if (!caught_up_.contains(id) && progress_of(found->second) >= progress_of(entry.record))
          entry.record = found->second;
      }
      restore_checkpoints(entry, is_on_disk);
      if (!entry.record.attempts.empty()) reach_session(entry.record.attempts.back().session);
      // A record that holds NaN differs even from itself, and is restored to no effect.
      if (entry != state_.trials[id])
        add(TrialRestored{id, std::move(entry.record), std::move(entry.checkpoints)});
    }
  }

  void restore_checkpoints(TrialEntry& entry, const std::function<bool(const CheckpointId&)>& is_on_disk) {
    auto& list = entry.checkpoints;
    const auto& trial = entry.record;
    const auto& recorded = remains_.checkpoints[trial.id];
    // A cloning gives its checkpoint the step of the last report, which may be lost.
    for (auto& listed : list) {
      if (const auto found = recorded.find(listed.id); found != recorded.end()) listed = found->second;
    }
    for (const auto& [id, checkpoint] : recorded) {
      const bool is_listed = std::ranges::count(list, id, &CheckpointRecord::id) > 0;
      if (is_listed || !accounts_for(trial, id) || !is_on_disk(id)) continue;
      const auto is_later = [&trial,
                             own = order_of_gaining(trial, checkpoint)](const CheckpointRecord& other) {
        return order_of_gaining(trial, other) > own;
      };
      list.insert(std::ranges::find_if(list, is_later), checkpoint);
    }
  }

  JournalRemains remains_;
  RunState state_;
  Time now_{};
  std::set<TrialId> nameless_;
  std::set<TrialId> caught_up_;  // Their events have added up to their record, which so has nothing to add.
  MendedJournal result_;
};

}  // namespace

MendedJournal mend_journal(JournalRemains remains,
                           const std::function<bool(const CheckpointId&)>& is_on_disk) {
  return Mender(std::move(remains)).mend(is_on_disk);
}

}  // namespace perdure

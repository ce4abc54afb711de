#include <map>
#include <set>

#include "actors/actor.hpp"
#include "actors/order_queue.hpp"
#include "actors/spawn.hpp"
#include "policy/ending.hpp"
#include "policy/lineup.hpp"
#include "policy/orders.hpp"
#include "policy/planning.hpp"
#include "policy/retention.hpp"
#include "policy/verdict.hpp"
#include "policy/wind_down.hpp"
#include "policy/workload.hpp"
#include "search/factory.hpp"

namespace perdure {
namespace {

/// Owns the searcher, the scheduler and the run's end. It creates a trial only when one can run, so that each
/// suggestion knows as many results as it can.
///
/// Free places are filled in rounds, one at a time: read what has changed in the journal, wake the paused
/// trials that the scheduler chooses, and have the searcher suggest the rest on the executor. Each decision
/// records the position that was read, and reports are judged all the while.
///
/// The user's orders are carried out between rounds, one at a time, by the trial's actor if it has one.
class ExperimentActor : public Actor<ExperimentActor, ExperimentHandle> {
 public:
  ExperimentActor(Setup setup, Elders elders)
      : Actor(std::move(setup)),
        elders_(std::move(elders)),
        kept_(settings()),
        guard_(settings().failure, 0) {}

  void start() {
    ask(elders_.journal, LoadRun{}, [this](RunSnapshot& snapshot) { load(*snapshot.state); });
  }

  using Actor::on;
  void on(LoadTrial load, Promise<TrialSnapshot> promise) {
    active_.insert_or_assign(load.trial, sender<TrialHandle>());
    promise.delegate(elders_.journal, load);
    orders_.recall_from(load.trial);
    if (!orders_.empty()) advance();
  }

  void on(const Judge& judge, Promise<Event> promise) {
    const Circumstances at{settings(), run_.ending, judge.trial, now(), workload().others_wait()};
    auto report = decide_report(at, *scheduler_, judge.request.sequence, std::get<Report>(judge.request.body),
                                judge.request.memory);
    report.read_position = read_position_;
    for (const auto& mark : report.marks) scheduler_->observe(report.trial, mark);
    guard_.disarm();
    const bool marked_unsaved = !report.marks.empty() && !report.can_save;
    auto event = stamped(std::move(report));
    append({event}, [promise, event]() mutable { promise.deliver(std::move(event)); });
    if (!marked_unsaved) return;
    TrialEntry after{judge.trial};
    apply(after, event);
    if (ending_caused_by(settings(), after.record, run_.session) == EndReason::cannot_save)
      begin_ending(EndReason::cannot_save, {after.record.id});
  }

  void on(const TrialSetBack& news) {
    weigh(news.trial);
    advance();
  }

  void on(const TrialLeft& left) {
    const auto& trial = left.entry.record;
    if (active_.erase(trial.id) == 0) return;
    pausing_.erase(trial.id);
    orders_.recall_from(trial.id);
    take_back(left.entry);
    advance();
  }

  void on(UserOrder order) {
    orders_.add(order);
    advance();
  }

  void on(OrderAnswer answer) {
    if (!orders_.settle(answer)) return;
    tell(elders_.supervisor, std::move(answer));
    advance();
  }

  void on(Capacity capacity) {
    round_due_ = round_due_ || capacity.trials != capacity_.trials;
    capacity_ = capacity;
    advance();
  }

  void on(Interrupt interrupt) {
    if (!interrupt_ || interrupt.at_once) interrupt_ = interrupt;
    advance();
  }

  void on(AddTrial add) {
    added_.push_back(std::move(add));
    advance();
  }

  void on(Close) {
    closed_ = round_due_ = true;
    advance();
  }

  void on_alarm() { advance(); }

 private:
  void load(const RunState& state) {
    run_ = state.run;
    if (run_.ended) {
      tell(elders_.supervisor, RunEnded{run_.ending.value().reason});
      return;
    }
    searcher_ = session().make_searcher ? session().make_searcher() : make_searcher(settings());
    scheduler_ = session().make_scheduler ? session().make_scheduler() : make_scheduler(settings());
    guard_ = StartupGuard(settings().failure, run_.session);
    next_id_ = state.trials.size();
    read_position_ = run_.events;
    for (const auto& entry : state.trials) {
      const auto& trial = entry.record;
      searcher_->observe(trial);
      for (const auto& mark : trial.marks) scheduler_->observe(trial.id, mark);
      scheduler_->follow(entry);
      if (trial.state == TrialState::running) {
        activate(trial.id);
      } else {
        put_away(entry);
      }
      weigh(trial);
    }
    searcher_exhausted_ = searcher_->is_exhausted();
    advance();
  }

  /// Takes a trial that has no actor.
  void put_away(const TrialEntry& entry) {
    if (is_finished(entry.record.state)) return drop(kept_.admit(entry));
    lineup_.add(entry);
  }

  /// The same, for one that has changed.
  void take_back(const TrialEntry& entry) {
    put_away(entry);
    searcher_declined_ = false;
    round_due_ = true;
    weigh(entry.record);
  }

  /// Looks at what a trial's fate means for the run.
  void weigh(const TrialRecord& trial) {
    if (!has_failed(trial.state) || ran_in_session(trial, run_.session)) guard_.observe(trial);
    if (const auto reason = ending_caused_by(settings(), trial, run_.session))
      begin_ending(*reason, {trial.id});
  }

  void advance() {
    if (!searcher_ || run_.ended) return;
    if (!in_round_) create_added_trials();
    check_for_ending();
    if (!orders_.empty()) return serve_order();
    if (!run_.ending) {
      while (active_.size() < width() && !lineup_.ready.empty()) activate_next();
      if (!in_round_ && pausing_.empty() && (round_due_ || new_trials_wanted() > 0)) begin_round();
    }
    if (in_round_) return;
    if (const auto impasse = workload().impasse()) {
      const auto cause = impasse == EndReason::paused ? lineup_.held : std::set<TrialId>();
      begin_ending(*impasse, {cause.begin(), cause.end()});
    }
    if (run_.ending && is_final(run_.ending->reason)) {
      // They are not coming back, and each journals its own stop.
      lineup_.wake_all();
      while (!lineup_.ready.empty()) activate_next();
    }
    if (active_.empty() && (run_.ending || !workload().has_more_to_run())) end_run();
  }

  // A round.

  void begin_round() {
    in_round_ = true;
    round_due_ = false;
    ask(elders_.journal, ReadChanges{}, [this](Changes& changes) {
      read_position_ = changes.position;
      room_on_disk_ = changes.room_on_disk;
      for (auto& entry : changes.trials) {
        scheduler_->follow(entry);
        const auto id = entry.record.id;
        if (entry.record.state == TrialState::paused && active_.contains(id)) pausing_.insert(id);
        if (!searcher_exhausted_) unobserved_.insert_or_assign(id, std::move(entry.record));
      }
      if (run_.ending || !pausing_.empty()) return end_round();
      wake_trials();
    });
  }

  void wake_trials() {
    const auto work = workload();
    std::vector<Event> events;
    for (auto& woken : choose_wakings(*scheduler_, lineup_.paused, work.outlook(), work.free_places())) {
      woken.read_position = read_position_;
      events.push_back(stamped(std::move(woken)));
    }
    if (events.empty()) {
      if (work.outlook() == Outlook::last_call && work.free_places() > 0) stop_paused_trials();
      return suggest_trials();
    }
    ask(elders_.journal, AppendWakings{events}, [this, events](Accepted reply) {
      for (const auto& event : reply.accepted ? events : std::vector<Event>{}) {
        apply(run_, event);
        lineup_.wake(std::get<TrialWoken>(event.body).trial);
      }
      // Places that are still free go to a searcher that knows of this.
      round_due_ = true;
      end_round();
    });
  }

  void stop_paused_trials() {
    for (auto& [id, entry] : std::exchange(lineup_.paused, {})) {
      auto stopped = stamped(never_woken(entry.record));
      apply(entry, stopped);
      append({std::move(stopped)}, [] {});
      put_away(entry);
    }
  }

  void suggest_trials() {
    const auto count = new_trials_wanted();
    if (count == 0) return end_round();
    const auto fit = [searcher = searcher_, changed = std::exchange(unobserved_, {}), first = next_id_, count,
                      seed = settings().seed] {
      for (const auto& [id, trial] : changed) searcher->observe(trial);
      return propose(*searcher, first, count, seed);
    };
    const auto fitted = [this, count](Proposals proposals) {
      // Those that the run's end has overtaken are suggested again when it is resumed.
      if (run_.ending && !proposals.trials.empty()) return end_round();
      searcher_exhausted_ = proposals.exhausted;
      // A result that came during the fit may change its mind.
      searcher_declined_ = proposals.trials.size() < count && !round_due_;
      round_due_ = round_due_ || (!lineup_.paused.empty() && !searcher_has_more());
      for (auto& created : proposals.trials) create_trial(std::move(created));
      end_round();
    };
    offload(Executor::searcher_lane, fit, fitted,
            [](const std::exception_ptr& error) { std::rethrow_exception(error); });
  }

  void end_round() {
    in_round_ = false;
    advance();
  }

  // The user's orders.

  void serve_order() {
    const auto due = orders_.due();
    if (in_round_ || !due) return;
    const auto& order = *due;
    if (const auto actor = order.trial ? active_.find(*order.trial) : active_.end(); actor != active_.end()) {
      if (!actor->second) return;
      orders_.hand_to(OrderQueue::Holder::trial);
      return tell(actor->second, order);
    }
    orders_.hand_to(OrderQueue::Holder::journal);
    if (!order.trial) {
      const auto ruling = rule_on_run_order(settings(), run_.ending, order, now());
      if (ruling.ending) announce(*ruling.ending);
      answer_after({}, ruling.answer);
    } else if (*order.trial >= next_id_) {
      answer_after({}, refusal_of(order, fmt::format("the run has no trial {}", *order.trial)));
    } else {
      ask(elders_.journal, LoadTrial{*order.trial},
          [this, order](TrialSnapshot& snapshot) { obey(order, snapshot.entry); });
    }
  }

  void obey(const UserOrder& order, TrialEntry& entry) {
    const auto ruling = rule_on_trial_order(settings(), run_.ending, entry, order, now());
    answer_after(ruling.events, ruling.answer);
    if (ruling.events.empty()) return;
    lineup_.remove(entry.record);
    kept_.withdraw(entry.record.id);
    for (const auto& event : ruling.events) apply(entry, event);
    take_back(entry);
  }

  void answer_after(std::vector<Event> events, OrderAnswer answer) {
    append(std::move(events), [this, answer = std::move(answer)] { on(answer); });
  }

  // The run's end.

  void check_for_ending() {
    if (const auto budget = settings().stop.time_budget) {
      const auto left = *budget - running_time(run_, now());
      if (left > Duration::zero()) {
        wake_at(now() + left);
      } else {
        begin_ending(EndReason::time_budget);
      }
    }
    if (auto failed = guard_.proof(width());
        !failed.empty() && !run_.ending && workload().has_more_to_run()) {
      begin_ending(EndReason::startup_failures, std::move(failed));
    }
    if (capacity_.stranded && (!active_.empty() || workload().has_more_to_run()))
      begin_ending(EndReason::no_device);
    if (!interrupt_) return;
    begin_ending(EndReason::interrupted);
    if (auto ending = run_.ending.value(); interrupt_->at_once && ending.deadline > now()) {
      ending.deadline = now();
      announce(ending);
    }
  }

  void begin_ending(EndReason reason, std::vector<TrialId> cause = {}) {
    if (!run_.ending) announce({reason, now() + settings().failure.shutdown_grace, std::move(cause)});
  }

  void announce(const Ending& ending) {
    append({stamped(RunEnding{ending})}, [this, ending] {
      // A trial that has yet to load finds it in the journal.
      for (const auto& [id, trial] : active_) {
        if (trial) tell(trial, RunEnding{ending});
      }
    });
  }

  void end_run() {
    const auto reason = workload().last_word(run_.ending);
    append({stamped(RunEnded{reason})}, [this, reason] { tell(elders_.supervisor, RunEnded{reason}); });
  }

  // Trials and places.

  [[nodiscard]] std::uint64_t width() const {
    return std::min(capacity_.trials, settings().max_concurrent_trials.value_or(capacity_.trials));
  }

  [[nodiscard]] bool searcher_has_more() const { return !searcher_exhausted_ && !searcher_declined_; }

  [[nodiscard]] Workload workload() const {
    return {.width = width(),
            .capacity = capacity_,
            .room_on_disk = room_on_disk_,
            .active = active_.size(),
            .pausing = pausing_.size(),
            .ready = lineup_.ready.size(),
            .paused = lineup_.paused.size(),
            .held = lineup_.held.size(),
            .searcher_has_more = searcher_has_more(),
            .kept_open = session().keep_open && !closed_,
            .has_additions = !added_.empty(),
            .round_due = round_due_};
  }

  [[nodiscard]] std::uint64_t new_trials_wanted() const {
    return guard_.withholds_new_trials(width()) ? 0 : workload().places_for_new_trials();
  }

  void create_added_trials() {
    for (auto& add : std::exchange(added_, {})) {
      if (add.number <= run_.added_trials) continue;
      auto created = creation_of({.params = std::move(add.params)}, next_id_, settings().seed);
      created.added = true;
      create_trial(std::move(created));
    }
  }

  void create_trial(TrialCreated created) {
    created.read_position = read_position_;
    guard_.observe(record_of(created));
    append({stamped(std::move(created))}, [] {});
    lineup_.ready.push_back(next_id_++);
  }

  void activate_next() {
    activate(lineup_.ready.front());
    lineup_.ready.pop_front();
  }

  /// Need not wait for a commit: the trial's actor does nothing until the journal answers its load.
  void activate(TrialId id) {
    active_.try_emplace(id);
    tell(elders_.supervisor, StartTrial{id});
  }

  void drop(const std::vector<CheckpointDropped>& drops) {
    if (drops.empty()) return;
    std::vector<Event> events;
    events.reserve(drops.size());
    for (const auto& dropped : drops) events.push_back(stamped(dropped));
    append(std::move(events), [] {});
  }

  void append(std::vector<Event> events, std::function<void()> on_commit) {
    for (const auto& event : events) apply(run_, event);
    ask(elders_.journal, Append{std::move(events)},
        [on_commit = std::move(on_commit)](const Committed&) { on_commit(); });
  }

  Elders elders_;
  RunRecord run_;
  /// Null until the run is loaded, and from then on the executor's to call.
  std::shared_ptr<Searcher> searcher_;
  std::unique_ptr<Scheduler> scheduler_;
  KeptTrials kept_;
  StartupGuard guard_;
  TrialId next_id_ = 0;
  Capacity capacity_;
  std::optional<Interrupt> interrupt_;
  std::vector<AddTrial> added_;
  bool closed_ = false;
  bool in_round_ = false;
  bool round_due_ = true;
  std::uint64_t read_position_ = 0;
  std::optional<std::uint64_t> room_on_disk_;  // For new trials, as of that position.
  std::map<TrialId, TrialRecord> unobserved_;  // Read, and not yet shown to the searcher.
  bool searcher_exhausted_ = false;
  bool searcher_declined_ = false;  // It has nothing until another result comes.
  Lineup lineup_;
  std::set<TrialId> pausing_;              // Paused in the journal, with an actor that is about to leave.
  std::map<TrialId, TrialHandle> active_;  // Null until the actor asks to load.
  OrderQueue orders_;
};

}  // namespace

ExperimentHandle spawn_experiment(caf::actor_system& system, SharedContext context, const Elders& elders) {
  return ExperimentActor::spawn(system, std::move(context), elders);
}

}  // namespace perdure

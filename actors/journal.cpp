#include "storage/journal.hpp"

#include <set>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "messages/codec.hpp"
#include "policy/demand.hpp"
#include "policy/disk_budget.hpp"
#include "policy/handover.hpp"
#include "policy/orders.hpp"
#include "policy/retention.hpp"
#include "policy/session.hpp"
#include "policy/verdict.hpp"

namespace perdure {
namespace {

/// Half the promised second, which leaves the other half for the sync itself.
constexpr Duration sync_delay = std::chrono::milliseconds(500);

/// How much running time a crash may forget: a hundredth of the tightest limit, within reason.
std::optional<Duration> tick_interval(const StopRules& rules) {
  if (!rules.trial_time && !rules.time_budget) return std::nullopt;
  const auto limit =
      std::min(rules.trial_time.value_or(Duration::max()), rules.time_budget.value_or(Duration::max()));
  return std::clamp<Duration>(limit / 100, std::chrono::milliseconds(250), std::chrono::minutes(1));
}

struct Recovered {
  std::shared_ptr<RunState> state;
  std::vector<Event> unpublished;
  std::vector<CheckpointId> on_disk;
};

/// The one writer of the store. Appends that arrive during a write commit together in the next.
///
/// Events are applied as their batch is formed, so whenever no write is under way, the state is exactly what
/// has committed. Checkpoints are deleted here, once the journal no longer refers to them.
class JournalActor : public Actor<JournalActor, JournalHandle> {
 public:
  JournalActor(Setup setup, SupervisorHandle supervisor, std::shared_ptr<JournalMemory> memory)
      : Actor(std::move(setup)), supervisor_(std::move(supervisor)), memory_(std::move(memory)) {}

  void start() {
    const auto recover = [&store = world().journal, &checkpoints = world().checkpoints, known = *memory_] {
      store.open();
      Recovered found{std::make_shared<RunState>(load_state(store)), {}, checkpoints.list()};
      if (known.published) {
        for_each_event(store, *known.published,
                       [&](Event event) { found.unpublished.push_back(std::move(event)); });
      }
      return found;
    };
    use_store(recover, [this](Recovered found) { resume_from(std::move(found)); });
  }

  using Actor::on;
  void on(Append append, Promise<Committed> promise) {
    const bool may_have_lost_some = settings().checkpoints.disk_budget && !append.events.empty();
    const auto trial = may_have_lost_some ? trial_of(append.events.front()) : std::nullopt;
    enqueue(std::move(append.events), [this, promise, trial]() mutable {
      Committed committed;
      if (trial && *trial < state_.trials.size()) committed.checkpoints = {state_.trials[*trial].checkpoints};
      promise.deliver(std::move(committed));
    });
  }
  void on(AppendWakings append, Promise<Accepted> promise) {
    enqueue(
        std::move(append.events), [promise]() mutable { promise.deliver(Accepted{true}); },
        [promise]() mutable { promise.deliver(Accepted{false}); });
  }
  void on(LoadRun, Promise<RunSnapshot> promise) {
    enqueue({}, [this, promise]() mutable {
      unread_.clear();
      promise.deliver(RunSnapshot{lend_state()});
    });
  }
  void on(ReadChanges, Promise<Changes> promise) {
    enqueue({}, [this, promise]() mutable {
      Changes changes{.position = state_.run.events,
                      .room_on_disk = room_for_new_trials(settings().checkpoints, state_)};
      for (const auto id : std::exchange(unread_, {})) changes.trials.push_back(state_.trials[id]);
      promise.deliver(std::move(changes));
    });
  }
  void on(LoadLeases, Promise<HeldLeases> promise) {
    enqueue({}, [this, promise]() mutable { promise.deliver(held_leases()); });
  }
  void on(LoadTrial load, Promise<TrialSnapshot> promise) {
    enqueue({}, [this, promise, load]() mutable {
      promise.deliver(TrialSnapshot{state_.trials.at(load.trial), state_.run});
    });
  }
  void on(Inspect inspect) {
    enqueue({}, [this, look = std::move(inspect.look)] { look(state_); });
  }

  void on_alarm() {
    sync_if_due();
    flush();
  }

 private:
  struct Waiting {
    std::vector<Event> events;
    std::function<void()> reply;
    std::function<void()> refusal;
  };

  struct Batch {
    std::vector<StoreWrite> writes;
    std::vector<Event> events;
    std::vector<std::function<void()>> replies;
    std::vector<CheckpointId> maybe_unused;
  };

  void resume_from(Recovered found) {
    state_ = std::move(*found.state);
    if (!memory_->session) memory_->session = state_.run.session + 1;
    publish(found.unpublished);
    batch_.maybe_unused = std::move(found.on_disk);
    if (state_.run.session < *memory_->session) {
      stage(finish_stopping(state_));
      auto handover = hand_over(state_, settings(), session().accepts_agents, now());
      stage(std::move(handover.closing));
      stage(open_session(state_, session().definition, session().resume, now()));
      stage(std::move(handover.opening));
    }
    flush();
  }

  void enqueue(std::vector<Event> events, std::function<void()> reply, std::function<void()> refusal = {}) {
    waiting_.push_back({std::move(events), std::move(reply), std::move(refusal)});
    flush();
  }

  void stage(std::vector<Event> events) {
    if (events.empty()) return;
    for (const auto& event : events) {
      note_checkpoint_at_stake(event);
      const auto id = trial_of(event);
      if (id && !std::holds_alternative<CheckpointDropped>(event.body)) unread_.insert(*id);
    }
    std::ranges::move(record_events(state_, events), std::back_inserter(batch_.writes));
    std::ranges::move(events, std::back_inserter(batch_.events));
  }

  /// Here, since only the journal sees every trial at one moment.
  void keep_to_disk_budget() {
    if (state_.run.ended) return;
    std::vector<Event> events;
    for (const auto& drop : drops_for_disk_budget(settings().checkpoints, state_))
      events.push_back(stamped(drop));
    stage(std::move(events));
  }

  void note_checkpoint_at_stake(const Event& event) {
    const auto id = trial_of(event);
    if (const auto* drop = std::get_if<CheckpointDropped>(&event.body)) {
      batch_.maybe_unused.push_back(drop->checkpoint);
    } else if (id && *id < state_.trials.size()) {
      if (const auto awaited = awaited_checkpoint(state_.trials[*id].record))
        batch_.maybe_unused.push_back(*awaited);
    }
  }

  void flush() {
    if (holds_ > 0) return;
    for (auto& waiting : std::exchange(waiting_, {})) {
      const auto too_late = [this](const Event& event) { return clones_dropped_checkpoint(state_, event); };
      if (waiting.refusal && std::ranges::any_of(waiting.events, too_late)) {
        batch_.replies.push_back(std::move(waiting.refusal));
        continue;
      }
      const auto ends_run = [](const Event& event) { return std::holds_alternative<RunEnded>(event.body); };
      if (std::ranges::any_of(waiting.events, ends_run)) keep_to_disk_budget();
      // A restart may still be noted after the end, which has to stay the session's last word.
      if (!state_.run.ended) stage(std::move(waiting.events));
      batch_.replies.push_back(std::move(waiting.reply));
    }
    if (const auto due = next_tick(); due && now() >= *due) stage({stamped(Tick{})});

    if (batch_.writes.empty()) return finish_batch();
    const bool sync = std::ranges::any_of(batch_.events, needs_sync);
    if (sync) keep_to_disk_budget();
    const auto write = [&store = world().journal, writes = std::move(batch_.writes), sync] {
      store.write(writes, sync);
      return Committed{};
    };
    use_store(write, [this, sync, due = now() + sync_delay](const Committed&) {
      sync_by_ = sync ? std::nullopt : std::optional(sync_by_.value_or(due));
      sync_if_due();
      finish_batch();
      flush();
    });
  }

  /// Beside the writes, so that a busy disk holds up no report.
  void sync_if_due() {
    if (!sync_by_ || syncing_) return;
    if (now() < *sync_by_) return wake_at(*sync_by_);
    sync_by_.reset();
    syncing_ = true;
    const auto sync = [&store = world().journal] {
      store.sync();
      return Committed{};
    };
    const auto synced = [this](const Committed&) {
      syncing_ = false;
      sync_if_due();
    };
    offload(Executor::sync_lane, sync, synced, [this](const std::exception_ptr& error) { fail(error); });
  }

  /// A copy would double the memory of a large run, so the state stands still until the borrower lets go.
  std::shared_ptr<const RunState> lend_state() {
    ++holds_;
    const Continuation go_on{[this] {
      --holds_;
      flush();
    }};
    return {&state_,
            [kept = shared_state_, send = sender_to(handle()), go_on](const RunState*) { send(go_on); }};
  }

  void finish_batch() {
    const auto batch = std::exchange(batch_, {});
    publish(batch.events);
    for (const auto& id : batch.maybe_unused) {
      if (is_orphan(state_, id)) remove_checkpoint(id);
    }
    for (const auto& reply : batch.replies) reply();
    if (const auto due = next_tick()) wake_at(*due);
  }

  void publish(std::span<const Event> events) {
    memory_->published = state_.run.events;
    if (!events.empty() && session().on_commit) session().on_commit(events, state_);
  }

  void remove_checkpoint(const CheckpointId& id) {
    world().executor.post(id.trial, [&checkpoints = world().checkpoints, id] {
      try {
        checkpoints.remove(id);
      } catch (const StorageError&) {  // NOLINT(bugprone-empty-catch)
        // The next session finds it, and tries again.
      }
    });
  }

  [[nodiscard]] std::optional<Time> next_tick() const {
    const auto interval = tick_interval(settings().stop);
    if (!interval || state_.run.ended) return std::nullopt;
    return state_.run.last_event_at + *interval;
  }

  [[nodiscard]] HeldLeases held_leases() const {
    HeldLeases held{.gpus = state_.gpus};
    for (const auto& [name, node] : state_.nodes) held.nodes.push_back(node);
    for (const auto& [trial, checkpoints] : state_.trials) {
      if (trial.state == TrialState::running)
        held.leases.push_back({trial.id, trial.attempts.back().ranks, trial.attempts.back().number});
      if (state_.trials.size() - trial.id > 2 * PeakModel::most_samples) continue;
      if (auto measured = measurement_of(trial)) held.measured.push_back(std::move(*measured));
    }
    return held;
  }

  template <class Work, class Done>
  void use_store(Work work, Done done) {
    ++holds_;
    offload(
        Executor::journal_lane, std::move(work),
        [this, done]<class Result>(Result&& result) {
          --holds_;
          done(std::forward<Result>(result));
        },
        [this](const std::exception_ptr& error) { fail(error); });
  }

  void fail(const std::exception_ptr& thrown) {
    ++holds_;  // For good, so that nothing more is written.
    try {
      std::rethrow_exception(thrown);
    } catch (const DamagedJournalError& error) {
      tell(supervisor_, Abort{.message = error.what(), .journal_is_damaged = true});
    } catch (const DecodeError& error) {
      tell(supervisor_, Abort{.message = error.what(), .journal_is_damaged = true});
    } catch (const StorageError& error) {
      if (!error.no_space()) throw;
      tell(supervisor_, Abort{.disk_full = true, .message = error.what()});
    } catch (const std::runtime_error& error) {
      tell(supervisor_, Abort{.message = error.what()});
    }
  }

  SupervisorHandle supervisor_;
  std::shared_ptr<JournalMemory> memory_;
  std::shared_ptr<RunState> shared_state_ = std::make_shared<RunState>();
  RunState& state_ = *shared_state_;
  std::vector<Waiting> waiting_;
  Batch batch_;
  std::set<TrialId> unread_;  // By the experiment.
  int holds_ = 0;             // No batch is formed while there is one.
  bool syncing_ = false;
  std::optional<Time> sync_by_;
};

}  // namespace

JournalHandle spawn_journal(caf::actor_system& system, SharedContext context, const Elders& elders,
                            const std::shared_ptr<JournalMemory>& memory) {
  return JournalActor::spawn(system, std::move(context), elders.supervisor, memory);
}

}  // namespace perdure

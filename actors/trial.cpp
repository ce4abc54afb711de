#include "actors/actor.hpp"
#include "actors/attempt_driver.hpp"
#include "actors/spawn.hpp"
#include "messages/overloaded.hpp"
#include "policy/attempt.hpp"
#include "policy/demand.hpp"
#include "policy/gang_faults.hpp"
#include "policy/orders.hpp"
#include "policy/retention.hpp"
#include "policy/verdict.hpp"

namespace perdure {
namespace {

/// Takes one configuration through its attempts.
///
/// It does one thing at a time and applies an event only once it has committed. `advance` picks the next
/// thing from the state alone, so a restarted actor needs no recovery code of its own.
class TrialActor : public Actor<TrialActor, TrialHandle> {
 public:
  TrialActor(Setup setup, Elders elders, TrialId id)
      : Actor(std::move(setup)), elders_(std::move(elders)), id_(id) {}

  void start() {
    tell(elders_.placement, Attend{id_});
    ask(elders_.experiment, LoadTrial{id_}, [this](TrialSnapshot& snapshot) {
      entry_ = std::move(snapshot.entry);
      ending_ = snapshot.run.ending;
      session_ = snapshot.run.session;
      carry_on();
    });
  }

  using Actor::on;
  void on(Lease lease) {
    next_.ranks = std::move(lease.ranks);
    advance();
  }

  void on(RunEnding news) {
    ending_ = std::move(news.ending);
    advance();
  }

  void on(UserOrder order) {
    order_ = order;
    advance();
  }

  void on(NodeNotice notice) {
    notices_.push_back(std::move(notice.node));
    advance();
  }

  void on(ToHead message) {
    // Before the load nothing can be told from stale; the node will say it again.
    if (!session_) return;
    std::visit(Overloaded{[](NodeInfo&) {}, [](GpuStatus&) {}, [](Heartbeat&) {},
                          [&](auto& news) {
                            if (is_current(news.key)) {
                              driver().crew().note(std::move(news), now());
                            } else {
                              world().link.send(message.node, ToNode{Forget{news.key}});
                            }
                          }},
               message.body);
    advance();
  }

  void on_alarm() { advance(); }

 private:
  /// Preparations for the next attempt.
  struct Next {
    bool source_verified = false;
    bool lease_wanted = false;
    std::optional<std::vector<RankLease>> ranks{};
  };

  [[nodiscard]] const TrialRecord& trial() const { return entry_.record; }
  [[nodiscard]] const AttemptRecord& attempt() const { return trial().attempts.back(); }
  [[nodiscard]] bool running() const { return trial().state == TrialState::running; }
  [[nodiscard]] bool is_current(const AttemptKey& key) const {
    return running() && key.attempt == attempt().number && key.rank < attempt().ranks.size();
  }
  [[nodiscard]] Circumstances circumstances() const { return {settings(), ending_, trial(), now()}; }
  [[nodiscard]] std::optional<WindDown> winding() const {
    return wind_down(settings(), ending_, trial(), now());
  }

  AttemptDriver& driver() { return driver_ ? *driver_ : driver_.emplace(*context(), trial(), ending_); }

  /// Whether a node of theirs is draining or gone.
  [[nodiscard]] bool are_given_notice(const std::vector<RankLease>& ranks) const {
    return std::ranges::any_of(notices_, [&](const NodeRecord& node) {
      return std::ranges::any_of(ranks, [&](const RankLease& rank) {
        return rank.node == node.name && rank.incarnation == node.incarnation;
      });
    });
  }

  void carry_on() {
    busy_ = false;
    advance();
  }

  void advance() {
    // Even while busy: a slow commit must not hold up a kill.
    if (running()) steer_processes();
    if (busy_) return;
    // In any other state this actor is about to leave, and the experiment then sees to the order.
    if (order_ && (running() || trial().state == TrialState::pending)) return obey(*order_);
    if (!running()) return prepare_attempt();

    auto& crew = driver().crew();
    if (auto reason = crew.take_reason_for_fresh_start())
      return commit({stamped(StartedFresh{id_, attempt().number, std::move(*reason)})});
    const auto is_draining = [](const NodeRecord& node) { return node.state == NodeState::draining; };
    if (!attempt().leave_by && std::ranges::any_of(notices_, is_draining) &&
        are_given_notice(attempt().ranks))
      return commit(
          {stamped(AttemptRecalled{id_, attempt().number, now() + settings().failure.shutdown_grace})});
    if (auto request = crew.take_leaders_request(attempt(), now())) serve(std::move(*request));
    if (busy_) return;
    if (!driver().aborted()) driver().answer_followers();
    if (auto discord = find_discord(settings(), attempt(), crew, now())) abort_attempt(std::move(*discord));
    if (!crew.has_ended()) return tell_of_stall();

    const auto inquest = hold_inquest(settings(), trial(), crew, driver().aborted(), winding(), now());
    if (inquest.again_at) wake_at(*inquest.again_at);
    if (inquest.diagnosis) end_attempt(*inquest.diagnosis);
  }

  void obey(UserOrder order) {
    order_.reset();
    auto ruling = rule_on_trial_order(settings(), ending_, entry_, order, now());
    commit(std::move(ruling.events), [this, answer = ruling.answer] { tell(elders_.experiment, answer); });
  }

  // Between attempts.

  void prepare_attempt() {
    if (next_.ranks && are_given_notice(*next_.ranks)) next_ = {.source_verified = next_.source_verified};
    const auto wind = winding();
    const bool rests = wind ? !wind->stop : trial().state == TrialState::paused;
    if (is_finished(trial().state) || rests) {
      leave();
    } else if (wind) {
      commit({stamped(TrialStopped{id_, trial().stop.value_or(*wind->stop)})});
    } else if (now() < trial().retry_at) {
      wake_at(trial().retry_at);
    } else if (!next_.source_verified && !entry_.checkpoints.empty()) {
      verify_source();
    } else if (next_.ranks) {
      notices_.clear();
      commit({stamped(next_attempt(settings(), entry_, *next_.ranks, session_.value()))});
    } else if (!std::exchange(next_.lease_wanted, true)) {
      auto want = want_for(settings().resources, trial());
      want.homes = homes_of(settings(), trial());
      if (want.known_gpu_peak == 0 && session().gpu_peak_of)
        want.known_gpu_peak = session().gpu_peak_of(trial());
      tell(elders_.placement, std::move(want));
    }
  }

  void share_peaks() {
    auto measured = measurement_of(trial());
    if (measured && is_news(*measured, shared_peaks_))
      tell(elders_.placement, shared_peaks_ = std::move(*measured));
  }

  void verify_source() {
    busy_ = true;
    const auto inspect = [&store = world().checkpoints, source = entry_.checkpoints.back()] {
      auto damage = store.find_damage(source);
      if (damage) store.set_aside(source.id);
      return damage;
    };
    const auto inspected = [this](const std::optional<std::string>& damage) {
      if (damage) return fall_back(*damage);
      next_.source_verified = true;
      carry_on();
    };
    offload(id_, inspect, inspected, [this](const std::exception_ptr& error) {
      end_attempt(diagnose_storage(error), {stamped(attempt_without_process())});
    });
  }

  /// Records a try that got no further than its checkpoint.
  [[nodiscard]] AttemptStarted attempt_without_process() const {
    return next_attempt(settings(), entry_, {}, session_.value());
  }
  void fall_back(const std::string& damage) {
    const auto& source = entry_.checkpoints.back();
    end_attempt({.outcome = Outcome::bad_checkpoint,
                 .setback = true,
                 .detail = fmt::format("the checkpoint of step {} is damaged: {}", source.step, damage)},
                {stamped(attempt_without_process()),
                 stamped(CheckpointDropped{id_, source.id, DropReason::damaged})});
  }

  void leave() {
    busy_ = true;
    tell(elders_.placement, Release{.trial = id_, .leaving = true});
    tell(elders_.experiment, TrialLeft{entry_});
    self()->quit();
  }

  // During an attempt.

  void steer_processes() {
    for (const auto& node : notices_) driver().crew().note(node, attempt());
    if (const auto again_at = driver().steer()) wake_at(*again_at);
  }

  /// Ranks that wait repeat their requests, so this needs no alarm.
  void tell_of_stall() {
    const auto stall = find_stall(attempt(), driver().crew());
    if (!stall || now() < stall->worth_telling_at() || std::exchange(told_of_stall_, true)) return;
    commit({stamped(AttemptStalled{id_, attempt().number, stall->detail})});
  }

  void serve(Request request) {
    if (driver().aborted() || request.sequence < attempt().sequence) return;
    if (request.sequence > attempt().sequence + 1) return abort_attempt(lost_with_the_power());
    if (request.sequence == attempt().sequence) {
      answer();
    } else if (const auto* log = std::get_if<Log>(&request.body)) {
      auto logged = decide_log(circumstances(), request.sequence, *log, request.memory);
      if (!agreed_outcome(attempt()) && driver().crew().has_a_follower_passed(point_of(request))) {
        logged.verdict = {};
        logged.stop.reset();
      }
      commit({stamped(std::move(logged))}, [this] { answer(); });
    } else if (std::holds_alternative<Saved>(request.body)) {
      commit_checkpoint(request.sequence);
    } else {
      busy_ = true;
      ask(elders_.experiment, Judge{trial(), std::move(request)}, [this](Event& reported) {
        apply(entry_, reported);
        answer();
        share_peaks();
        carry_on();
      });
    }
  }

  void answer() { driver().answer_leader(); }

  void commit_checkpoint(std::uint64_t sequence) {
    const auto id = awaited_checkpoint(trial());
    if (!id && attempt().adopted) return abort_attempt(lost_with_the_power());
    if (!id) return abort_attempt({Outcome::error, true, "it sent `saved` without being asked to save"});
    busy_ = true;
    const auto stored = [this, sequence](CheckpointContent content) {
      commit({stamped(decide_commit(circumstances(), sequence, std::move(content)))}, [this] { answer(); });
    };
    offload(
        id_, [&store = world().checkpoints, id = *id] { return store.commit(id); }, stored,
        [this](const std::exception_ptr& error) {
          abort_attempt(diagnose_storage(error));
          carry_on();
        });
  }

  void abort_attempt(Diagnosis why) {
    driver().abort(std::move(why));
    steer_processes();
  }

  static Diagnosis diagnose_storage(const std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const StorageError& error) {
      if (error.no_space()) return {.outcome = Outcome::disk_full, .detail = error.what()};
      return {.outcome = Outcome::bad_checkpoint, .setback = true, .detail = error.what()};
    }
  }

  /// `prelude` commits in the same batch, before the end.
  void end_attempt(const Diagnosis& diagnosis, const std::vector<Event>& prelude = {}) {
    busy_ = true;
    const auto ruled = [this, diagnosis, prelude](const Ruling& ruling) {
      auto events = prelude;
      events.push_back(stamped(conclude(after(prelude).record, diagnosis, ruling)));
      commit(std::move(events), [this] { clear_attempt(); });
    };
    if (diagnosis.setback) {
      ask(elders_.supervisor, Failure{trial(), diagnosis.outcome, diagnosis.above_own_limit}, ruled);
    } else {
      ruled({});
    }
  }

  void clear_attempt() {
    if (driver_) driver_->dismiss();
    driver_.reset();
    notices_.clear();
    told_of_stall_ = false;
    next_ = {};
    share_peaks();
    if (trial().state != TrialState::pending) return;
    tell(elders_.placement, Release{.trial = id_});
    tell(elders_.experiment, TrialSetBack{trial()});
  }

  // The journal.

  [[nodiscard]] TrialEntry after(const std::vector<Event>& events) const {
    auto entry = entry_;
    for (const auto& event : events) apply(entry, event);
    return entry;
  }

  /// Retention joins every batch, as any event may end a checkpoint's claim to stay.
  void commit(std::vector<Event> events, std::function<void()> on_commit = [] {}) {
    busy_ = true;
    if (settings().checkpoints.num_to_keep) {
      for (const auto& drop : surplus_checkpoints(settings().checkpoints, after(events)))
        events.push_back(stamped(drop));
    }
    ask(elders_.journal, Append{events},
        [this, events, on_commit = std::move(on_commit)](Committed& committed) {
          for (const auto& event : events) apply(entry_, event);
          if (committed.checkpoints) entry_.checkpoints = std::move(committed.checkpoints->list);
          on_commit();
          carry_on();
        });
  }

  Elders elders_;
  TrialId id_;
  TrialEntry entry_;
  std::optional<Ending> ending_;
  std::optional<UserOrder> order_;
  std::optional<std::uint32_t> session_;  // Nothing until the trial is loaded.
  bool busy_ = true;
  Measured shared_peaks_;
  Next next_;
  std::optional<AttemptDriver> driver_;
  std::vector<NodeRecord> notices_;
  bool told_of_stall_ = false;
};

}  // namespace

TrialHandle spawn_trial(caf::actor_system& system, SharedContext context, const Elders& elders, TrialId id) {
  return TrialActor::spawn(system, std::move(context), elders, id);
}

}  // namespace perdure

#include <map>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "policy/failure.hpp"

namespace perdure {
namespace {

/// Starts the tree, restarts what fails in it, and rules on trials' failures.
///
/// A child is replaced only after it, and all that it takes with it, is seen to be down. Whatever they sent
/// to the journal is then ahead of their successors' loads, and that is what fences them.
class SupervisorActor : public Actor<SupervisorActor, SupervisorHandle> {
 public:
  explicit SupervisorActor(Setup setup) : Actor(std::move(setup)) {}

  void start() {
    self()->set_down_handler([this](caf::down_msg& down) { on_down(down); });
    // Nothing would be left to end the children.
    self()->set_exit_handler(
        [this](caf::exit_msg&) { stop({.problem = "the supervisor was told to exit"}); });
    elders_.supervisor = handle();
    journal_memory_->published = session().last_event_seen;
    for (const auto& node : world().nodes) add_node(node);
    for (const auto role : {Role::journal, Role::experiment, Role::placement}) children_[{role, 0}];
    start_children();
  }

  using Actor::on;
  void on(StartTrial start) {
    // An experiment on its way out has no say; its successor will ask again.
    if (end_ || children_.at({Role::experiment, 0}).dismissed) return;
    const ChildId id{Role::trial, start.trial};
    auto [child, added] = children_.try_emplace(id);
    child->second.wanted_again = !added;
    if (added && may_start(Role::trial)) spawn_child(id, child->second);
  }

  void on(const Failure& failure, Promise<Ruling> promise) {
    promise.deliver(rule_on(settings().failure, failure));
  }

  void on(RunEnded ended) { stop({.reason = ended.reason}); }

  void on(Abort abort) {
    SessionEnd end{.problem = std::move(abort.message), .journal_is_damaged = abort.journal_is_damaged};
    if (abort.disk_full) end.reason = EndReason::disk_full;
    stop(std::move(end));
  }

  void on(AddTrial add) {
    add.number = ++added_trials_;
    relay(orders_.emplace_back(std::move(add)));
  }
  void on(Close close) { relay(orders_.emplace_back(close)); }
  void on(Interrupt interrupt) { relay(orders_.emplace_back(interrupt)); }

  void on(GiveOrder give) {
    give.order.number = ++user_orders_;
    relay(give.order);
    unanswered_.emplace(user_orders_, std::move(give));
  }

  void on(const OrderAnswer& answer) {
    if (const auto given = unanswered_.extract(answer.number)) given.mapped().on_answer(answer);
  }

  void on(Inspect inspect) {
    if (elders_.journal) tell(elders_.journal, std::move(inspect));
  }

  void on(Crash crash) {
    if (belongs_to_node(crash.role)) return crash_on_node(crash);
    const auto child = children_.find({crash.role, crash.index});
    if (child != children_.end() && child->second.actor)
      self()->send_exit(child->second.actor, caf::exit_reason::kill);
  }

  void on_alarm() { start_children(); }

 private:
  using ChildId = std::pair<Role, std::uint64_t>;

  using Order = std::variant<AddTrial, Close, Interrupt, UserOrder>;

  struct Child {
    caf::actor actor;           // Null while it is down.
    bool dismissed = false;     // Killed by this supervisor, and not yet seen to be down.
    bool unwanted = false;      // Not to be started again.
    bool wanted_again = false;  // A trial that has left and been woken, before it was seen to be down.
    Time start_at;
    RestartHistory history;
    std::string failure;  // Until it is journalled.
  };

  /// It has a supervisor of its own, as an agent's has.
  struct OwnNode {
    NodeHandle supervisor;
    std::uint64_t first_gpu;
  };

  static std::string describe(const ChildId& id) {
    const auto role = name_of(id.first);
    return strategy_of(id.first) == Strategy::one_for_one ? fmt::format("{} {}", role, id.second)
                                                          : std::string(role);
  }

  void add_node(const LocalNode& node) {
    const auto send = sender_to(handle());
    const auto first_gpu = gpus_;
    NodeSession life{
        .uses_gpus = settings().resources.gpus > 0, .restarts = session().restarts, .first_gpu = gpus_};
    life.on_restart = [this, send, first_gpu, number = nodes_.size()](Role role, auto index,
                                                                      const auto& failure) {
      const ChildId id{role, role == Role::worker ? number : first_gpu + index};
      send(Continuation{[this, id, failure] { journal_restart(id, failure); }});
    };
    // Through the context, so that whoever keeps the world alive for this session does so for its nodes.
    life.on_end = [this, send, kept = context()](const NodeEnd& end) {
      send(Continuation{[this, end] { on_node_end(end); }});
    };
    if (life.uses_gpus) gpus_ += node.devices.inventory().gpus.size();
    nodes_.push_back(
        {spawn_node(self()->system(), {world().clock, world().executor, world().link, node}, std::move(life)),
         first_gpu});
    ++nodes_running_;
  }

  void on_node_end(const NodeEnd& end) {
    --nodes_running_;
    if (end_) return finish_if_alone();
    stop({.problem = end.problem});
  }

  void crash_on_node(Crash crash) {
    if (crash.role == Role::worker) {
      if (crash.index < nodes_.size()) tell(nodes_[crash.index].supervisor, Crash{Role::worker, 0});
      return;
    }
    const auto after = std::ranges::upper_bound(nodes_, crash.index, {}, &OwnNode::first_gpu);
    if (after == nodes_.begin()) return;
    tell(std::prev(after)->supervisor, Crash{Role::gpu, crash.index - std::prev(after)->first_gpu});
  }

  void relay(const Order& order) {
    if (elders_.experiment)
      std::visit([this](const auto& message) { tell(elders_.experiment, message); }, order);
  }

  void on_down(const caf::down_msg& down) {
    const auto id = ids_.at(down.source.id());
    ids_.erase(down.source.id());
    auto& child = children_.at(id);
    child.actor = nullptr;
    const bool dismissed = std::exchange(child.dismissed, false);
    if (dismissed) --dismissed_count_;

    const auto failure = failure_of(down);
    const bool again = std::exchange(child.wanted_again, false);
    if (child.unwanted || (!failure && !again)) {
      children_.erase(id);
    } else if (failure && !dismissed) {
      plan_restart(id, child, *failure);
    }
    if (end_) {
      finish_if_alone();
    } else if (failure || dismissed || again) {
      start_children();
    }
  }

  void plan_restart(const ChildId& id, Child& child, const std::string& failure) {
    const auto delay = child.history.on_failure(session().restarts, now());
    if (!delay)
      return stop({.problem = fmt::format("the {} actor keeps failing: {}", describe(id), failure)});
    child.start_at = now() + *delay;
    child.failure = failure;
    const auto failed = id.first;
    // Trials are the experiment's: a new one asks for those that it needs.
    dismiss([&](Role role) { return takes_down(failed, role); },
            [&](Role role) { return role == Role::trial && failed <= Role::experiment; });
  }

  template <class Affected, class Unwanted>
  void dismiss(Affected affected, Unwanted unwanted) {
    for (auto& [id, child] : children_) {
      if (!affected(id.first)) continue;
      child.unwanted = child.unwanted || unwanted(id.first);
      if (!child.actor || std::exchange(child.dismissed, true)) continue;
      ++dismissed_count_;
      self()->send_exit(child.actor, caf::exit_reason::kill);
    }
    std::erase_if(children_, [](const auto& entry) { return entry.second.unwanted && !entry.second.actor; });
  }

  [[nodiscard]] bool may_start(Role role) const {
    const auto is_up = [&](Role elder) { return elder >= role || children_.at({elder, 0}).actor; };
    return dismissed_count_ == 0 && is_up(Role::journal) && is_up(Role::experiment) && is_up(Role::placement);
  }

  void start_children() {
    if (end_) return;
    for (auto& [id, child] : children_) {
      if (child.actor || !may_start(id.first)) continue;
      if (now() < child.start_at) {
        wake_at(child.start_at);
      } else {
        spawn_child(id, child);
      }
    }
  }

  void spawn_child(const ChildId& id, Child& child) {
    child.actor = spawn_role(id);
    ids_.emplace(child.actor.id(), id);
    self()->monitor(child.actor);
    if (id.first == Role::experiment) {
      for (const auto& order : orders_) relay(order);
      for (const auto& [number, given] : unanswered_) relay(given.order);
    }
    if (!child.failure.empty()) journal_restart(id, std::exchange(child.failure, {}));
  }

  void journal_restart(const ChildId& id, const std::string& failure) {
    if (!end_)
      ask(elders_.journal, Append{{stamped(ActorRestarted{describe(id), failure})}}, [](const Committed&) {});
  }

  caf::actor spawn_role(const ChildId& id) {
    auto& system = self()->system();
    const auto untyped = [](const auto& typed) { return caf::actor_cast<caf::actor>(typed); };
    switch (id.first) {
      case Role::journal:
        return untyped(elders_.journal = spawn_journal(system, context(), elders_, journal_memory_));
      case Role::experiment:
        return untyped(elders_.experiment = spawn_experiment(system, context(), elders_));
      case Role::placement:
        return untyped(elders_.placement = spawn_placement(system, context(), elders_));
      default:
        return untyped(spawn_trial(system, context(), elders_, id.second));
    }
  }

  void stop(SessionEnd end) {
    if (end_) return;
    end_ = std::move(end);
    const auto all = [](Role) { return true; };
    dismiss(all, all);
    for (const auto& node : nodes_) self()->send_exit(node.supervisor, caf::exit_reason::user_shutdown);
    finish_if_alone();
  }

  void finish_if_alone() {
    if (!children_.empty() || nodes_running_ > 0 || !std::exchange(elders_, {}).supervisor) return;
    if (session().on_end) session().on_end(end_.value());
    self()->quit();
  }

  Elders elders_;
  std::map<ChildId, Child> children_;  // In the order they start.
  std::map<caf::actor_id, ChildId> ids_;
  std::size_t dismissed_count_ = 0;
  std::shared_ptr<JournalMemory> journal_memory_ = std::make_shared<JournalMemory>();
  std::vector<OwnNode> nodes_;
  std::size_t nodes_running_ = 0;
  std::uint64_t gpus_ = 0;
  std::vector<Order> orders_;
  std::uint64_t added_trials_ = 0;
  std::map<std::uint64_t, GiveOrder> unanswered_;
  std::uint64_t user_orders_ = 0;
  std::optional<SessionEnd> end_;
};

}  // namespace

SupervisorHandle spawn_supervisor(caf::actor_system& system, SharedContext context) {
  return SupervisorActor::spawn(system, std::move(context));
}

}  // namespace perdure

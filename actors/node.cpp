#include <map>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace perdure {
namespace {

/// Supervises one node's worker and GPUs, one for one. When the head disowns the node, it starts them all
/// afresh as the next incarnation.
class NodeActor : public Actor<NodeActor, NodeHandle, NodeContext> {
 public:
  explicit NodeActor(Setup setup) : Actor(std::move(setup)) {}

  void start() {
    self()->set_down_handler([this](caf::down_msg& down) { on_down(down); });
    // Nothing would be left to end the children.
    self()->set_exit_handler([this](caf::exit_msg&) { stop({}); });
    begin_incarnation(0);
  }

  using Actor::on;
  void on(DrainNode drain) {
    draining_ = true;
    if (const auto worker = find_worker()) tell(worker, drain);
  }

  void on(Crash crash) {
    const auto child = children_.find({crash.role, crash.index});
    if (child != children_.end() && child->second.actor)
      self()->send_exit(child->second.actor, caf::exit_reason::kill);
  }

  void on_alarm() { start_children(); }

 private:
  using ChildId = std::pair<Role, std::uint64_t>;

  struct Child {
    caf::actor actor;  // Null while it is down.
    Time start_at;
    RestartHistory history;
    std::string failure;  // Until it is told of.
  };

  void begin_incarnation(std::uint64_t above) {
    const auto info = world().node.devices.inventory();
    memory_ = std::make_shared<NodeMemory>();
    if (const auto& terms = session().agent) {
      // By the clock, so that an agent that is started again is as a rule the newer at once.
      memory_->incarnation =
          std::max(above + 1, static_cast<std::uint64_t>(now().time_since_epoch().count()));
      memory_->head.emplace(terms->cluster, terms->shutdown_grace);
    }
    children_[{Role::worker, 0}];
    gpus_.clear();
    for (const auto& gpu : session().uses_gpus ? info.gpus : std::vector<GpuInfo>()) {
      children_[{Role::gpu, gpus_.size()}];
      gpus_.push_back({session().first_gpu + gpus_.size(), info.name, memory_->incarnation,
                       std::make_shared<GpuAccount>(gpu)});
    }
    start_children();
  }

  void start_children() {
    if (winding_up_) return;
    for (auto& [id, child] : children_) {
      if (child.actor) continue;
      if (now() < child.start_at) {
        wake_at(child.start_at);
      } else {
        spawn_child(id, child);
      }
    }
  }

  void spawn_child(const ChildId& id, Child& child) {
    auto& system = self()->system();
    const auto [role, index] = id;
    child.actor = role == Role::worker
                      ? caf::actor_cast<caf::actor>(spawn_worker(system, context(), memory_))
                      : caf::actor_cast<caf::actor>(spawn_gpu(system, context(), gpus_.at(index)));
    self()->monitor(child.actor);
    for (std::size_t gpu = 0; gpu < gpus_.size(); ++gpu) {
      if (role == Role::worker || gpu == index) introduce(gpu);
    }
    if (role == Role::worker && draining_) tell(find_worker(), DrainNode{});
    const auto failure = std::exchange(child.failure, {});
    if (!failure.empty() && session().on_restart) session().on_restart(role, index, failure);
  }

  [[nodiscard]] WorkerHandle find_worker() const {
    const auto child = children_.find({Role::worker, 0});
    return child == children_.end() ? WorkerHandle() : caf::actor_cast<WorkerHandle>(child->second.actor);
  }

  void introduce(std::size_t gpu) {
    const auto worker = find_worker();
    const auto& actor = children_.at({Role::gpu, gpu}).actor;
    if (worker && actor)
      tell(worker, GpuAttends{gpus_[gpu].account->gpu().uuid, caf::actor_cast<GpuHandle>(actor)});
  }

  void on_down(const caf::down_msg& down) {
    auto& [id, child] =
        *std::ranges::find_if(children_, [&](const auto& each) { return each.second.actor == down.source; });
    child.actor = nullptr;
    if (winding_up_) return wind_up();
    const auto failure = failure_of(down);
    if (!failure) {
      // Only the worker finishes, and it has left word of why.
      if (memory_->end) end_ = NodeEnd{*memory_->end};
      return wind_up();
    }
    const auto delay = child.history.on_failure(session().restarts, now());
    if (!delay) {
      return stop({NodeEnd::Reason::failed,
                   fmt::format("the {} actor keeps failing: {}", name_of(id.first), *failure)});
    }
    child.start_at = now() + *delay;
    child.failure = *failure;
    start_children();
  }

  void stop(NodeEnd end) {
    if (!end_) end_ = std::move(end);
    wind_up();
  }

  /// Ends the incarnation, once every child is seen to be down.
  void wind_up() {
    std::erase_if(children_, [](const auto& entry) { return !entry.second.actor; });
    if (!std::exchange(winding_up_, true)) {
      for (const auto& [id, child] : children_) self()->send_exit(child.actor, caf::exit_reason::kill);
    }
    if (!children_.empty()) return;
    if (!end_ && !draining_) {
      winding_up_ = false;
      return begin_incarnation(std::max(memory_->incarnation, memory_->disowned_up_to.value()));
    }
    auto end = end_.value_or(NodeEnd{NodeEnd::Reason::drained});
    for (const auto& [key, process] : memory_->processes) {
      if (process.exit) continue;
      world().node.launcher.terminate(key, Duration::zero());
      ++end.killed;
    }
    if (session().on_end) session().on_end(end);
    self()->quit();
  }

  std::map<ChildId, Child> children_;
  std::shared_ptr<NodeMemory> memory_;
  std::vector<GpuPlace> gpus_;
  bool draining_ = false;
  bool winding_up_ = false;
  std::optional<NodeEnd> end_;
};

}  // namespace

NodeHandle spawn_node(caf::actor_system& system, NodeWorld world, NodeSession session) {
  return NodeActor::spawn(system,
                          std::make_shared<NodeContext>(NodeContext{std::move(world), std::move(session)}));
}

}  // namespace perdure

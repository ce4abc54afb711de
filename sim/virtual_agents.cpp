#include "sim/virtual_agents.hpp"

namespace perdure::sim {

/// One agent's end of the network.
class VirtualAgents::Link final : public NodeLink {
 public:
  Link(VirtualAgents& agents, std::size_t node, const VirtualTime& time)
      : agents_(agents), node_(node), time_(time) {}

  void attach_head(std::function<void(ToHead)>) override {
    throw std::logic_error("an agent has no head in it");
  }
  void send(const std::string&, ToNode) override { throw std::logic_error("an agent gives no orders"); }
  void attach_node(const std::string&, std::function<void(ToNode)> receive) override {
    receive_ = std::move(receive);
  }

  void send(ToHead message) override {
    if (!time_.stopped() && agents_.reaches_head(node_)) agents_.head_->send(std::move(message));
  }

  void deliver(ToNode message) const {
    if (receive_) receive_(std::move(message));
  }

 private:
  VirtualAgents& agents_;
  std::size_t node_;
  const VirtualTime& time_;
  std::function<void(ToNode)> receive_;
};

/// One agent's process. Its actors keep it, as they do an `Incarnation`.
struct VirtualAgents::Life {
  Life(VirtualAgents& agents, std::size_t node)
      : time(agents.rig_.simulation, RandomStream(agents.random_.next(), node, "time")),
        executor(time, agents.cluster_.disk_time, {}),
        link(agents, node, time) {}

  VirtualTime time;
  VirtualExecutor executor;
  Link link;
  std::unique_ptr<VirtualNode> hardware;
  std::optional<FaultInjector> injector;
  std::optional<NodeTree> tree;
};

VirtualAgents::VirtualAgents(Rig rig, const SimulatedCluster& cluster, RandomStream random)
    : rig_(std::move(rig)),
      cluster_(cluster),
      first_(cluster.nodes - cluster.agents),
      time_(rig_.simulation, random),
      random_(random),
      slots_(cluster.agents) {}

VirtualAgents::~VirtualAgents() {
  rig_.died = [](std::size_t) {};
  dismiss();
}

void VirtualAgents::connect(NodeLink& head, const Settings& settings) {
  // An agent starts afresh under other terms.
  if (settings.resources != settings_.resources) dismiss();
  head_ = &head;
  settings_ = settings;
  for (auto node = first_; node < cluster_.nodes; ++node) {
    head.attach_node(node_name(node), [this, node](ToNode message) {
      if (slot(node).life && reaches_head(node)) slot(node).life->link.deliver(std::move(message));
    });
    boot(node);
  }
}

void VirtualAgents::dismiss() {
  disconnect();
  for (auto node = first_; node < cluster_.nodes; ++node) bury(node);
}

void VirtualAgents::strike(std::size_t node, Fault fault, std::optional<TrialId> trial) {
  const auto life = slot(node).life;
  if (!life) return;
  if (!is_of_a_node(fault)) return life->injector->inject(fault, trial);
  rig_.struck(fault, {});
  slot(node).boots_unfit = fault == Fault::node_unfit;
  if (fault == Fault::node_crash || fault == Fault::node_unfit) return bury(node);
  if (fault == Fault::node_drain) return life->tree->drain();
  slot(node).cut_off_until = time_.now() + draw_outage();
}

void VirtualAgents::crash_actor(std::size_t node, Role role) {
  const auto gpus = std::max<std::size_t>(cluster_.gpus.size(), 1);
  if (const auto& life = slot(node).life)
    life->tree->crash(role, role == Role::gpu ? random_.up_to(gpus - 1) : 0);
}

void VirtualAgents::reboot_later(std::size_t node) {
  time_.after(std::chrono::minutes(1), [this, node] { bury(node); });
}

VirtualNode* VirtualAgents::hardware(std::size_t node) const {
  const auto& life = slots_.at(node - first_).life;
  return life ? life->hardware.get() : nullptr;
}

bool VirtualAgents::reaches_head(std::size_t node) {
  return head_ != nullptr && time_.now() >= slot(node).cut_off_until;
}

/// On either side of the head's patience, and close to it.
Duration VirtualAgents::draw_outage() {
  constexpr std::array shares{0.1, 0.5, 1.0, 2.0, 5.0};
  const double share = shares.at(random_.up_to(shares.size() - 1)) * (0.8 + 0.4 * random_.unit());
  return std::chrono::duration_cast<Duration>(settings_.cluster.node_timeout * share);
}

Exit VirtualAgents::draw_doom() {
  if (cluster_.transfer_time && random_.unit() < 0.5)
    return {.code = 1, .disk_full = true, .detail = "No space left on device"};
  return {.kind = ExitKind::not_started, .detail = "the program is not installed"};
}

void VirtualAgents::boot(std::size_t node) {
  if (slot(node).life || head_ == nullptr) return;
  const auto life = slot(node).life = std::make_shared<Life>(*this, node);
  Ferry carry;
  if (cluster_.transfer_time)
    carry = [this, node](std::function<void()> done) { ferry(node, std::move(done)); };
  std::optional<Exit> doom;
  if (std::exchange(slot(node).boots_unfit, false)) {
    doom = draw_doom();
    // Somebody mends it, before or after the head would try it again.
    life->time.after(10 * draw_outage(), [this, node] { bury(node); });
  }
  life->hardware = rig_.equip(node, life->time, std::move(carry), std::move(doom));

  const LocalNode bare{life->hardware->launcher, life->hardware->devices, RunLayout("/run"), "/",
                       cluster_.gpu_look_interval};
  FaultEffects effects{};
  effects.struck = rig_.struck;
  life->injector.emplace(
      FaultPlan{.seed = random_.next()},
      World{life->time, life->executor, rig_.journal, rig_.checkpoints, life->link, {bare}}, effects);

  NodeSession session{.uses_gpus = settings_.resources.gpus > 0,
                      .agent = AgentTerms{settings_.cluster, settings_.failure.shutdown_grace}};
  session.on_restart = [this, &time = life->time](Role role, std::uint64_t, const std::string& failure) {
    if (!time.stopped()) rig_.restarted(std::string(name_of(role)), failure);
  };
  session.on_end = [this, node, life, &trees = rig_.live_trees](const NodeEnd&) {
    --trees;
    if (!life->time.stopped()) bury(node);
  };
  ++rig_.live_trees;
  life->tree.emplace(rig_.simulation.system(),
                     NodeWorld{life->time, life->executor, life->link, life->injector->world().nodes.front()},
                     std::move(session));
}

void VirtualAgents::bury(std::size_t node) {
  const auto life = std::exchange(slot(node).life, nullptr);
  if (!life) return;
  life->time.stop();
  life->hardware->devices.withdraw();
  life->tree.reset();
  rig_.died(node);
  if (head_ != nullptr) time_.after(draw_outage(), [this, node] { boot(node); });
}

void VirtualAgents::ferry(std::size_t node, std::function<void()> done) {
  // On the agent's own clock, so that it ends with the agent.
  auto& time = slot(node).life->time;
  time.after_about(cluster_.transfer_time.value(), [this, node, &time, done = std::move(done)] {
    if (reaches_head(node)) return done();
    time.after(resend_interval, [this, node, done] { ferry(node, done); });
  });
}

}  // namespace perdure::sim

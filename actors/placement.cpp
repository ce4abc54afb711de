#include <map>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"
#include "messages/overloaded.hpp"
#include "policy/exits.hpp"
#include "policy/heartbeat.hpp"
#include "policy/lease_queue.hpp"
#include "policy/probation.hpp"
#include "policy/roster.hpp"

namespace perdure {
namespace {

/// Keeps track of the nodes, leases their resources to trials, and passes on what nodes say about each.
///
/// A change to a node need not commit before it is acted on: whatever a trial journals because of it queues
/// behind it, and an agent that is disowned too early only joins afresh.
class PlacementActor : public Actor<PlacementActor, PlacementHandle> {
 public:
  PlacementActor(Setup setup, Elders elders) : Actor(std::move(setup)), elders_(std::move(elders)) {}

  void start() {
    ask(elders_.journal, LoadLeases{}, [this](HeldLeases& held) {
      for (auto& lease : held.leases) leases_.hold(std::move(lease));
      for (const auto& measured : held.measured) queue_.learn(measured);
      for (const auto& gpu : held.gpus) journalled_[{gpu.node, gpu.uuid}] = gpu;
      for (const auto& node : held.nodes) roster_.restore(node);
      for (const auto& [trial, actor] : trials_) tell_of_nodes(trial);
      loaded_ = true;
      // No node is known before this, so nothing has been leased over these.
      world().link.attach_head(sender_to(handle()));
      for (const auto& node : held.nodes) {
        if (is_attached(node.state)) world().link.send(node.name, ToNode{Probe{}});
      }
      on_alarm();
    });
  }

  using Actor::on;
  void on(Attend attend) {
    trials_.insert_or_assign(attend.trial, sender<TrialHandle>());
    queue_.remove(attend.trial);
    tell_of_nodes(attend.trial);
  }

  void on(WantLease want) {
    // The trial's earlier actor may have crashed holding one.
    leases_.release(want.trial);
    if (!session().accepts_agents) want.homes.clear();
    want.avoid = probation_.nodes_to_avoid(want.trial);
    queue_.add(std::move(want), now());
    grant();
  }

  void on(Release release) {
    leases_.release(release.trial);
    queue_.remove(release.trial);
    if (release.leaving) {
      trials_.erase(release.trial);
      probation_.forget_trial(release.trial);
    }
    grant();
  }

  void on(const Measured& measured) {
    queue_.learn(measured);
    grant();
  }

  void on(ToHead message) {
    const auto node = message.node;
    if (const auto* beat = std::get_if<Heartbeat>(&message.body)) return hear(message.incarnation, *beat);
    if (message.incarnation != 0 && !roster_.counts_on(node, message.incarnation)) return;
    if (const auto* exited = std::get_if<Exited>(&message.body)) {
      for (const auto& status : exited->gpus) note(node, status);
    }
    if (session().accepts_agents) judge_node(message);
    std::visit(Overloaded{[](const Heartbeat&) {}, [&](const NodeInfo& info) { add_node(info, 0); },
                          [&](const GpuStatus& status) {
                            note(node, status);
                            if (status.wish != wish_for(status.uuid)) send_wish(node, status.uuid);
                          },
                          [&](const auto& news) { route(news.key, message); }},
               message.body);
  }

  void on_alarm() {
    own_nodes_known_ = true;
    for (const auto& node : world().nodes) {
      const auto name = node.devices.inventory().name;
      if (leases_.knows_node(name)) continue;
      own_nodes_known_ = false;
      world().link.send(name, ToNode{Probe{}});
      wake_at(now() + resend_interval);
    }
    if (session().accepts_agents) watch_agents();
    grant();
  }

 private:
  // Nodes.

  void hear(std::uint64_t incarnation, const Heartbeat& beat) {
    const auto& name = beat.node.name;
    const auto changes = roster_.hear(incarnation, beat, settings().resources, now());
    follow(changes);
    const auto node = roster_.record_of(name, incarnation);
    if (!leases_.knows_node(name) && node.state == NodeState::present && !node.set_aside) {
      probation_.forget_node(name);
      add_node(beat.node, incarnation);
    } else if (!changes.empty()) {
      grant();
    }
    world().link.send(name, roster_.reply_to(name, incarnation, settings()));
  }

  /// By what has become of a process there.
  void judge_node(const ToHead& message) {
    const auto& node = message.node;
    if (const auto* request = std::get_if<Request>(&message.body)) return note_life(node, request->key.trial);
    const auto* exited = std::get_if<Exited>(&message.body);
    if (exited == nullptr || !leases_.holds(exited->key.trial)) return;
    if (is_clean_exit(exited->exit)) return note_life(node, exited->key.trial);
    const auto* record = roster_.find(node);
    if (has_filled_its_own_disk(exited->exit, record != nullptr && record->own_disk))
      return follow(roster_.set_aside(node, "its disk is full", now()));
    probation_.hear_exit(node, *exited);
  }

  void note_life(const std::string& node, TrialId trial) {
    const auto findings = probation_.hear_life(node, trial);
    if (findings.proves_its_node) queue_.stop_avoiding(node);
    for (const auto& unfit : findings.unfit_nodes)
      follow(roster_.set_aside(unfit, "trials that run elsewhere fail to start there", now()));
    if (findings.proves_its_node || !findings.unfit_nodes.empty()) grant();
  }

  void watch_agents() {
    if (now() >= next_count_) {
      next_count_ = now() + heartbeat_interval(settings().cluster);
      follow(roster_.count_silence(settings().cluster, now()));
      queue_.unpin_homeless(leases_, settings().cluster.pinned_timeout, now());
    }
    wake_at(next_count_);
  }

  void follow(const Roster::NodeChanges& changes) {
    for (const auto& node : changes) {
      journal(NodeChanged{node});
      if (node.state == NodeState::present && !node.set_aside) continue;
      leases_.withdraw_node(node.name);
      if (node.state == NodeState::left) {
        world().link.send(node.name, roster_.reply_to(node.name, node.incarnation, settings()));
        continue;
      }
      for (const auto& [trial, ranks] : leases_.leases()) {
        if (std::ranges::count(ranks, node.name, &RankLease::node) > 0) tell_of_nodes(trial);
      }
    }
  }

  void tell_of_nodes(TrialId trial) {
    const auto actor = trials_.find(trial);
    if (actor == trials_.end() || !leases_.holds(trial)) return;
    for (const auto& rank : leases_.leases().at(trial)) {
      if (rank.incarnation == 0) continue;
      auto node = roster_.record_of(rank.node, rank.incarnation);
      if (node.state != NodeState::present) tell(actor->second, NodeNotice{std::move(node)});
    }
  }

  void add_node(NodeInfo node, std::uint64_t incarnation) {
    if (leases_.knows_node(node.name)) return;
    if (settings().resources.gpus == 0) node.gpus.clear();
    leases_.add_node(node, incarnation);
    for (const auto& gpu : node.gpus) {
      nodes_by_gpu_[gpu.uuid] = node.name;
      // The answer is a status, sooner than the next would come.
      send_wish(node.name, gpu.uuid);
    }
    grant();
  }

  void note(const std::string& node, const GpuStatus& status) {
    if (!leases_.knows_node(node) || !leases_.update(node, status)) return;
    if (session().on_gpu_status) session().on_gpu_status(node, status);
    const auto condition = leases_.nodes().at(node).gpus.at(status.uuid).condition(node);
    auto& known = journalled_[{node, status.uuid}];
    if (is_worth_telling(condition, known)) journal(GpuChanged{known = condition});
    grant();
  }

  void route(AttemptKey key, ToHead& message) {
    if (const auto trial = trials_.find(key.trial); trial != trials_.end()) {
      tell(trial->second, std::move(message));
    } else if (!leases_.holds(key.trial)) {
      // A lease ends only after its attempt's end has committed.
      world().link.send(message.node, ToNode{Forget{key}});
    }
  }

  // Leases.

  void grant() {
    if (!loaded_) return;
    follow(roster_.see_off_drained([this](const auto& node) { return leases_.has_leases_on(node); }, now()));
    auto round = queue_.serve(leases_, now());
    for (auto& lease : round.grants) {
      if (session().accepts_agents)
        probation_.mark(lease.trial, lease.ranks, leases_.extent(settings().resources).nodes);
      tell(trials_.at(lease.trial), Lease{std::move(lease.ranks)});
    }
    change_wishes(std::move(round.wishes));

    if (!round.grants.empty()) told_of_blockage_ = false;
    if (auto reason = told_of_blockage_ ? std::nullopt : find_blockage()) {
      told_of_blockage_ = true;
      journal(PlacementBlocked{std::move(*reason)});
    }
    auto capacity = queue_.capacity(leases_, settings().resources);
    // Another node may yet come.
    if (session().accepts_agents) capacity.orphans = 0;
    capacity.stranded = has_no_room() && !session().accepts_agents;
    if (std::exchange(capacity_, capacity) != capacity) tell(elders_.experiment, capacity);
  }

  [[nodiscard]] bool has_no_room() const {
    return own_nodes_known_ && leases_.extent(settings().resources).trials == 0;
  }

  [[nodiscard]] std::optional<std::string> find_blockage() const {
    if (leases_.extent(settings().resources).trials > 0) return queue_.find_blockage(leases_);
    if (!has_no_room() || !session().accepts_agents || leases_.held() > 0) return std::nullopt;
    const auto ranks = settings().resources.num_workers;
    return ranks == 1 ? "waiting for an agent with room for one"
                      : fmt::format("waiting for agents with room for {} ranks", ranks);
  }

  void change_wishes(std::map<std::string, Wish> wishes) {
    auto either = std::exchange(wishes_, std::move(wishes));
    const auto before = either;
    either.insert(wishes_.begin(), wishes_.end());
    for (const auto& [uuid, wish] : either) {
      if (!before.contains(uuid) || wish != wish_for(uuid)) send_wish(nodes_by_gpu_.at(uuid), uuid);
    }
  }

  [[nodiscard]] std::optional<Wish> wish_for(const std::string& uuid) const {
    const auto found = wishes_.find(uuid);
    return found == wishes_.end() ? std::nullopt : std::optional(found->second);
  }

  void send_wish(const std::string& node, const std::string& uuid) {
    world().link.send(node, ToNode{SetWish{uuid, wish_for(uuid)}});
  }

  template <class Body>
  void journal(Body body) {
    ask(elders_.journal, Append{{stamped(std::move(body))}}, [](const Committed&) {});
  }

  Elders elders_;
  Roster roster_;
  Probation probation_;
  LeaseTable leases_;
  LeaseQueue queue_;
  std::map<TrialId, TrialHandle> trials_;
  std::map<std::string, std::string> nodes_by_gpu_;
  std::map<std::string, Wish> wishes_;
  std::map<std::pair<std::string, std::string>, GpuCondition> journalled_;  // By node and device.
  Capacity capacity_;                                                       // As last told.
  Time next_count_;
  bool loaded_ = false;
  bool own_nodes_known_ = false;
  bool told_of_blockage_ = false;
};

}  // namespace

PlacementHandle spawn_placement(caf::actor_system& system, SharedContext context, const Elders& elders) {
  return PlacementActor::spawn(system, std::move(context), elders);
}

}  // namespace perdure

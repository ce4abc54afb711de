#include "policy/roster.hpp"

#include <fmt/format.h>

#include "messages/json.hpp"
#include "policy/heartbeat.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

/// Ten minutes, by default.
constexpr int timeouts_set_aside = 20;

constexpr const char* agent_started_again = "its agent was started again";

NodeRecord newcomer(const NodeInfo& node, std::uint64_t incarnation) {
  return {.name = node.name,
          .incarnation = incarnation,
          .milli_cpus = node.milli_cpus,
          .memory = node.memory,
          .gpus = static_cast<std::uint32_t>(node.gpus.size()),
          .own_disk = node.own_disk,
          .address = node.address};
}

std::string why_unfit(const NodeInfo& node, Resources each_rank) {
  each_rank.num_workers = 1;
  if (each_rank.milli_cpus <= node.milli_cpus) return find_unmet_request(each_rank, node).value_or("");
  return fmt::format("each trial asks for {:g} CPUs, but it has {:g}.", each_rank.milli_cpus / 1000.0,
                     node.milli_cpus / 1000.0);
}

}  // namespace

void Roster::restore(const NodeRecord& node) {
  members_[node.name] = {node};
  if (node.state == NodeState::draining) draining_.insert(node.name);
}

Roster::NodeChanges Roster::hear(std::uint64_t incarnation, const Heartbeat& beat, const Resources& wanted,
                                 Time now) {
  NodeChanges changes;
  const auto [place, is_new] = members_.try_emplace(beat.node.name);
  auto& member = place->second;
  if (is_new || incarnation > member.record.incarnation) {
    if (!is_new && is_attached(member.record.state))
      changes.push_back(change(member, NodeState::lost, now, agent_started_again));
    member.record = newcomer(beat.node, incarnation);
    changes.push_back(change(member, NodeState::present, now, why_unfit(beat.node, wanted)));
  }
  if (incarnation != member.record.incarnation) return changes;
  member.silence = {};
  if (beat.draining && member.record.state == NodeState::present)
    changes.push_back(change(member, NodeState::draining, now));
  return changes;
}

Roster::NodeChanges Roster::count_silence(const ClusterSettings& cluster, Time now) {
  NodeChanges changes;
  for (auto& [name, member] : members_) {
    if (!is_attached(member.record.state)) continue;
    if (member.record.set_aside && (now - member.record.since) / timeouts_set_aside >= cluster.node_timeout)
      changes.push_back(change(member, NodeState::present, now));
    if (std::exchange(member.silence, member.silence + heartbeat_interval(cluster)) < cluster.node_timeout)
      continue;
    changes.push_back(
        change(member, NodeState::lost, now,
               fmt::format("nothing was heard from it for {:g} s", seconds_of(cluster.node_timeout))));
  }
  return changes;
}

Roster::NodeChanges Roster::set_aside(const std::string& name, std::string why, Time now) {
  const auto* node = find(name);
  if (node == nullptr || node->state != NodeState::present || node->set_aside) return {};
  auto& member = members_.at(name);
  change(member, NodeState::present, now, std::move(why));
  member.record.set_aside = true;
  return {member.record};
}

Roster::NodeChanges Roster::see_off_drained(const std::function<bool(const std::string&)>& has_leases,
                                            Time now) {
  NodeChanges changes;
  for (auto next = draining_.begin(); next != draining_.end();) {
    auto& member = members_.at(*next++);
    if (!has_leases(member.record.name)) changes.push_back(change(member, NodeState::left, now));
  }
  return changes;
}

const NodeRecord* Roster::find(const std::string& name) const {
  const auto member = members_.find(name);
  return member == members_.end() ? nullptr : &member->second.record;
}

NodeRecord Roster::record_of(const std::string& name, std::uint64_t incarnation) const {
  if (const auto* node = find(name); node != nullptr && node->incarnation == incarnation) return *node;
  return {.name = name, .incarnation = incarnation, .state = NodeState::lost, .detail = agent_started_again};
}

bool Roster::counts_on(const std::string& name, std::uint64_t incarnation) const {
  const auto* node = find(name);
  return node != nullptr && node->incarnation == incarnation && is_attached(node->state);
}

ToNode Roster::reply_to(const std::string& name, std::uint64_t incarnation, const Settings& settings) const {
  if (counts_on(name, incarnation))
    return {Acknowledge{settings.cluster.node_timeout, settings.cluster.head_timeout,
                        settings.failure.shutdown_grace}};
  return {Disown{incarnation, members_.at(name).record.incarnation}};
}

NodeRecord Roster::change(Member& member, NodeState state, Time now, std::string detail) {
  auto& record = member.record;
  record.state = state;
  record.since = now;
  record.set_aside = false;
  record.detail = std::move(detail);
  if (state == NodeState::draining) {
    draining_.insert(record.name);
  } else {
    draining_.erase(record.name);
  }
  return record;
}

}  // namespace perdure

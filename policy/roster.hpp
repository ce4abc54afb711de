#pragma once

#include <functional>
#include <map>
#include <perdure/run_state.hpp>
#include <set>
#include <string>
#include <vector>

namespace perdure {

/// The head's side of its agents' membership. Each call returns the records that it has changed, in order.
///
/// An incarnation goes from present, perhaps by way of draining, to lost or left, and never back. So whatever
/// a node runs when it is given up is stale, and it need not be asked what that is.
class Roster {
 public:
  using NodeChanges = std::vector<NodeRecord>;

  void restore(const NodeRecord& node);

  NodeChanges hear(std::uint64_t incarnation, const Heartbeat& beat, const Resources& wanted, Time now);

  /// To be called once in each heartbeat interval.
  NodeChanges count_silence(const ClusterSettings& cluster, Time now);

  /// Keeps trials off a node that is present, until `count_silence` finds that it is due another chance.
  NodeChanges set_aside(const std::string& name, std::string why, Time now);

  NodeChanges see_off_drained(const std::function<bool(const std::string&)>& has_leases, Time now);

  /// The latest. Null for a node that no agent has brought.
  [[nodiscard]] const NodeRecord* find(const std::string& name) const;
  /// A lost one if another incarnation has taken its place.
  [[nodiscard]] NodeRecord record_of(const std::string& name, std::uint64_t incarnation) const;
  [[nodiscard]] bool counts_on(const std::string& name, std::uint64_t incarnation) const;
  [[nodiscard]] ToNode reply_to(const std::string& name, std::uint64_t incarnation,
                                const Settings& settings) const;

 private:
  struct Member {
    NodeRecord record;
    Duration silence{};
  };

  NodeRecord change(Member& member, NodeState state, Time now, std::string detail = {});

  std::map<std::string, Member> members_;
  std::set<std::string> draining_;
};

}  // namespace perdure

#pragma once

#include <atomic>
#include <optional>

#include "cli/agent/agent_node.hpp"
#include "cli/agent/inbox.hpp"
#include "cli/agent/join_source.hpp"
#include "cluster/net/link_terms.hpp"

namespace perdure {

struct MembershipOptions {
  const AgentOptions& flags;
  JoinSource join_source;
  std::string run_id;
  Duration head_timeout;
  Greeting greeting;
  std::filesystem::path work_directory;
  std::uint64_t run_tag = 0;
  /// Called from any thread, and must not block.
  std::function<void(const std::string&)> say;
};

struct Departure {
  int exit_status = 0;
  /// One or more sentences.
  std::string words{};
  bool run_is_over = false;
};

/// An agent's time in a run: it keeps a node going on the head's latest terms, until there is reason to
/// leave.
class Membership {
 public:
  explicit Membership(MembershipOptions options);

  /// Returns once no process is left.
  Departure serve();

  /// Drains, or with `at_once` stops. Any thread may call it.
  void interrupt(bool at_once);

 private:
  struct Invitation {
    Welcome welcome;
    std::string own_host;
  };

  void on_welcome(Invitation invitation);
  void on_disconnection(const cluster::Disconnection& why);
  void on_node_end(const NodeEnd& end);
  void on_interrupt(bool at_once);
  void take_up_invitation();
  /// Lets the trials checkpoint and move, and then leaves.
  void drain(Departure departure);
  void leave(Departure departure);
  [[nodiscard]] Departure for_want_of_a_head() const;

  MembershipOptions options_;
  Inbox inbox_;

  bool has_joined_ = false;
  /// Nothing while it is connected.
  std::optional<cluster::LinkClock::time_point> absent_since_ = cluster::LinkClock::now();
  std::optional<cluster::Disconnection> last_absence_;
  cluster::LinkClock::time_point same_absence_since_;
  /// The latest, until there is a node that suits it.
  std::optional<Invitation> invitation_;
  bool is_starting_afresh_ = false;
  std::optional<Departure> after_draining_;
  std::optional<Departure> departure_;
  std::atomic<bool> has_node_ = false;

  cluster::Uplink uplink_;
  std::optional<AgentNode> node_;
};

}  // namespace perdure

#pragma once

#include <map>
#include <perdure/simulation.hpp>
#include <set>
#include <string>
#include <vector>

#include "actors/context.hpp"
#include "policy/lockstep.hpp"
#include "sim/decision_audit.hpp"
#include "sim/virtual_checkpoints.hpp"
#include "sim/virtual_devices.hpp"
#include "sim/virtual_journal.hpp"

namespace perdure::sim {

/// Checks Perdure's promises against what really happens in a simulated world.
///
/// It trusts no actor: it reads the journal as it is written, keeps its own account of processes and of what
/// is synced, and compares.
class Invariants {
 public:
  Invariants(const Simulation& simulation, VirtualJournal& journal, VirtualCheckpoints& checkpoints,
             Duration disk_time)
      : simulation_(simulation), journal_(journal), checkpoints_(checkpoints), disk_time_(disk_time) {}

  /// Told of each event in the journal, with the state before it.
  std::function<void(const Event&, const RunState&)> on_journalled;

  /// What the journal holds, synced or not.
  [[nodiscard]] const RunState& journalled() const { return state_; }
  [[nodiscard]] const std::vector<std::string>& violations() const { return violations_; }

  void session_begins(const Session& session, NodeInfo each_node, std::size_t own_nodes);
  void session_ended(const SessionEnd& end);
  /// After the stores have lost it. Returns whether any event was lost.
  bool power_lost();

  void journal_written(bool synced);
  void published(std::span<const Event> events, const RunState& live);
  void checkpoint_removed(const CheckpointId& id, const VirtualCheckpoints::Stored& stored, bool set_aside);

  void process_started(std::size_t node, const ProcessSpec& spec, const VirtualGpus& gpus);
  void process_stepped(const AttemptKey& key, const StepResult& step);
  void process_spoke(const ProcessEvent& event);
  void process_answered(const AttemptKey& key, Instruction instruction);

  void heartbeat_heard(const std::string& node, std::uint64_t incarnation);
  void node_died(std::size_t node);
  void actor_restarted(const std::string& actor, const std::string& reason);

  /// The attempt's other processes that are alive, and their nodes.
  [[nodiscard]] std::vector<std::pair<AttemptKey, std::size_t>> fellows_of(const AttemptKey& key) const;
  [[nodiscard]] std::set<AttemptKey> processes_on(std::size_t node) { return use_[node].processes; }

  [[nodiscard]] const VirtualGpus& gpus_of(const AttemptKey& key) { return attempts_[key].gpus; }

  /// An injected crash or hang counts as the trial's own.
  void process_struck(const AttemptKey& key) { attempts_[key].at_fault = true; }
  /// Nobody can sync until the journal is opened again.
  void journal_disturbed() { sync_is_excused_ = true; }

 private:
  /// What a rank of an attempt really did. Kept until it is dead and its end is journalled.
  struct Attempt {
    std::size_t node = 0;
    std::uint32_t milli_cpus = 0;
    bool launched = false;
    bool alive = false;
    bool exited_cleanly = false;
    bool at_fault = false;
    bool failed_by_itself = false;
    std::optional<Time> silent_since{};  // Nothing while it waits for the runtime.
    Time asked_at{};
    std::vector<Json> requests{};  // Their metrics, by sequence; null for `saved`.
    VirtualGpus gpus{};
    Time started_at{};
    std::uint64_t host_lease = 0;
    std::uint64_t gpu_lease = 0;
    std::uint64_t host_needed = 0;  // The most, whether it got that or not.
    std::uint64_t gpu_needed = 0;
    bool stale = false;  // It is on a node that was given up, and its end has been journalled.
    bool met_a_shortage = false;
    StepPoint point{};
    std::string rendezvous{};
    /// The leader's: what any rank was told at each point, before and after saving there.
    std::map<std::pair<StepPoint, bool>, Instruction> verdicts{};
  };

  /// What the live processes of a node were given.
  struct NodeUse {
    std::set<AttemptKey> processes;
    std::uint64_t milli_cpus = 0;
    std::uint64_t memory = 0;
  };

  template <class... Arguments>
  void require(bool holds, fmt::format_string<Arguments...> broken, Arguments&&... arguments) {
    if (!holds) violations_.push_back(fmt::format(broken, std::forward<Arguments>(arguments)...));
  }

  void check_event(const Event& event);
  void check_request(const AttemptKey& key, std::uint64_t sequence, const Json& metrics);
  void check_start(const AttemptStarted& started, Time time);
  void check_end(const AttemptEnded& ended);
  /// Takes the ranks' accounts, and gives one for them all.
  Attempt close_accounts(const AttemptEnded& ended);
  void note_death(const AttemptKey& key);
  [[nodiscard]] bool is_given_up(const RankLease& lease) const;
  void check_node_change(const NodeRecord& node, Time time);
  void check_gang_start(const ProcessSpec& spec, Attempt& attempt);
  void check_gang_answer(const AttemptKey& key, const Attempt& attempt, Instruction instruction);
  void check_pause(const AttemptEnded& ended);
  void check_clone(TrialId trial, const Clone& clone);
  void check_given_up(const TrialStopped& stopped);
  void check_leases(const ProcessSpec& spec, const Attempt& attempt);
  void check_gpu_lease(const ProcessSpec& spec, const VirtualGpu& gpu);
  /// For an attempt that ran out of memory or could not use its GPU.
  void check_shortage(const AttemptEnded& ended, const Attempt& attempt, bool budget_spent);
  void note_what_must_be_synced(TrialId trial, const Event& event);
  void check_durable(TrialId trial, std::string_view action);
  void check_sync_is_not_overdue();
  void check_drop_for_budget(const CheckpointDropped& drop);
  void check_room_for(const TrialCreated& created);
  void check_disk_budget();
  void check_same(const RunState& other, std::string_view what);
  void check_finished_run();
  [[nodiscard]] RunState replay();

  const Simulation& simulation_;
  VirtualJournal& journal_;
  VirtualCheckpoints& checkpoints_;
  Duration disk_time_;
  std::vector<std::string> violations_;

  RunState state_;
  DecisionAudit audit_;
  std::uint64_t synced_ = 0;  // The last event that would survive power loss.
  std::uint64_t published_ = 0;
  std::map<TrialId, std::uint64_t> last_change_;  // Each trial's last event that has to be synced.
  std::map<TrialId, std::uint64_t> last_order_;   // Until the trial's next event.
  std::map<CheckpointId, std::uint64_t> dropped_at_;
  std::set<CheckpointId> set_aside_;
  bool has_cloned_ = false;  // Until then, only a checkpoint's own trial can need it.
  std::uint64_t last_given_up_ = 0;
  std::optional<Time> unsynced_since_;
  bool sync_is_excused_ = false;
  std::optional<Time> ending_announced_at_;

  NodeInfo each_node_;
  std::map<AttemptKey, Attempt> attempts_;
  std::map<TrialId, std::pair<std::uint32_t, Attempt>> last_accounts_;
  std::size_t own_nodes_ = 0;  // The head's.
  std::map<std::size_t, NodeUse> use_;
  std::size_t processes_ = 0;  // Alive and not stale, as are the leaders.
  std::size_t leaders_ = 0;
  std::map<std::pair<std::string, std::uint64_t>, Time> heard_at_;  // By node and incarnation.
  bool resources_changed_ = false;
  std::optional<Time> power_lost_at_;
};

inline std::string describe(const AttemptKey& key) {
  const auto rank = key.rank == 0 ? "" : fmt::format("rank {} of ", key.rank);
  return fmt::format("{}attempt {} of trial {}", rank, key.attempt, key.trial);
}

}  // namespace perdure::sim

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <perdure/schema/faults.hpp>
#include <set>

#include "actors/context.hpp"
#include "messages/keys.hpp"
#include "search/random.hpp"

namespace perdure::sim {

/// The faults that cannot be had by wrapping a seam. A real run and a simulated one each bring their own.
struct FaultEffects {
  std::function<void(Role, std::uint64_t index)> crash_actor;
  std::function<void()> interrupt;
  /// Nothing of the runtime may act afterwards.
  std::function<void(bool lose_power)> kill_runtime;
  std::function<void(const CheckpointId&)> damage_checkpoint;
  std::function<void(Duration, std::function<void()>)> after;
  /// Told as a fault strikes; of those that strike a process, with its key.
  std::function<void(Fault, const std::optional<AttemptKey>&)> struck;
  /// Strikes a GPU of that attempt, or any. Only a simulation has it.
  std::function<void(Fault, const std::optional<AttemptKey>&)> strike_gpu{};
  /// Offered each fault of a node, `trial_crash` and `trial_hang`; true if it has passed that on to an agent.
  /// Only a simulation has it.
  std::function<bool(Fault, std::optional<TrialId>)> strike_agent{};
};

/// What keeps a plan from repeating itself in a later session of the same run.
struct FaultHistory {
  std::map<std::size_t, std::uint64_t> strikes{};  // By the rule's place in the plan.
  std::map<TrialId, std::uint64_t> highest_step{};
};

constexpr bool is_of_a_gpu(Fault fault) {
  return fault >= Fault::gpu_late_release && fault <= Fault::gpu_lost;
}

constexpr bool is_of_a_node(Fault fault) {
  return fault >= Fault::node_crash && fault <= Fault::node_unfit;
}

/// Throws InputError if a rule could never strike, or names something that its fault has no use for.
void check_fault_rule(const FaultRule& rule, const Settings& settings);

/// Applies a fault plan to one session, by standing between the actors and their world. Thread-safe.
class FaultInjector {
 public:
  /// The longest that a message is delayed.
  Duration max_link_delay = std::chrono::seconds(2);

  FaultInjector(FaultPlan plan, World inner, FaultEffects effects, FaultHistory history = {});
  FaultInjector(const FaultInjector&) = delete;
  FaultInjector& operator=(const FaultInjector&) = delete;
  ~FaultInjector();

  /// The world to give the actors.
  [[nodiscard]] World world() const;

  /// To be called from the session's `on_commit`, which comes before any reply to what has committed.
  void on_commit(std::span<const Event> events, const RunState& state);

  /// Strikes `trial`, or one drawn from those running. A fault of a seam waits for the next use of it.
  void inject(Fault fault, std::optional<TrialId> trial, std::optional<Role> actor = {});

  [[nodiscard]] FaultHistory history();

  /// No rule strikes any more, and no fault that was waiting.
  void stop();

 private:
  class Journal;
  class Checkpoints;
  class Processes;
  class Link;

  /// A waiting fault, and the trial it waits for if any.
  using Armed = std::pair<Fault, std::optional<TrialId>>;

  /// These take the lock, and call nothing outside while they hold it.
  std::vector<FaultRule> rules_for_report(const Reported& report);
  bool strikes_message(Fault fault, std::optional<TrialId> trial);
  bool take_armed(Fault fault, std::optional<TrialId> trial);
  std::optional<std::pair<AttemptKey, Launcher*>> find_victim(std::optional<TrialId> trial);
  std::uint64_t draw(std::uint64_t last);

  void crash_actor(std::optional<TrialId> trial, std::optional<Role> actor);
  void crash_trial(std::optional<TrialId> trial);
  void kill(const AttemptKey& key, Launcher& launcher, Fault why);
  void fill_disk(bool leave_journal_room);

  /// Whether a write fails for lack of space. The fault counts as having struck when one first does.
  bool meets_full_disk(bool for_the_journal);

  /// Counts a strike against the rule's `times`. The caller holds the lock.
  bool spend(std::size_t rule);

  const World inner_;
  const FaultEffects effects_;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<Checkpoints> checkpoints_;
  std::unique_ptr<Link> link_;
  std::vector<std::unique_ptr<Processes>> launchers_;

  std::mutex mutex_;
  FaultPlan plan_;
  RandomStream random_;
  std::multiset<Armed> armed_;
  FaultHistory history_;
  bool session_started_ = false;
  std::uint64_t gpus_ = 0;  // With an actor.
  std::map<AttemptKey, Launcher*> live_;
  std::map<AttemptKey, Fault> killed_;  // By `trial_crash` or `disk_full`.
  /// Set once the disk is full: how many more writes fit in the journal's last block.
  std::optional<std::uint64_t> journal_room_;
  bool full_disk_was_met_ = false;
};

}  // namespace perdure::sim

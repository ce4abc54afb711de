#pragma once

#include <chrono>
#include <optional>

#include "host/cgroups.hpp"
#include "host/conversation.hpp"
#include "host/exits.hpp"
#include "host/memory_budget.hpp"
#include "host/poller.hpp"
#include "host/process_launcher.hpp"
#include "host/spawn_keeper.hpp"
#include "host/sweep.hpp"
#include "messages/seams.hpp"

namespace perdure::host {

/// An attempt that the launcher has been asked for.
struct Job {
  ProcessSpec spec;
  Launcher::Listener listener;
  /// Its program is invited to become a warm parent.
  bool invites_offer = false;
  /// For its `Ready`.
  std::string fresh_because{};
};

/// The launcher's view of one attempt: its keeper, its two sockets, and what has been heard on them.
class Attempt {
 public:
  /// `poller` will give the keeper's tag as the token whenever `advance` has something to do.
  Attempt(Job job, const LauncherOptions& options, SpawnedKeeper keeper, UniqueFd trial_socket,
          Poller& poller);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  /// Gives the keeper its order and the trial its `start`. Only a warm keeper still needs `trials_end` of the
  /// socket. Throws std::system_error.
  void begin(UniqueFd trials_end, const std::optional<DelegatedCgroup>& cgroups,
             const std::filesystem::path& oom_kill_counter);

  /// Does what can be done without waiting. True once every process is dead.
  bool advance();
  /// Comes after that, and tells `Exit`.
  void finish();

  /// While true, no socket will prompt the next `advance`: it is due after `Sweep::interval`.
  [[nodiscard]] bool sweeping() const { return sweep_.has_value(); }
  [[nodiscard]] const ProcessSpec& spec() const { return job_.spec; }
  [[nodiscard]] ProcessTag tag() const { return keeper_.tag; }
  [[nodiscard]] bool has_begun() const { return conversation_.has_begun(); }

  void reply(const ProcessReply& reply);
  /// It may hear news that no socket will then announce, so an `advance` must follow.
  void terminate(Duration grace);

  [[nodiscard]] HostHolding holding() const { return {doomed_ ? 0 : held_, evidence_.memory_lease}; }
  /// Kills the attempt because all together hold too much host memory.
  void evict(std::uint64_t held_by_all);
  /// It has been evicted, and its memory is not back yet.
  [[nodiscard]] bool being_evicted() const { return evidence_.eviction && held_ > 0; }

  /// Kills the attempt, and tells the listener nothing more. A warm parent's keepers are given a moment.
  void abandon();
  /// Kills the attempt from outside, keeper and all, for when the keeper does not answer.
  void overrule_keeper();

  // Warm start.

  [[nodiscard]] pid_t keeper_pid() const { return keeper_.pid; }
  std::optional<WarmOffer> take_offer() { return conversation_.take_offer(); }
  [[nodiscard]] bool is_being_ended() const { return evidence_.asked_to_end || evidence_.eviction; }
  void decline_offer(std::string reason);
  /// Makes the program a warm parent, and gives up the job.
  Job accept_offer();
  /// Has the warm parent fork a keeper. Throws std::system_error.
  SpawnedKeeper fork_keeper(ProcessTag tag);
  [[nodiscard]] bool has_hung_up() const { return !trial_.open() || evidence_.protocol_error; }
  /// Whether it was to be forked, and has ended unasked before it could begin.
  [[nodiscard]] bool is_stillborn() const;
  /// The listener is then told nothing more.
  Job take_job();
  /// After `finish`: the keeper, if it will take another attempt.
  std::optional<SpawnedKeeper> take_keeper();

 private:
  void hear_trial();
  void hear_failure();
  void hear_keeper();
  void hear_reading(const MemoryReading& reading);
  bool sweep_is_done();
  [[nodiscard]] bool keeper_is_done() const;
  void order_termination(Duration grace);
  void watch_sockets();
  void tell_when_measured(EventBody body);
  void tell_waiting();
  void tell(EventBody body);

  Job job_;
  const LauncherOptions& options_;
  SpawnedKeeper keeper_;
  Channel trial_;
  Poller& poller_;
  Conversation conversation_;
  Evidence evidence_;
  std::optional<Sweep> sweep_;
  std::filesystem::path cgroup_;
  bool doomed_ = false;
  bool is_warm_parent_ = false;
  std::uint64_t held_ = 0;
  MemoryReading memory_;  // The last with a process alive.
  std::chrono::steady_clock::time_point measured_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point failed_at_;
  std::optional<EventBody> waiting_;  // For the answer to a `MemoryQuery`.
};

}  // namespace perdure::host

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

/// The launcher's view of one attempt: its keeper, its two sockets, and what has been heard on them.
class Attempt {
 public:
  /// `poller` will give the keeper's tag as the token whenever `advance` has something to do.
  Attempt(const ProcessSpec& spec, const LauncherOptions& options, SpawnedKeeper keeper, Poller& poller,
          Launcher::Listener listener);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt();

  /// Gives the keeper its order and the trial its `start`. Throws std::system_error.
  void begin(const ProcessSpec& spec, const std::optional<DelegatedCgroup>& cgroups,
             const std::filesystem::path& oom_kill_counter);

  /// Does what can be done without waiting. True once every process is dead and `Exit` has been told.
  bool advance();

  /// While true, no socket will prompt the next `advance`: it is due after `Sweep::interval`.
  [[nodiscard]] bool sweeping() const { return sweep_.has_value(); }
  [[nodiscard]] const AttemptKey& key() const { return key_; }

  void reply(const ProcessReply& reply);
  void terminate(Duration grace);

  [[nodiscard]] HostHolding holding() const { return {doomed_ ? 0 : held_, evidence_.memory_lease}; }
  /// Kills the attempt because all together hold too much host memory.
  void evict(std::uint64_t held_by_all);
  /// It has been evicted, and its memory is not back yet.
  [[nodiscard]] bool being_evicted() const { return evidence_.eviction && held_ > 0; }

  /// Kills the attempt, and tells the listener nothing more.
  void abandon();
  /// Kills the attempt from outside, keeper and all, for when the keeper does not answer.
  void overrule_keeper();

 private:
  void hear_trial();
  void hear_failure();
  void hear_keeper();
  void hear_reading(const MemoryReading& reading);
  bool sweep_is_done();
  void finish();
  void order_termination(Duration grace);
  void watch_sockets();
  void tell_when_measured(EventBody body);
  void tell_waiting();
  void tell(EventBody body);

  AttemptKey key_;
  const LauncherOptions& options_;
  SpawnedKeeper keeper_;
  Poller& poller_;
  Launcher::Listener listener_;
  Conversation conversation_;
  Evidence evidence_;
  std::optional<Sweep> sweep_;
  std::filesystem::path cgroup_;
  bool doomed_ = false;
  std::uint64_t held_ = 0;
  MemoryReading memory_;  // The last with a process alive.
  std::chrono::steady_clock::time_point measured_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point failed_at_;
  std::optional<EventBody> waiting_;  // For the answer to a `MemoryQuery`.
};

}  // namespace perdure::host

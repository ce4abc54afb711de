#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "host/attempt.hpp"
#include "messages/keys.hpp"

namespace perdure::host {

/// The attempts that have a keeper, and the memory that they hold together.
class AttemptTable {
 public:
  using Clock = std::chrono::steady_clock;
  /// Sees an attempt that has had news, or is revisited. If it has ended, this must `finish` it or take its
  /// job.
  using Observer = std::function<void(Attempt&, bool ended)>;

  AttemptTable(const LauncherOptions& options, Poller& poller) : options_(options), poller_(poller) {}

  /// Starts a keeper unless it is given one. Null, once the listener has been told why, if that fails.
  Attempt* start(const Job& job, std::optional<SpawnedKeeper> warm_keeper = std::nullopt);
  /// A keeper that a warm parent forks. Throws std::system_error.
  SpawnedKeeper fork_keeper(Attempt& parent) { return parent.fork_keeper(next_tag()); }
  /// Makes the attempt a warm parent, which no key leads to.
  Job promote(Attempt& attempt);
  void terminate(Attempt& attempt, Duration grace);
  void overrule_keeper(Attempt& attempt);
  /// The next `advance` comes soon, and sees to this attempt whether or not it has news.
  void revisit(ProcessTag tag) { to_revisit_.insert(tag); }

  Attempt* find(const AttemptKey& key);
  Attempt* find(ProcessTag tag);

  /// Waits for news, or until `deadline`, and acts on it.
  void advance(std::optional<Clock::time_point> deadline, const Observer& observe);

  /// Kills everything, and waits a while for it to be gone.
  void abandon_all();

 private:
  ProcessTag next_tag() { return tag_of_attempt(options_.run_tag, next_serial_++); }
  void forget_key(const Attempt& attempt);
  std::optional<DelegatedCgroup> claimed_cgroup();
  void enforce_memory_budget();
  void wait_for_attempts(std::chrono::seconds patience);

  const LauncherOptions& options_;
  Poller& poller_;
  std::filesystem::path oom_kill_counter_ = find_oom_kill_counter();
  std::optional<CgroupClaim> cgroup_claim_;
  std::map<ProcessTag, Attempt> attempts_;
  std::map<AttemptKey, ProcessTag> tags_;
  std::set<ProcessTag> to_revisit_;
  std::uint64_t next_serial_ = 0;
};

}  // namespace perdure::host

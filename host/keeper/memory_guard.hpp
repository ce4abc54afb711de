#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "host/attempt_cgroup.hpp"
#include "host/control.hpp"
#include "host/keeper/memory_meter.hpp"

namespace perdure::host {

/// Watches an attempt's host memory, and says when the attempt must end for it.
class MemoryGuard {
 public:
  using Clock = std::chrono::steady_clock;

  /// Makes the attempt's cgroup if the order names one. Destroy it only when every descendant is dead.
  /// `forker` is 0 on a fresh start.
  MemoryGuard(const Order& order, pid_t forker);

  /// See `AttemptCgroup::entrance`; -1 if there is no cgroup.
  [[nodiscard]] int cgroup_entrance() const { return cgroup_ ? cgroup_->entrance() : -1; }

  /// Call it once the program has started, so that it holds nothing up.
  void begin() { count_oom_kills(Clock::now()); }

  [[nodiscard]] Clock::time_point next_look() const { return next_look_; }
  /// Measures, and says why the attempt must end, if it must.
  MemoryKill look();
  [[nodiscard]] const MemoryReading& reading() const { return reading_; }

  /// Measures no more, and lifts the limit.
  void stand_down();

  /// Call it once every descendant has been reaped. Says whether the kernel killed in the attempt's cgroup.
  /// `most_resident` is the high-water mark of a program that the forker has reaped.
  MemoryKill close(std::uint64_t most_resident);
  /// Whether the kernel has just killed for memory anywhere near, which may have been one of ours.
  bool oom_killer_struck_lately();

 private:
  [[nodiscard]] Clock::duration pause(Clock::time_point now) const;
  void count_oom_kills(Clock::time_point now);

  std::uint64_t limit_;
  bool closely_;
  bool is_forked_;
  std::string oom_kill_counter_;
  std::unique_ptr<AttemptCgroup> cgroup_;
  MemoryMeter meter_;
  MemoryReading reading_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_growth_ = started_;
  Clock::time_point next_look_;
  Clock::time_point next_count_;
  std::optional<std::uint64_t> oom_kills_;
  std::optional<Clock::time_point> last_oom_kill_;
};

}  // namespace perdure::host

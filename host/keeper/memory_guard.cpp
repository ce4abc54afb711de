#include "host/keeper/memory_guard.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "host/procfs.hpp"

namespace perdure::host {

using namespace std::chrono_literals;

MemoryGuard::MemoryGuard(const Order& order, pid_t forker)
    : limit_(order.memory_limit == 0 ? std::numeric_limits<std::uint64_t>::max() : order.memory_limit),
      closely_(order.watch_memory_closely),
      is_forked_(forker != 0),
      oom_kill_counter_(order.oom_kill_counter),
      cgroup_(order.cgroup.empty() ? nullptr
                                   : AttemptCgroup::make(order.cgroup_version, order.cgroup, limit_)),
      meter_(closely_, forker),
      next_look_(started_ + reading_stays_fresh) {}

MemoryKill MemoryGuard::look() {
  const auto held = meter_.measure(limit_);
  const auto now = Clock::now();
  if (held > reading_.now + notable_memory_change) last_growth_ = now;
  reading_ = {held, std::max(held, reading_.peak)};
  next_look_ = now + pause(now);
  if (now >= next_count_) count_oom_kills(now);

  const auto kill = cgroup_ ? cgroup_->kill_so_far() : MemoryKill::none;
  return kill == MemoryKill::none && held > limit_ ? MemoryKill::measured_limit : kill;
}

MemoryGuard::Clock::duration MemoryGuard::pause(Clock::time_point now) const {
  if (closely_) return 20ms;
  // About as fast as one thread can touch new pages.
  constexpr std::uint64_t bytes_per_millisecond = 2 << 20;
  const auto headroom = limit_ - std::min(limit_, reading_.now);
  const std::chrono::milliseconds to_limit(static_cast<std::int64_t>(headroom / bytes_per_millisecond));
  // Each process adds to the cost of a look.
  const int processes = std::min(meter_.processes(), 40);
  if (now - last_growth_ < 1s) return std::max(std::clamp(to_limit, 10ms, 50ms), processes * 2ms);
  return std::max(std::clamp(to_limit, 250ms, 500ms), processes * 80ms);
}

void MemoryGuard::stand_down() {
  next_look_ = Clock::time_point::max();
  if (cgroup_) cgroup_->lift_limit();
}

MemoryKill MemoryGuard::close(std::uint64_t most_resident) {
  next_look_ = Clock::time_point::max();
  reading_.now = 0;
  if (closely_ || reading_.peak == 0) {
    // The kernel's high-water mark misses no spike, but it is of one process and counts mapped files.
    rusage usage{};
    // A warm keeper's would be of earlier attempts too.
    if (!is_forked_) ::getrusage(RUSAGE_CHILDREN, &usage);
    reading_.peak =
        std::max({reading_.peak, most_resident, static_cast<std::uint64_t>(usage.ru_maxrss) * 1024});
  }
  const auto kill = cgroup_ ? cgroup_->kill_so_far() : MemoryKill::none;
  if (kill == MemoryKill::cgroup_limit) reading_.peak = std::max(reading_.peak, limit_);
  cgroup_.reset();
  return kill;
}

void MemoryGuard::count_oom_kills(Clock::time_point now) {
  const auto kills = figure_in(read_kernel_file(oom_kill_counter_), "oom_kill");
  if (kills && oom_kills_ && *kills > *oom_kills_) last_oom_kill_ = now;
  oom_kills_ = kills;
  next_count_ = now + 5s;
}

bool MemoryGuard::oom_killer_struck_lately() {
  const auto now = Clock::now();
  count_oom_kills(now);
  // A large victim takes a while to die, and its parent a while to notice.
  return last_oom_kill_ && now - *last_oom_kill_ < 30s;
}

}  // namespace perdure::host

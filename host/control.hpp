#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/own_cgroups.hpp"

// What the launcher and a keeper say to each other, a line at a time. The launcher sends one `Order`, then
// any number of `MemoryQuery`s and `Termination`s, and perhaps a `Promotion`. The keeper sends any number of
// `MemoryReading`s, then one `Ending`. A warm keeper then takes another `Order`; each comes with the trial's
// end of its socket. Both ends come from one build, so it has no version.
namespace perdure::host {

/// Where a keeper finds its sockets. A warm keeper has its forker's in place of the trial's.
inline constexpr int trial_fd = 3;
inline constexpr int control_fd = 4;

/// A younger reading is not taken again for a report, and a younger attempt is not measured at all.
inline constexpr std::chrono::milliseconds reading_stays_fresh{20};
/// In bytes. A keeper tells of such a change unasked.
inline constexpr std::uint64_t notable_memory_change = 1 << 20;

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

struct Order {
  std::vector<std::string> command;
  NamedTexts env;
  std::string directory;
  std::string log_file;
  std::string trial_dir;
  std::string params_file;
  std::string params;
  NamedTexts patterns;
  std::string metric;
  bool lockstep = false;
  bool watch_memory_closely = false;
  /// In bytes; 0 has no limit.
  std::uint64_t memory_limit = 0;
  /// The folder of a cgroup to make for that limit; empty if there is no place for one.
  std::string cgroup{};
  CgroupVersion cgroup_version = CgroupVersion::two;
  /// A file with an `oom_kill` count.
  std::string oom_kill_counter{};
};

struct Termination {
  std::int64_t grace_microseconds = 0;
  /// The node is short of memory: kill it at once, but let its reports through.
  bool evict = false;
  /// The program has said that it failed: leave it alone until the grace is over.
  bool after_failure = false;
};

/// The program has become a warm parent, and is no attempt any more.
struct Promotion {};

/// Asks for a `MemoryReading` now.
struct MemoryQuery {};

/// Of the whole process tree, in bytes.
struct MemoryReading {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;
  bool answers_query = false;
};

/// Why an attempt was killed for host memory.
enum class MemoryKill : std::uint8_t {
  none,
  cgroup_limit,
  measured_limit,
  evicted,
  /// The kernel killed in its cgroup, for a shortage further up.
  kernel,
};

struct Ending {
  /// Why the program never ran; empty if it did.
  std::string start_error;
  /// As `waitpid` gives it.
  int wait_status = 0;
  bool terminated = false;
  bool disk_full = false;
  std::string output_tail;
  /// After a failure, much more of the output than the tail, but only what was printed near the end.
  std::string last_words;
  /// In bytes.
  std::uint64_t peak_memory = 0;
  MemoryKill memory_kill = MemoryKill::none;
  /// The keeper sent the program SIGKILL.
  bool killed = false;
  /// The kernel killed some process for memory just before this one failed.
  bool oom_killer_struck = false;
  /// The keeper is a warm one, and waits for another order.
  bool reusable = false;
};

/// Any bytes survive the trip, as paths and arguments need not be UTF-8.
template <class Message>
std::string to_control_line(const Message& message);

template <class Message>
bool is_control_line(std::string_view line);

/// Throws if the line is not such a message.
template <class Message>
Message from_control_line(std::string_view line);

}  // namespace perdure::host

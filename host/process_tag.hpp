#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

// A process is tied to its run and attempt by the soft limit of RLIMIT_LOCKS. Linux has not enforced that
// limit since 2.4, children inherit it through setsid, exec and an emptied environment, and other processes
// of the same user can read it.
//
// From the top, a tag holds the bits 01, which no ordinary limit has, 38 bits for the run, and a serial.
namespace perdure::host {

using ProcessTag = std::uint64_t;

/// The tags from `first` to `last`, inclusive.
struct TagRange {
  ProcessTag first;
  ProcessTag last;

  [[nodiscard]] bool contains(ProcessTag tag) const { return first <= tag && tag <= last; }
};

/// Every tag of a run.
TagRange tags_of_run(std::uint64_t run_tag);

/// Serials wrap round at 2^24.
ProcessTag tag_of_attempt(std::uint64_t run_tag, std::uint64_t serial);

/// Does nothing where the hard limit or a sandbox forbids it.
void tag_process(pid_t pid, ProcessTag tag);

/// Nothing if the process is gone. Another user's process reads as 0, which is no tag.
std::optional<ProcessTag> read_tag(pid_t pid);

}  // namespace perdure::host

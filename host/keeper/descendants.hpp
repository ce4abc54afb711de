#pragma once

#include <sys/types.h>

#include <chrono>

// For a process that is a subreaper, with one thread and SIGCHLD blocked.
namespace perdure::host {

/// Kills and reaps everything below this process, but for the child `spared` and whatever it is the parent
/// of. False if it had no permission to signal some process, which is then left.
bool kill_descendants(pid_t spared = 0);

/// Gives the children this long to end by themselves.
void wait_for_children(std::chrono::milliseconds patience);

}  // namespace perdure::host

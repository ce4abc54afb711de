#pragma once

#include <sys/types.h>

#include "host/control.hpp"
#include "host/unique_fd.hpp"

namespace perdure::host {

struct Program {
  /// Also the number of its process group.
  pid_t pid = 0;
  /// Its standard output and error, merged. Reading does not block.
  UniqueFd output;
};

/// Creates the attempt's folder and files, and gives this process the program's directory and environment.
/// Throws std::runtime_error, as `start_program` does, with a message for the user.
void prepare_for_program(const Order& order);

/// Returns once the program has replaced the forked child. See `AttemptCgroup::entrance`; -1 joins no cgroup.
Program start_program(const Order& order, int cgroup_entrance);

/// Becomes the program, with this process's streams. Throws std::runtime_error if it cannot be run.
[[noreturn]] void exec_program(const Order& order);

}  // namespace perdure::host

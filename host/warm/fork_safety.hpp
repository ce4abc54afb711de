#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/procfs.hpp"

namespace perdure::host {

/// All about a process that a fork would lose, or would share with its children.
struct ForkHazards {
  bool is_under_a_wrapper = false;
  bool has_children = false;
  bool ignores_children = false;
  /// The keepers that it forks would inherit them.
  bool has_lowered_limits = false;
  /// The name of each thread but the first.
  std::vector<std::string> other_threads{};
  std::vector<OpenDescriptor> descriptors{};
  /// What it can write to through a shared mapping.
  std::vector<std::string> shared_mappings{};
};

/// Throws std::system_error if the process does not show itself.
ForkHazards survey_fork_hazards(pid_t program, pid_t keeper);

/// The logs that it adds to. One that is replaced, as by a rotation, has to be opened again.
std::vector<std::string> logs_among(const std::vector<OpenDescriptor>& descriptors);

/// Why attempts that are forked from it would not be like fresh ones, and what to do about it.
std::optional<std::string> why_unsafe_to_fork(const ForkHazards& hazards);

}  // namespace perdure::host

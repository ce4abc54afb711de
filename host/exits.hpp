#pragma once

#include <optional>
#include <perdure/schema/process.hpp>
#include <string>

#include "host/control.hpp"
#include "host/conversation.hpp"

namespace perdure::host {

/// The figures, in bytes, behind the launcher's choice to end an attempt for memory.
struct EvictionGrounds {
  std::uint64_t held = 0;
  std::uint64_t held_by_all = 0;
  std::uint64_t budget = 0;
};

/// All that is known about an attempt once its processes are dead.
struct Evidence {
  /// Nothing if the keeper died without sending one.
  std::optional<Ending> ending;
  /// Nothing if the embedding program has the kernel reap its children.
  std::optional<int> keeper_wait_status;
  std::optional<std::string> protocol_error;
  std::optional<StatedFailure> failure;
  bool asked_to_end = false;
  /// It stated its failure before anyone asked it to end.
  bool failed_unasked = false;
  /// From then until its processes were dead.
  Duration lingered{};
  bool in_gang = false;
  /// Its lease of host memory, which may be a limit.
  std::uint64_t memory_lease = 0;
  std::optional<EvictionGrounds> eviction;
};

Exit exit_of(const Evidence& evidence);

Exit exit_before_start(const std::string& cause);

}  // namespace perdure::host

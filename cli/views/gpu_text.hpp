#pragma once

#include <perdure/run_state.hpp>
#include <string>
#include <vector>

// GPUs and leases as people read them. All of it is safe on a terminal.
namespace perdure {

/// Whether a device's number alone could mean several.
bool spans_nodes(const RunState& state);

/// "GPU 0", or `with_node` "GPU 0 of n1".
std::string gpu_label(const GpuCondition& gpu, bool with_node);

/// " on n1 with GPU 0 (6.0 GiB)", less what goes without saying. `gpus` holds the session's devices.
std::string places_text(const std::vector<RankLease>& ranks, const std::vector<GpuCondition>& gpus,
                        bool with_nodes);

/// A lease that was a guess may have been trimmed since the attempt began.
std::uint64_t latest_size(const GpuLease& lease, const AttemptRecord& attempt);

/// What keeps trials from using all of the device, as sentences' ends such as "is busy: ...". Often nothing.
std::vector<std::string> gpu_troubles(const GpuCondition& gpu);

/// The devices that have troubles. Empty, or ends with a newline.
std::string gpus_paragraph(const RunState& state, bool running);

}  // namespace perdure

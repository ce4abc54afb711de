#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <vector>

// `checkpoints.disk_budget`. It never takes a checkpoint that a trial needs to continue, nor the best: the
// best-scoring of all, and that of the best trial and of the best that has run its course.
namespace perdure {

/// A checkpoint that several trials hold counts once.
std::uint64_t checkpoint_bytes(const RunState& state);

/// What to give up so that the rest fit, or all that may be. First go those that are neither a trial's best
/// nor its last, then the last ones, and then the best ones of other trials; the worst score first.
std::vector<CheckpointDropped> drops_for_disk_budget(const CheckpointPolicy& policy, const RunState& state);

/// How many more trials could keep a checkpoint as large as the largest that is held. Nothing if there is no
/// limit, or no checkpoint to go by.
std::optional<std::uint64_t> room_for_new_trials(const CheckpointPolicy& policy, const RunState& state);

}  // namespace perdure

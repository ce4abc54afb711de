#pragma once

#include <memory>

#include "messages/layout.hpp"
#include "messages/seams.hpp"

namespace perdure {

/// Checkpoints as directories: a trial writes into `staging/`, and a commit merges the ranks' files, syncs
/// and checksums them, and renames their directory into `checkpoints/`. Creates those two folders, or throws
/// StorageError.
std::unique_ptr<CheckpointStore> make_checkpoint_store(RunLayout layout);

}  // namespace perdure

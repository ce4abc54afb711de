#pragma once

#include <memory>

#include "messages/layout.hpp"
#include "messages/seams.hpp"

namespace perdure {

/// Checkpoints as directories: a trial writes into `staging/`, and a commit merges the ranks' files, syncs
/// and checksums them, and renames their directory into `checkpoints/`. Creates those two folders, or throws
/// StorageError.
std::unique_ptr<CheckpointStore> make_checkpoint_store(RunLayout layout);

/// As `CheckpointStore::find_damage`, for a reader, which must create no folder.
std::optional<std::string> find_checkpoint_damage(const RunLayout& layout,
                                                  const CheckpointRecord& checkpoint);

}  // namespace perdure

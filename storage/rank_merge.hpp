#pragma once

#include <filesystem>

namespace perdure {

/// Makes one checkpoint of what the ranks of a gang saved, each in its `RunLayout::rank_in(staged, rank)`.
///
/// Everything moves up into `staged`. Where ranks wrote the same path, the lowest rank's is taken and equal
/// copies are dropped. A different one stays in its rank's folder, which is then filled with links to all the
/// rest, so that it shows the checkpoint as that rank knows it. No other rank keeps a folder.
///
/// Does nothing to what a single process saved. Follows no symbolic link and syncs nothing. If it is cut
/// short, calling it again gives the same result. Throws StorageError.
void merge_ranks(const std::filesystem::path& staged);

}  // namespace perdure

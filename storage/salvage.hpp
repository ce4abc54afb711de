#pragma once

#include <filesystem>

#include "messages/remains.hpp"

namespace perdure {

/// Reads each of the database's files by itself, so it needs no manifest, and goes on after any damage.
/// Changes nothing. Throws NewerFormatError, and StorageError for a file that is not ours to read.
JournalRemains salvage_journal(const std::filesystem::path& directory);

}  // namespace perdure

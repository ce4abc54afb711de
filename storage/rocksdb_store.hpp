#pragma once

#include <filesystem>
#include <memory>

#include "messages/seams.hpp"

namespace perdure {

/// The writer. `open` creates the database if there is none, and drops a record that a crash cut short;
/// damage anywhere else is an error.
std::unique_ptr<JournalStore> make_rocksdb_store(std::filesystem::path directory);

/// Sees the journal as it was at `open`, changes no file, and works beside a live writer. Where there is no
/// database yet, it is empty.
std::unique_ptr<JournalStore> make_rocksdb_reader(std::filesystem::path directory);

/// The same, opened.
std::unique_ptr<JournalStore> open_rocksdb_reader(std::filesystem::path directory);

}  // namespace perdure

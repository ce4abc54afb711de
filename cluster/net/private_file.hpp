#pragma once

#include <filesystem>
#include <optional>
#include <perdure/basics.hpp>

// Small JSON files that only their owner may read. These throw FileError.
namespace perdure::cluster {

/// Creates the folder if need be, and closes it to others.
void make_private_folder(const std::filesystem::path& folder);

/// All or nothing, and at no time readable by others. On return it survives power loss.
void write_private_json(const std::filesystem::path& file, const Json& content);

/// Nothing if the file is missing, and a discarded value if it is not JSON.
std::optional<Json> read_private_json(const std::filesystem::path& file);

}  // namespace perdure::cluster

#pragma once

#include <filesystem>
#include <optional>
#include <perdure/schema/settings.hpp>
#include <vector>

#include "cluster/net/address.hpp"
#include "cluster/net/credentials.hpp"

namespace perdure::cluster {

/// All that an agent needs to reach its head.
struct JoinFile {
  /// The likeliest first. Never empty.
  std::vector<HostPort> addresses{};
  Credentials credentials{};
  Duration head_timeout = ClusterSettings{}.head_timeout;
  /// The run is over, which an agent that missed the farewell can learn in no other way.
  bool finished = false;
};

/// Throws FileError.
void write_join_file(const std::filesystem::path& file, const JoinFile& content);

/// Nothing if the file is missing. Throws InputError if it cannot be read or used.
std::optional<JoinFile> read_join_file(const std::filesystem::path& file);

}  // namespace perdure::cluster

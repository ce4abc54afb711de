#pragma once

#include <filesystem>
#include <string_view>

#include "host/unique_fd.hpp"

namespace perdure::host {

struct Pipe {
  UniqueFd read_end;
  UniqueFd write_end;
};

/// Throws std::system_error.
Pipe make_pipe();

/// Returns 0, or the error that stopped it.
int write_all(int fd, std::string_view bytes);

/// These create any missing parents, and throw std::system_error.
void create_folder(const std::filesystem::path& folder);
void create_file(const std::filesystem::path& file, std::string_view content);

/// Tries a small write, as a quota does not show in the free space.
bool has_no_room(const std::filesystem::path& folder);

/// Closes every descriptor from `first` up.
void close_descriptors_from(int first);

}  // namespace perdure::host

#include "host/warm/file_stamps.hpp"

#include <sys/stat.h>

namespace perdure::host {

FileStamps::FileStamps(const std::vector<std::string>& paths) {
  for (const auto& path : paths) stamps_.emplace_back(path, stamp_of(path));
}

void FileStamps::add_growing(const std::vector<std::string>& paths) {
  for (const auto& path : paths) inodes_.emplace_back(path, std::get<0>(stamp_of(path)));
}

std::optional<std::string> FileStamps::find_changed() const {
  for (const auto& [path, stamp] : stamps_) {
    if (stamp_of(path) != stamp) return path;
  }
  for (const auto& [path, inode] : inodes_) {
    if (std::get<0>(stamp_of(path)) != inode) return path;
  }
  return std::nullopt;
}

std::optional<std::string> FileStamps::find_newer_than(Moment moment) const {
  for (const auto& [path, stamp] : stamps_) {
    if (std::get<Moment>(stamp) > moment) return path;
  }
  return std::nullopt;
}

/// The time of the inode's last change, since the time of the last write can be set back.
FileStamps::Stamp FileStamps::stamp_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  const auto changed =
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return {status.st_ino, status.st_size, Moment(changed)};
}

}  // namespace perdure::host

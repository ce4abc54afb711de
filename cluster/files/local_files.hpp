#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "host/unique_fd.hpp"

// What both ends of a transfer do on their own disks. Failures are StorageErrors.
namespace perdure::cluster {

/// What tells, without reading a file, that it may have changed.
struct FileStamp {
  std::uint64_t inode = 0;
  mode_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_seconds = 0;
  std::int64_t modified_nanoseconds = 0;
  std::int64_t changed_seconds = 0;
  std::int64_t changed_nanoseconds = 0;

  bool operator==(const FileStamp&) const = default;
  [[nodiscard]] bool is_file() const { return S_ISREG(mode); }
  [[nodiscard]] bool is_directory() const { return S_ISDIR(mode); }
  [[nodiscard]] bool is_link() const { return S_ISLNK(mode); }
};

/// Of the link itself, if it is one. Nothing if it is not there, or cannot be reached.
std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

/// A file that is no symbolic link.
class PlainFile {
 public:
  /// `flags` are those of open(2). A new file is private.
  PlainFile(std::filesystem::path path, int flags);

  [[nodiscard]] FileStamp stamp() const;

  /// Returns false if the file ends first.
  [[nodiscard]] bool append_to(std::string& bytes, std::uint64_t offset, std::uint64_t length) const;

  /// Also reports the failures that NFS keeps for when a file is closed.
  void write_at(std::uint64_t offset, std::string_view bytes) const;

  void set_attributes(std::uint32_t mode, std::int64_t modified_seconds) const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  UniqueFd fd_;
};

struct FileContent {
  std::string digest;
  std::uint64_t size = 0;
};

std::string digest_of_bytes(std::string_view bytes);

/// With `sync`, the same pass makes the file survive power loss.
FileContent hash_file(const std::filesystem::path& file, bool sync, const std::stop_token& stop);

/// Copies as many bytes as `from` has at the start, so that it ends even if the file keeps growing. Returns
/// what the copy holds.
FileContent copy_and_hash(const std::filesystem::path& from, const std::filesystem::path& to,
                          const std::stop_token& stop);

void make_link(const std::string& target, const std::filesystem::path& link);
std::string link_target(const std::filesystem::path& link);

/// Removes what it can, directories that a trial has made read-only included. Does not throw.
void discard_tree(const std::filesystem::path& path);

/// By their names alone. A directory is within itself.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& directory);

}  // namespace perdure::cluster

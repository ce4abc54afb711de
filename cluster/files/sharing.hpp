#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// How a head and an agent find out whether a path leads both to the same directory. Each looks for a file
// that the other has just made, under a name never used before, so that no cache of NFS's has an answer for
// it.
namespace perdure::cluster {

inline constexpr std::string_view probe_prefix = ".perdure-probe-";

/// Marks an agent's work directory, which is never a part of the experiment's folder.
inline constexpr std::string_view work_directory_mark = ".perdure-agent";

std::filesystem::path probe_path(const std::filesystem::path& directory, const std::string& token);

/// An empty file with a fresh name, for as long as this lives.
class ProbeFile {
 public:
  /// Throws StorageError.
  explicit ProbeFile(const std::filesystem::path& directory);
  ProbeFile(const ProbeFile&) = delete;
  ProbeFile& operator=(const ProbeFile&) = delete;
  ~ProbeFile();

  [[nodiscard]] const std::string& token() const { return token_; }

 private:
  std::string token_;
  std::filesystem::path path_;
};

/// The same on every host that mounts the directory, and another for a copy of it. Empty if it is not there.
std::string directory_identity(const std::filesystem::path& directory);

}  // namespace perdure::cluster

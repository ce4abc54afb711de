#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "cluster/files/local_files.hpp"

namespace perdure::cluster {

/// What the files among an agent's copies held when they were last read. Thread-safe.
class DigestIndex {
 public:
  /// Reads the file unless it cannot have changed. Throws StorageError.
  std::string digest_of(const std::filesystem::path& file, const std::stop_token& stop);

  /// `stamp` is from before the file was read.
  void record(const std::filesystem::path& file, const FileStamp& stamp, const std::string& digest);

  /// A few files that held this content, and may still.
  [[nodiscard]] std::vector<std::filesystem::path> holders_of(const std::string& digest) const;

  void forget_within(const std::filesystem::path& directory);

 private:
  struct Known {
    FileStamp stamp;
    std::string digest;
    /// Its last change was so long before that another would show in the stamp, however coarse the clock.
    bool settled = false;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Known> by_path_;
  std::set<std::pair<std::string, std::string>> by_digest_;
};

}  // namespace perdure::cluster

#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "host/unique_fd.hpp"

namespace perdure::host {

/// An attempt's output on disk. A full file is renamed to NAME.1, replacing the one before.
class LogFile {
 public:
  static constexpr std::uint64_t max_bytes = std::uint64_t{64} << 20;

  /// Creates the file and its folder. Throws std::system_error.
  explicit LogFile(std::filesystem::path path);

  /// What cannot be written is dropped: the trial's work matters more than its log.
  void append(std::string_view bytes);

  /// On a network file system, this waits for what has been written to arrive.
  [[nodiscard]] bool met_full_disk() const;
  [[nodiscard]] std::filesystem::path folder() const { return path_.parent_path(); }

 private:
  void rotate();

  std::filesystem::path path_;
  UniqueFd file_;
  std::uint64_t size_ = 0;
  bool met_full_disk_ = false;
};

}  // namespace perdure::host

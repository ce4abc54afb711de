#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace perdure::host {

/// What some files were like at one moment, to tell cheaply whether they have changed.
class FileStamps {
 public:
  using Moment = std::chrono::system_clock::time_point;

  FileStamps() = default;
  explicit FileStamps(const std::vector<std::string>& paths);

  /// These count as changed only once their names lead to other files.
  void add_growing(const std::vector<std::string>& paths);

  /// One of those that have been written, replaced, made or removed since.
  [[nodiscard]] std::optional<std::string> find_changed() const;
  /// One of those that had last changed after `moment`.
  [[nodiscard]] std::optional<std::string> find_newer_than(Moment moment) const;

 private:
  /// Its inode, size and time of change; all 0 for no file.
  using Stamp = std::tuple<std::uint64_t, std::int64_t, Moment>;

  static Stamp stamp_of(const std::string& path);

  std::vector<std::pair<std::string, Stamp>> stamps_;
  std::vector<std::pair<std::string, std::uint64_t>> inodes_;
};

}  // namespace perdure::host

#pragma once

#include <filesystem>
#include <perdure/schema/settings.hpp>
#include <string>
#include <vector>

#include "cluster/files/ignore_rules.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

/// Decides what is left out of the experiment's folder.
class FolderFilter {
 public:
  /// `folder` has no link in it. Reads its `.perdureignore`.
  FolderFilter(const std::filesystem::path& folder, const RunLayout& layout, const Settings& settings);

  /// `path` is its place in the copy, and `real` where it is, with every link resolved.
  [[nodiscard]] bool leaves_out(const std::string& path, const std::filesystem::path& real,
                                bool is_directory) const;

 private:
  /// No pattern brings these back, as they may hold credentials.
  [[nodiscard]] bool is_private(const std::filesystem::path& real, bool is_directory) const;

  IgnoreRules rules_;
  std::vector<std::filesystem::path> run_files_;
  /// Those that travel as shared objects.
  std::vector<std::filesystem::path> shared_sources_;
};

}  // namespace perdure::cluster

#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/files/folder_survey.hpp"
#include "cluster/files/manifest.hpp"

namespace perdure::cluster {

/// A tree that agents may read. They name its files by their place in the manifest, so they can read no
/// other.
class ServedTree {
 public:
  /// One that nobody is meant to change. Reads all of it.
  static ServedTree in_place(const std::filesystem::path& root, const std::stop_token& stop);

  /// Serves a copy, made in `store`, so that an edit neither tears a transfer nor gives nodes different
  /// files.
  static ServedTree snapshot(const ExperimentFolder& folder, const std::filesystem::path& store,
                             const std::stop_token& stop);

  [[nodiscard]] ManifestPage page(const ListTree& request) const;

  /// Nothing if a file is no longer as the manifest has it.
  [[nodiscard]] std::optional<std::string> read(const ReadTree& request) const;

 private:
  struct Origin {
    std::string file{};
    std::optional<FileStamp> stamp{};
  };

  Manifest manifest_;
  std::string version_;
  /// For each entry.
  std::vector<Origin> origins_;
};

}  // namespace perdure::cluster

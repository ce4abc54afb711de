#pragma once

#include <filesystem>

#include "messages/layout.hpp"

namespace perdure::cluster {

/// Where things are in an agent's work directory. All is under one name, as the directory may be one that the
/// user has other things in.
class WorkLayout {
 public:
  explicit WorkLayout(const std::filesystem::path& work_directory) : run_(work_directory / "perdure-files") {}

  /// Stands in for the run directory.
  [[nodiscard]] const RunLayout& run() const { return run_; }
  /// Holds a copy for each version of the experiment's folder.
  [[nodiscard]] std::filesystem::path folders() const { return run_.root() / "folder"; }
  /// For what is being fetched or removed.
  [[nodiscard]] std::filesystem::path scratch() const { return run_.root() / "scratch"; }

 private:
  RunLayout run_;
};

}  // namespace perdure::cluster

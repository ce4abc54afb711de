#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <perdure/schema/settings.hpp>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/files/manifest.hpp"
#include "messages/layout.hpp"

namespace perdure::cluster {

struct ExperimentFolder {
  /// With every link resolved.
  std::filesystem::path path;
  RunLayout layout;
  Settings settings;
};

struct SurveyedEntry {
  /// A file's has no digest yet.
  ManifestEntry entry;
  std::filesystem::path source{};
  FileStamp stamp{};
};

/// What would be copied of the experiment's folder.
struct FolderSurvey {
  /// Not all, if they are over the limit.
  std::vector<SurveyedEntry> entries;
  std::uint64_t bytes = 0;
  /// Of each entry of the folder itself.
  std::map<std::string, std::uint64_t> bytes_by_name;
  bool complete = true;
};

struct SurveyPatience {
  /// It stops after this long.
  std::optional<Duration> in_all{};
  /// Or after this long, if the folder is by then known to be over its limit.
  Duration if_too_large{};
};

/// Reads no file.
FolderSurvey survey_folder(const ExperimentFolder& folder, SurveyPatience patience,
                           const std::stop_token& stop = {});

/// If it is over the limit: by how much, where, and what to change.
std::optional<std::string> describe_excess(const ExperimentFolder& folder, const FolderSurvey& survey);

}  // namespace perdure::cluster

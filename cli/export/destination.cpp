#include "cli/export/destination.hpp"

#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "cli/views/text.hpp"
#include "storage/files.hpp"

namespace perdure {

std::string_view kind_name(ExportKind kind) {
  return kind == ExportKind::ray ? "ray" : "tensorboard";
}

void claim_destination(const std::filesystem::path& folder, ExportKind kind, const FollowedRun& run) {
  const auto marker = folder / ".perdure-export";
  const auto mark = fmt::format("{} {}\n", kind_name(kind), run.birth().time_since_epoch().count());
  make_folders(folder);
  const auto found = path_exists(marker) ? read_whole_file(marker) : "";
  if (found == mark) return;
  // A full disk may have left the marker empty.
  if (!found.empty() || list_directory(folder).size() > (path_exists(marker) ? 1U : 0U)) {
    throw InputError(fmt::format("{} holds {}. Name a new or empty folder, or move that one away.",
                                 shell_quote(folder.native()),
                                 found.empty() ? "other files" : "another export"));
  }
  overwrite_file(marker, mark);
}

std::string export_name(TrialId trial) {
  return fmt::format("trial_{:05}", trial);
}

std::vector<const Point*> standing_points(const FollowedRun& run, const TrialRecord& trial) {
  auto points = run.history().points_of(trial);
  std::erase_if(points, [&](const Point* point) { return point->step > trial.step; });
  return points;
}

}  // namespace perdure

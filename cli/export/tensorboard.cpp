#include <fmt/format.h>

#include <perdure/lineage.hpp>

#include "cli/export/destination.hpp"
#include "cli/export/event_file.hpp"
#include "cli/export/trial_exports.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

constexpr std::string_view event_file_stem = "events.out.tfevents.perdure.";

std::string events_of(const FollowedRun& run, const TrialRecord& trial) {
  const auto start = trial.attempts.front().started_at;
  EventFile file(start);
  file.add_hyperparameters(start, reported_params(trial), export_name(trial.id));
  std::uint64_t logs = 0;
  for (const auto* point : standing_points(run, trial))
    file.add_scalars(point->time, point->is_report ? point->step : ++logs, point->metrics,
                     point->is_report ? "" : "log/");
  if (is_finished(trial.state)) file.add_end(trial.attempts.back().ended_at, has_succeeded(trial.state));
  return file.bytes();
}

}  // namespace

// A running TensorBoard reads each file on from where it was, and then any file with a later name. So a file
// only ever grows, and one that no longer holds is followed by another. It is emptied and not removed, since
// TensorBoard gives up on a folder if the file that it is reading goes.
void export_to_tensorboard(const FollowedRun& run, const TrialRecord& trial,
                           const std::filesystem::path& destination) {
  if (trial.attempts.empty()) return;
  const auto folder = destination / export_name(trial.id);
  make_folders(folder);
  auto files = list_directory(folder);
  std::erase_if(files,
                [](const auto& file) { return !file.filename().native().starts_with(event_file_stem); });
  const auto wanted = events_of(run, trial);
  if (!files.empty()) {
    const auto present = read_whole_file(files.back());
    if (present == wanted) return;
    if (!present.empty() && wanted.starts_with(present))
      return extend_file(files.back(), std::string_view(wanted).substr(present.size()));
    overwrite_file(files.back(), "");
  }
  overwrite_file(folder / fmt::format("{}{:06}", event_file_stem, files.size()), wanted);
}

}  // namespace perdure

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <perdure/lineage.hpp>
#include <sstream>

#include "cli/export/destination.hpp"
#include "cli/export/trial_exports.hpp"
#include "cli/views/columns.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view checkpoint_stem = "checkpoint_";

/// As Python writes it, with bare NaN and Infinity; but in a row's parameters those words are text.
std::string python_json(const Json& value, bool is_row) {
  if (value.is_string() && number_of(value)) return value.get<std::string>();
  if (!value.is_structured()) return dump(value);
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const auto text =
        is_row && item.key() == "config" ? dump(item.value()) : python_json(item.value(), false);
    parts.push_back(value.is_object() ? fmt::format("{}:{}", dump(item.key()), text) : text);
  }
  const auto inner = fmt::to_string(fmt::join(parts, ","));
  return value.is_object() ? "{" + inner + "}" : "[" + inner + "]";
}

void flatten_with_slashes(const Json& map, const std::string& prefix, Json& flat) {
  for (const auto& item : map.items()) {
    if (item.value().is_object()) {
      flatten_with_slashes(item.value(), prefix + item.key() + "/", flat);
    } else {
      flat[prefix + item.key()] = item.value().is_null() ? Json("") : item.value();
    }
  }
}

double seconds_trained(const TrialRecord& trial, const Point& point) {
  Duration total{};
  for (const auto& attempt : trial.attempts) {
    if (attempt.number > point.attempt) break;
    const auto end = attempt.number == point.attempt ? point.time : attempt.ended_at;
    // What an attempt did before the head went away comes before its idle time.
    total += end - attempt.started_at -
             (end - attempt.started_at > attempt.idle ? attempt.idle : Duration::zero());
  }
  return seconds_of(total);
}

/// By the attempt and step that made each.
using CheckpointNames = std::map<std::pair<std::uint32_t, std::uint64_t>, std::string>;

CheckpointNames copy_checkpoints(const RunLayout& layout, const TrialEntry& entry, const fs::path& folder) {
  CheckpointNames names;
  std::size_t count = 0;
  for (const auto& checkpoint : entry.checkpoints) {
    if (is_borrowed(entry.record, checkpoint.id)) continue;
    const auto name = fmt::format("{}{:06}", checkpoint_stem, count++);
    const auto source = layout.checkpoint(checkpoint.id);
    const auto draft = folder / (name + ".new");
    try {
      copy_folder(source, draft);
    } catch (const FileError&) {
      if (path_exists(source)) throw;
    }
    // A live run may have dropped it meanwhile, and the copy may then lack files.
    if (!path_exists(source)) {
      fs::remove_all(draft);
      continue;
    }
    move_path(draft, folder / name);
    names.try_emplace({checkpoint.id.attempt, checkpoint.step}, name);
  }
  return names;
}

std::vector<Json> result_rows(const FollowedRun& run, const TrialRecord& trial,
                              const CheckpointNames& checkpoints) {
  std::vector<Json> rows;
  double seconds_before = 0;
  for (const auto* point : standing_points(run, trial)) {
    const auto checkpoint = checkpoints.find({point->attempt, point->step});
    const auto seconds = seconds_trained(trial, *point);
    const auto time = std::chrono::system_clock::to_time_t(point->time);
    auto& row = rows.emplace_back(point->metrics);
    for (const std::string key : {"trial_id", "done", "checkpoint_dir_name", "config"}) {
      if (row.contains(key)) row["reported_" + key] = point->metrics[key];
    }
    row.emplace("timestamp", time);
    row.emplace("date", fmt::format("{:%Y-%m-%d_%H-%M-%S}", fmt::localtime(time)));
    row.emplace("time_this_iter_s", seconds - std::exchange(seconds_before, seconds));
    row.emplace(running_time_key, seconds);
    row[std::string(step_key)] = point->step;
    row["trial_id"] = fmt::format("{:05}", trial.id);
    row["done"] = has_succeeded(trial.state) && point->step == trial.step;
    row["checkpoint_dir_name"] = checkpoint != checkpoints.end() ? Json(checkpoint->second) : Json();
    row["config"] = params_of(trial, point->attempt);
  }
  return rows;
}

std::string progress_csv(const std::vector<Json>& rows) {
  Columns columns("metrics");
  std::vector<Json> flat_rows;
  for (auto row : rows) {
    row.erase("config");
    flatten_with_slashes(row, "", flat_rows.emplace_back(Json::object()));
    columns.learn(flat_rows.back());
  }
  std::ostringstream out;
  Table table(Table::Style::csv, out);
  Table::Row heading;
  columns.add_names(heading);
  table.add(heading);
  for (const auto& row : flat_rows) {
    Table::Row cells;
    columns.add_cells(cells, row);
    table.add(cells);
  }
  return out.str();
}

}  // namespace

void export_to_ray(const FollowedRun& run, const TrialEntry& entry, const fs::path& destination,
                   bool with_checkpoints) {
  const auto& trial = entry.record;
  const auto folder = destination / export_name(trial.id);
  make_folders(folder);
  for (const auto& path : list_directory(folder)) {
    const auto name = path.filename().native();
    if (name.starts_with(checkpoint_stem) || name == "error.txt" || name == "progress.csv")
      fs::remove_all(path);
  }
  const auto checkpoints =
      with_checkpoints ? copy_checkpoints(run.stored().layout(), entry, folder) : CheckpointNames();
  const auto rows = result_rows(run, trial, checkpoints);
  std::string lines;
  for (const auto& row : rows) lines += python_json(row, true) + "\n";
  overwrite_file(folder / "params.json", json_text(trial.params) + "\n");
  overwrite_file(folder / "result.json", lines);
  if (!rows.empty()) overwrite_file(folder / "progress.csv", progress_csv(rows));
  if (has_failed(trial.state) && !trial.attempts.empty())
    overwrite_file(folder / "error.txt", filter_for_terminal(trial.attempts.back().detail) + "\n");
}

}  // namespace perdure

#include "cli/queries/stored_run.hpp"

#include <fmt/format.h>

#include <iostream>
#include <perdure/input_error.hpp>
#include <set>
#include <utility>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "host/run_lock.hpp"
#include "host/wall_time.hpp"
#include "policy/orders.hpp"
#include "policy/session.hpp"
#include "storage/files.hpp"
#include "storage/journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view runs_folder = "perdure-runs";
constexpr std::string_view how_to_start = "Start a run with: perdure run FILE";
constexpr std::size_t most_listed_runs = 10;

bool holds_run(const fs::path& directory) {
  std::error_code unreadable;
  return fs::is_directory(RunLayout(directory).journal(), unreadable);
}

/// Lists the runs directly inside the folders, or gives `otherwise`.
std::string point_to_runs(const std::vector<fs::path>& folders, std::string_view otherwise) {
  std::set<fs::path> runs;
  for (const auto& folder : folders) {
    std::error_code unreadable;
    for (fs::directory_iterator item(folder, unreadable), end; item != end; item.increment(unreadable)) {
      if (holds_run(item->path())) runs.insert(item->path().lexically_normal());
    }
  }
  if (runs.empty()) return std::string(otherwise);
  std::string text = "Name one of these run directories:";
  std::size_t listed = 0;
  for (const auto& run : runs) {
    if (listed++ == most_listed_runs)
      return fmt::format("{}\n  and {} more", text, runs.size() - most_listed_runs);
    text += "\n  " + shell_quote(run.native());
  }
  return text;
}

void count_time_since_last_event(RunRecord& run) {
  const auto now = wall_time();
  if (!run.ended && now > run.last_event_at) run.running_time += now - std::exchange(run.last_event_at, now);
}

[[noreturn]] void refuse(const fs::path& directory, std::string_view problem, std::string_view next_step) {
  throw InputError(fmt::format("{} {}. {}", shell_quote(directory.native()), problem, next_step));
}

}  // namespace

fs::path locate_run(const fs::path& directory) {
  std::error_code error;
  const auto journal = fs::status(RunLayout(directory).journal(), error);
  if (fs::is_directory(journal) && !directory.empty()) return fs::canonical(directory);
  if (!fs::status_known(journal))
    refuse(directory, "cannot be read: " + error.message(), "Check the path and its permissions.");

  const auto given = fs::status(directory, error);
  if (fs::is_directory(given)) {
    refuse(directory, "holds no run", point_to_runs({directory, directory / runs_folder}, how_to_start));
  }
  if (!fs::exists(given)) {
    refuse(directory, "does not exist", point_to_runs({directory.parent_path(), runs_folder}, how_to_start));
  }
  const auto extension = directory.extension();
  const bool is_experiment = extension == ".yaml" || extension == ".yml" || extension == ".json";
  refuse(directory,
         is_experiment ? "is an experiment file, not a run directory" : "is a file, not a run directory",
         point_to_runs({directory.parent_path() / runs_folder, runs_folder},
                       is_experiment ? "Start its run with: " + command_text("run", directory)
                                     : std::string(how_to_start)));
}

void refuse_newer_run(const fs::path& directory, const std::exception& error) {
  refuse(directory, fmt::format("was written by a newer Perdure: {}", printable(error.what())),
         "Upgrade Perdure to open it.");
}

StoredRun::StoredRun(const fs::path& directory)
    : layout_(locate_run(directory)), journal_(make_rocksdb_reader(layout_.journal())) {
  std::string stale_lease;
  live_ = RunLock::is_held(layout_.lock(), &stale_lease);
  journal_->open();
  // Looking on both sides of the snapshot keeps a run that starts or ends meanwhile from passing for dead.
  live_ = live_ || RunLock::is_held(layout_.lock(), &stale_lease);
  try {
    state_ = load_state(*journal_);
  } catch (const NewerFormatError& error) {
    refuse_newer_run(directory, error);
  }
  if (state_.run.events == 0) {
    refuse(directory, "holds no run yet", live_ ? "It is starting; try again in a moment." : how_to_start);
  }
  if (live_) {
    count_time_since_last_event(state_.run);
    return;
  }
  for (const auto& event : finish_stopping(state_)) apply(state_, event);
  for (const auto& event : close_open_attempts(state_)) apply(state_, event);
}

void StoredRun::warn_of_lost_end() const {
  if (live_) return;
  try {
    const auto strays = find_strays(layout_, state_);
    // A session may have begun meanwhile.
    if (strays.empty() || RunLock::is_held(layout_.lock())) return;
    std::cerr << fmt::format("warning: {}. See: {}\n", printable(describe_strays(layout_, strays)),
                             command_text("verify", layout_.root()));
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch)
    // A reader may have been given the journal alone.
  }
}

const TrialRecord& StoredRun::trial(TrialId id) const {
  if (id < state_.trials.size()) return state_.trials[id].record;
  const auto known = state_.trials.empty() ? "it has no trial yet"
                                           : fmt::format("ids go from 0 to {}", state_.trials.size() - 1);
  throw InputError(fmt::format("the run has no trial {}; {}", id, known));
}

ReportHistory StoredRun::read_history(ReportHistory::Keep keep) {
  ReportHistory history(keep);
  for_each_event(*journal_, 0, [&](Event event) { history.observe(std::move(event)); });
  return history;
}

}  // namespace perdure

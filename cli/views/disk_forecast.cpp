#include "cli/views/disk_forecast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>

#include "cli/views/next_steps.hpp"
#include "cli/views/phrases.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

/// How far ahead the disk forecast looks in a search with no end.
constexpr std::uint64_t unbounded_horizon = 100;

/// One that it has borrowed takes no more room.
double own_checkpoints(const TrialEntry& trial) {
  return static_cast<double>(std::ranges::count_if(
      trial.checkpoints, [&](const CheckpointRecord& each) { return !is_borrowed(trial.record, each.id); }));
}

}  // namespace

DiskForecast::DiskForecast(const RunState& state, ProgressOptions options) : options_(std::move(options)) {
  for (const auto& trial : state.trials) {
    for (const auto& checkpoint : trial.checkpoints) {
      if (!is_borrowed(trial.record, checkpoint.id)) on_checkpoint(checkpoint);
    }
    if (is_finished(trial.record.state)) on_finish(trial);
  }
}

std::vector<std::string> DiskForecast::on_commit(const CheckpointCommitted& commit, const RunState& state,
                                                 std::optional<std::uint64_t> unfinished) {
  const auto& settings = state.definition.settings;
  if (has_warned_ || !keeps_every_checkpoint(settings.checkpoints)) return {};
  on_checkpoint(commit.checkpoint);
  const auto to_finish = unfinished.value_or(unbounded_horizon);
  const auto needed = bytes_to_come(settings, state.trials[commit.trial], to_finish);
  const auto free = static_cast<double>(options_.free_bytes());
  if (needed <= free) return {};
  has_warned_ = true;
  return {fmt::format(
      "every checkpoint is kept; at {} each, {} will need about {}, and {} is free. To keep fewer, {}: {}{}",
      bytes_text(checkpoint_bytes()), counted(to_finish, "unfinished trial"), bytes_text(needed),
      bytes_text(free), options_.in_a_job ? "end this job and run in another" : "press Ctrl-C and run",
      resume_command(state, options_.directory), flags_to_keep_fewer)};
}

void DiskForecast::on_checkpoint(const CheckpointRecord& checkpoint) {
  bytes_ += static_cast<double>(checkpoint.content.bytes);
  ++checkpoints_;
  unfinished_savers_.insert(checkpoint.id.trial);
}

void DiskForecast::on_finish(const TrialEntry& trial) {
  unfinished_savers_.erase(trial.record.id);
  // One that ended before it saved says nothing about how long trials are.
  if (trial.checkpoints.empty()) return;
  ++finished_trials_;
  checkpoints_of_finished_ += own_checkpoints(trial);
}

double DiskForecast::checkpoint_bytes() const {
  return checkpoints_ > 0 ? bytes_ / checkpoints_ : 0;
}

double DiskForecast::bytes_to_come(const Settings& settings, const TrialEntry& saver,
                                   std::uint64_t trials_to_finish) const {
  const auto expected = checkpoints_per_trial(settings, saver) * static_cast<double>(trials_to_finish);
  const auto made = checkpoints_ - checkpoints_of_finished_;
  return std::max(0.0, expected - made) * checkpoint_bytes();
}

double DiskForecast::checkpoints_per_trial(const Settings& settings, const TrialEntry& saver) const {
  // Only the longest trials finish before the end. Most stay paused, and show what becomes of the rest.
  if (const auto* asha = std::get_if<Asha>(&settings.scheduler); asha != nullptr && asha->promote)
    return (checkpoints_ - checkpoints_of_finished_) /
           std::max(1.0, static_cast<double>(unfinished_savers_.size()));
  if (finished_trials_ > 0) return checkpoints_of_finished_ / finished_trials_;
  // Under a scheduler that stops trials the first are the longest, and most of the others stop early.
  if (!std::holds_alternative<Fifo>(settings.scheduler) && !std::holds_alternative<Pbt>(settings.scheduler))
    return 1;
  const auto so_far = own_checkpoints(saver);
  const auto& rules = settings.stop.thresholds;
  const auto last_step = std::ranges::find(rules, step_key, &Threshold::key);
  if (last_step == rules.end() || settings.checkpoints.every_time) return so_far;
  const auto every = std::max<std::uint64_t>(settings.checkpoints.every_reports, 1);
  return std::max(so_far, last_step->value / static_cast<double>(every));
}

}  // namespace perdure

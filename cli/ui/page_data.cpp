#include "cli/ui/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>
#include <set>

#include "cli/ui/log_tails.hpp"
#include "cli/ui/page_curves.hpp"
#include "cli/views/failures.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "cli/views/time_left.hpp"
#include "messages/json.hpp"
#include "policy/retention.hpp"
#include "policy/wind_down.hpp"
#include "search/distribution.hpp"
#include "search/space.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_failure_groups = 20;
constexpr std::size_t longest_page_value = 2000;

/// An attempt that a dead run left open has changed with no event.
bool may_have_changed(const FollowedRun& run, const TrialRecord& trial, std::uint64_t since) {
  return run.revision_of(trial.id) > since || !is_finished(trial.state) ||
         (!trial.attempts.empty() && !run.state().run.ended && !run.stored().live());
}

double page_seconds(Duration duration) {
  return seconds_of(std::chrono::round<std::chrono::milliseconds>(duration));
}

/// A browser's numbers are doubles.
bool is_exact_in_a_browser(const Json& number) {
  constexpr double largest = 9007199254740992.0;
  return number.is_number_float() || std::abs(number.get<double>()) < largest;
}

/// Pairs, since a browser would reorder an object's keys, and takes `__proto__` for its own.
Json pairs_json(const Json& map) {
  auto pairs = Json::array();
  for (const auto& [key, value] : flatten(map)) {
    const bool stays = value->is_number() && is_exact_in_a_browser(*value);
    pairs.push_back(Json::array(
        {printable(key), stays ? *value : Json(shorten(printable(text_of(*value)), longest_page_value))}));
  }
  return pairs;
}

class PlaceNames {
 public:
  explicit PlaceNames(const RunState& state) : with_nodes_(spans_nodes(state)) {
    for (const auto& gpu : state.gpus) labels_[{gpu.node, gpu.uuid}] = gpu_label(gpu, with_nodes_);
  }

  /// The attempt's GPUs, or else its nodes.
  [[nodiscard]] std::set<std::string> of(const AttemptRecord& attempt) const {
    std::set<std::string> places;
    for (const auto& rank : attempt.ranks) {
      if (rank.gpus.empty()) places.insert(with_nodes_ ? printable(rank.node) : "CPUs");
      for (const auto& gpu : rank.gpus) {
        const auto label = labels_.find({rank.node, gpu.uuid});
        places.insert(label != labels_.end() ? label->second : printable(gpu.uuid));
      }
    }
    return places;
  }

 private:
  bool with_nodes_;
  std::map<std::pair<std::string, std::string>, std::string> labels_;
};

std::string_view outcome_on_page(const TrialRecord& trial, const AttemptRecord& attempt) {
  if (!attempt.outcome) return "running";
  return attempt.outcome == Outcome::stopped && reached_its_limit(trial) ? "at its limit"
                                                                         : name_of(*attempt.outcome);
}

Json page_attempt(const FollowedRun& run, const PlaceNames& places, const TrialRecord& trial,
                  const AttemptRecord& attempt) {
  const auto& rank = attempt.ranks.front();
  return {{"number", attempt.number},
          {"start", page_seconds(run.running_time_at(attempt.started_at))},
          {"end", attempt.outcome ? Json(page_seconds(run.running_time_at(attempt.ended_at))) : Json()},
          {"outcome", outcome_on_page(trial, attempt)},
          {"places", places.of(attempt)},
          {"host", Json::array({attempt.host_memory.level.peak, rank.memory})},
          {"gpu", Json::array({attempt.gpu_memory.level.peak,
                               rank.gpus.empty() ? 0 : latest_size(rank.gpus.front(), attempt)})}};
}

Json page_trial(const FollowedRun& run, const PlaceNames& places, const TrialRecord& trial) {
  auto attempts = Json::array();
  for (const auto& attempt : trial.attempts) {
    if (!attempt.ranks.empty()) attempts.push_back(page_attempt(run, places, trial, attempt));
  }
  Json scored_at;
  for (const auto* point : run.history().points_of(trial)) {
    if (point->score && point->step <= trial.step) scored_at = page_seconds(run.running_time_at(point->time));
  }
  return {{"id", trial.id},
          {"state", name_of(trial.state)},
          {"status", state_text(trial)},
          {"atLimit", trial.state == TrialState::stopped && reached_its_limit(trial)},
          {"step", trial.step},
          {"seconds", page_seconds(running_time(trial, run.state().run.last_event_at))},
          {"score", trial.score ? json_number(*trial.score) : Json()},
          {"scoredAt", std::move(scored_at)},
          {"params", pairs_json(reported_params(trial))},
          {"metrics", pairs_json(run.history().latest_metrics(trial))},
          {"attempts", std::move(attempts)}};
}

Json failure_groups_json(const RunState& state) {
  auto groups = Json::array();
  for (const auto& group : group_failures(state)) {
    if (groups.size() < most_failure_groups)
      groups.push_back({{"cause", group.cause}, {"trials", group.trials}});
  }
  std::vector<TrialId> infeasible;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state == TrialState::infeasible) infeasible.push_back(trial.id);
  }
  if (!infeasible.empty())
    groups.push_back({{"cause", "No device has enough memory."}, {"trials", infeasible}});
  return groups;
}

Json best_on_page(const FollowedRun& run) {
  const auto best = best_trials(run.state(), 1);
  if (best.empty()) return {{"trial", nullptr}, {"text", no_result_paragraph(run.state())}};
  const auto& entry = *best.front().trial;
  const auto checkpoint = best_checkpoint(entry, run.state().definition.settings.checkpoints);
  if (!checkpoint) return {{"trial", entry.record.id}, {"text", "It has no checkpoint."}};
  const auto path = RunLayout(run.directory_as_typed()).checkpoint(checkpoint->record->id);
  return {{"trial", entry.record.id},
          {"text", fmt::format("Its best checkpoint, of step {}:\n  {}\n", checkpoint->record->step,
                               printable(path.native()))}};
}

Json logarithmic_names(const Settings& settings) {
  auto names = Json::array();
  for (const auto& parameter : settings.space) {
    if (is_logarithmic(parameter.distribution)) names.push_back(printable(dotted(parameter.path)));
  }
  return names;
}

}  // namespace

Json run_json(const FollowedRun& run, std::uint64_t since) {
  const auto& state = run.state();
  const auto& settings = state.definition.settings;
  const bool live = run.stored().live();
  const bool running = live && !state.run.ended;
  auto headway = headway_of(state, state.run.last_event_at);
  if (!running) headway.left.reset();
  const PlaceNames places(state);
  Json json{{"epoch", std::to_string(run.epoch())},
            {"revision", run.revision()},
            {"name", printable(settings.name)},
            {"state", run_state_name(state.run, live)},
            {"heading", heading_paragraph(state, live) + gpus_paragraph(state, running)},
            {"headway", headway_text(headway)},
            {"total", headway.total ? Json(*headway.total) : Json()},
            {"now", page_seconds(state.run.running_time)},
            {"metric", printable(settings.metric)},
            {"mode", name_of(settings.mode)},
            {"numericKeys", numeric_keys(run)},
            {"logarithmic", logarithmic_names(settings)},
            {"best", best_on_page(run)},
            {"failures", failure_groups_json(state)},
            {"nextSteps", next_steps_paragraph(state, running, run.directory_as_typed())}};
  auto& trials = json["trials"] = Json::array();
  for (const auto& [trial, checkpoints] : state.trials) {
    if (may_have_changed(run, trial, since)) trials.push_back(page_trial(run, places, trial));
  }
  return json;
}

Json trial_page_json(const FollowedRun& run, const Backdrop& backdrop, TrialId trial, std::size_t log_bytes) {
  auto json = story_json(tell_story(backdrop, run.notes(), trial));
  json["log"] =
      log_bytes > 0 ? Json(log_tail(run.stored().layout(), run.stored().trial(trial), log_bytes)) : Json();
  return json;
}

}  // namespace perdure

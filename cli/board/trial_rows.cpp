#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/board/board_rows.hpp"
#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"
#include "policy/wind_down.hpp"

namespace perdure {
namespace {

constexpr std::size_t widest_value = 24;
constexpr std::size_t most_parameters = 40;

/// Constants say nothing about a trial. A host program's trials may have parameters that are in no space.
std::vector<std::string> telling_parameters(const Settings& settings,
                                            const std::vector<ListedTrial>& trials) {
  std::vector<std::string> names;
  for (const auto& [trial, params] : trials) {
    for (auto& [name, value] : flatten(*params)) {
      if (names.size() < most_parameters && std::ranges::count(names, name) == 0 &&
          !is_constant(settings, name))
        names.push_back(std::move(name));
    }
  }
  return names;
}

std::string cell_text(const Json& value) {
  const bool is_fraction = value.is_number_float();
  return is_fraction ? fmt::format("{:.4g}", value.get<double>()) : shorten(value_text(value), widest_value);
}

std::string activity_of(const TrialRecord& trial) {
  if (trial.state != TrialState::running || !trial.order) return std::string(name_of(trial.state));
  return trial.order == OrderVerb::pause ? "pausing" : "stopping";
}

StyledLine trial_cells(const Scene& scene, const ListedTrial& listed, const std::vector<std::string>& names) {
  const auto& [trial, params] = listed;
  StyledLine cells{{std::to_string(trial->id)},
                   {activity_of(*trial), tint_of(trial->state)},
                   {std::to_string(trial->step)},
                   {duration_text(std::max(running_time(*trial, scene.now), Duration::zero()))}};
  const auto score = listed.score();
  if (!scene.state.definition.settings.metric.empty())
    cells.push_back({score ? number_text(*score) : "", Tint::strong});
  for (const auto& name : names) {
    const auto* value = find_key(*params, name);
    cells.push_back({value != nullptr ? cell_text(*value) : ""});
  }
  return cells;
}

BoardSection table_of(const Scene& scene, std::string title, std::size_t items,
                      const std::vector<ListedTrial>& trials) {
  const auto& settings = scene.state.definition.settings;
  const auto names = telling_parameters(settings, trials);
  StyledLine heading{{"trial"}, {"state"}, {"step"}, {"time"}};
  if (!settings.metric.empty()) heading.push_back({shorten(printable(settings.metric), widest_value)});
  for (const auto& name : names) heading.push_back({shorten(printable(name), widest_value)});
  for (auto& cell : heading) cell.tint = Tint::faint;
  std::vector<StyledLine> rows{std::move(heading)};
  for (const auto& listed : trials) rows.push_back(trial_cells(scene, listed, names));
  rows = align_cells(std::move(rows));
  return {std::move(title), items, rows.front(), {rows.begin() + 1, rows.end()}};
}

}  // namespace

Tint tint_of(TrialState state) {
  if (has_failed(state)) return Tint::bad;
  if (state == TrialState::running) return Tint::busy;
  if (state == TrialState::paused) return Tint::caution;
  return state == TrialState::completed ? Tint::good : Tint::plain;
}

BoardSection best_section(const Scene& scene, std::size_t most) {
  return table_of(scene, "Best", 0, list_best(scene.state, most));
}

BoardSection running_section(const Scene& scene, std::size_t most) {
  return table_of(scene, "Running", TrialCounts(scene.state).of(TrialState::running),
                  list_running(scene.state, most));
}

BoardSection failures_section(const Scene& scene, std::size_t most) {
  struct Mishap {
    const TrialRecord* trial;
    const AttemptRecord* attempt;
  };
  // The latest of each trial, so that one that keeps failing hides no other.
  std::vector<Mishap> mishaps;
  for (const auto& [trial, checkpoints] : scene.state.trials) {
    const auto latest =
        std::ranges::find_if(std::views::reverse(trial.attempts), is_mishap, &AttemptRecord::outcome);
    if (latest != trial.attempts.rend()) mishaps.push_back({&trial, &*latest});
  }
  BoardSection section{"Recent failures", mishaps.size()};
  const auto last = mishaps.begin() + static_cast<std::ptrdiff_t>(std::min(most, mishaps.size()));
  std::ranges::partial_sort(mishaps, last, std::greater{},
                            [](const Mishap& each) { return each.attempt->ended_at; });
  for (const auto& [trial, attempt] : std::ranges::subrange(mishaps.begin(), last)) {
    const auto ago = std::max(scene.now - attempt->ended_at, Duration::zero());
    section.rows.push_back(
        {{fmt::format("trial {}", trial->id)},
         {duration_text(std::chrono::floor<std::chrono::seconds>(ago)) + " ago", Tint::faint},
         {fmt::format("now {}", name_of(trial->state)), tint_of(trial->state)},
         {one_line_cause(attempt->outcome.value_or(Outcome::error), attempt->detail)}});
  }
  section.rows = align_cells(std::move(section.rows));
  return section;
}

}  // namespace perdure

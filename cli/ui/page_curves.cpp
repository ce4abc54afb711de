#include "cli/ui/page_curves.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "cli/views/text.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_curve_points = 300;
constexpr std::size_t most_numeric_keys = 200;

/// Keeps both ends, and of each stretch between them the lowest and the highest point, so that spikes show.
Json thinned(const std::vector<std::pair<std::uint64_t, double>>& points) {
  const auto stretch = points.size() <= most_curve_points ? 1 : 2 * points.size() / most_curve_points + 1;
  std::set<std::size_t> kept{0, points.size() - 1};
  for (std::size_t from = 0; from < points.size(); from += stretch) {
    const auto part = std::span(points).subspan(from, std::min(stretch, points.size() - from));
    const auto [low, high] = std::ranges::minmax_element(part, {}, &std::pair<std::uint64_t, double>::second);
    for (const auto& extreme : {low, high})
      kept.insert(from + static_cast<std::size_t>(extreme - part.begin()));
  }
  auto curve = Json::array();
  for (const auto index : kept) curve.push_back(Json::array({points[index].first, points[index].second}));
  return curve;
}

const Json* value_under(const Json& metrics, const std::string& printable_key) {
  if (const auto* value = find_key(metrics, printable_key)) return value;
  if (printable_key.find('\\') == std::string::npos) return nullptr;
  for (const auto& [key, value] : flatten(metrics)) {
    if (printable(key) == printable_key) return value;
  }
  return nullptr;
}

}  // namespace

std::vector<std::string> numeric_keys(const FollowedRun& run) {
  const auto& metric = run.state().definition.settings.metric;
  std::vector<std::string> keys;
  if (!metric.empty()) keys.push_back(printable(metric));
  for (const auto& [trial, checkpoints] : run.state().trials) {
    // Keys seldom differ between trials, and a whole history takes long to go through.
    const auto metrics = trial.id < most_numeric_keys ? run.history().latest_metrics(trial) : trial.metrics;
    const auto* ranked = find_key(metrics, metric);
    for (const auto& [key, value] : flatten(metrics)) {
      if (keys.size() == most_numeric_keys) return keys;
      if (value != ranked && number_of(*value) && std::ranges::count(keys, printable(key)) == 0)
        keys.push_back(printable(key));
    }
  }
  return keys;
}

Json curves_json(const FollowedRun& run, const std::string& metric, std::uint64_t since) {
  const bool is_score = metric == printable(run.state().definition.settings.metric);
  auto curves = Json::array();
  for (const auto& [trial, checkpoints] : run.state().trials) {
    if (run.revision_of(trial.id) <= since) continue;
    std::vector<std::pair<std::uint64_t, double>> points;
    for (const auto* point : run.history().points_of(trial)) {
      const auto* value = is_score ? nullptr : value_under(point->metrics, metric);
      auto number = is_score ? point->score : std::nullopt;
      if (value != nullptr) number = number_of(*value);
      if (number && std::isfinite(*number) && point->step <= trial.step)
        points.emplace_back(point->step, *number);
    }
    curves.push_back(Json::array({trial.id, points.empty() ? Json::array() : thinned(points)}));
  }
  return {
      {"epoch", std::to_string(run.epoch())}, {"revision", run.revision()}, {"curves", std::move(curves)}};
}

}  // namespace perdure

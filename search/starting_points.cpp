#include "search/starting_points.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "messages/json.hpp"
#include "messages/scheduling.hpp"
#include "search/distribution.hpp"

namespace perdure {
namespace {

/// The value as the space writes it: 1.0 for 1, if the options hold only the former.
const Json* as_listed(const Parameter& parameter, const Json* value) {
  if (value == nullptr || is_range(parameter.distribution)) return value;
  const Json* equal = nullptr;
  for (const Json& option : parameter.arguments) {
    if (!same_value(option, *value)) continue;
    if (dump(option) == dump(*value)) return &option;
    if (equal == nullptr) equal = &option;
  }
  return equal != nullptr ? equal : value;
}

/// The first value of the parameter that meets all the conditions, or else the first that one of them names.
const Json* value_meeting(const Parameter& parameter, const std::vector<const Condition*>& conditions) {
  for (const Json& value : conditions.front()->values) {
    const auto allows = [&](const Condition* condition) { return has_value(condition->values, value); };
    if (can_draw(parameter, value) && std::ranges::all_of(conditions, allows)) return &value;
  }
  return &conditions.front()->values.at(0);
}

}  // namespace

StartingPoints::StartingPoints(const Space& space, const std::vector<StartingPoint>& points)
    : space_(&space) {
  for (const StartingPoint& point : points) {
    claim_order_.push_back(points_.size());
    points_.push_back(read(point.params));
  }
  std::ranges::stable_sort(claim_order_, std::greater{},
                           [&](std::size_t point) { return points_[point].given.size(); });
}

StartingPoints::Point StartingPoints::read(const Json& params) const {
  const Space& space = *space_;
  const Assignment given = space.values_in(params);
  Assignment values = given;
  std::vector<std::vector<const Condition*>> demands(space.size());
  for (const std::size_t index : space.dependency_order() | std::views::reverse) {
    if (values[index] == nullptr && !demands[index].empty()) {
      values[index] = value_meeting(space[index], demands[index]);
    }
    values[index] = as_listed(space[index], values[index]);
    if (values[index] == nullptr) continue;
    for (std::size_t nth = 0; nth < space[index].when.size(); ++nth) {
      demands[space.parents(index)[nth]].push_back(&space[index].when[nth]);
    }
  }
  // No trial could ever have a value that the point's other values make inactive.
  const std::vector<bool> active = space.active(values);
  Point point;
  for (std::size_t index = 0; index < space.size(); ++index) {
    if (values[index] == nullptr || !active[index]) continue;
    (given[index] != nullptr ? point.given : point.implied).push_back({index, *values[index]});
  }
  return point;
}

Assignment StartingPoints::values_of(std::size_t point) const {
  Assignment values(space_->size());
  for (const auto& [parameter, value] : points_[point].given) values[parameter] = &value;
  for (const auto& [parameter, value] : points_[point].implied) values[parameter] = &value;
  return values;
}

void StartingPoints::observe(const TrialRecord& trial) {
  if (points_.empty()) return;
  const Assignment values = space_->values_in(initial_params(trial));
  const auto is_met = [&](const Value& wanted) {
    return values[wanted.parameter] != nullptr && same_value(*values[wanted.parameter], wanted.value);
  };
  for (Point& point : points_) {
    const bool matches = !trial.added && std::ranges::all_of(point.given, is_met);
    const bool changed = matches ? point.matches.insert(trial.id).second : point.matches.erase(trial.id) > 0;
    next_is_stale_ = next_is_stale_ || changed;
  }
}

std::optional<std::size_t> StartingPoints::next() {
  if (next_is_stale_) next_ = find_next();
  next_is_stale_ = false;
  return next_;
}

std::optional<std::size_t> StartingPoints::find_next() const {
  std::optional<std::size_t> first;
  std::set<TrialId> claimed;
  for (const std::size_t point : claim_order_) {
    const auto& matches = points_[point].matches;
    const auto trial = std::ranges::find_if(matches, [&](TrialId id) { return !claimed.contains(id); });
    if (trial != matches.end()) {
      claimed.insert(*trial);
    } else if (!first || point < *first) {
      first = point;
    }
  }
  return first;
}

}  // namespace perdure

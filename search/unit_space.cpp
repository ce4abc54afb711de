#include "search/unit_space.hpp"

#include <algorithm>
#include <utility>

#include "messages/json.hpp"

namespace perdure {
namespace {

std::vector<std::uint64_t> levels_among(const Dimension& dimension, const Json& values) {
  std::vector<std::uint64_t> levels;
  if (dimension.kind() == Dimension::Kind::categorical) {
    for (std::uint64_t level = 0; level <= dimension.last_level(); ++level) {
      const Json value = dimension.value_at(dimension.centre_of(level));
      if (has_value(values, value)) levels.push_back(level);
    }
  } else if (dimension.kind() == Dimension::Kind::ordered) {
    for (const Json& value : values) {
      if (dimension.holds(value)) levels.push_back(dimension.level_at(dimension.unit_of(value).value()));
    }
  }
  return levels;
}

std::size_t count_leaves(const Json& value) {
  if (!value.is_object()) return 1;
  std::size_t leaves = 0;
  for (const Json& inner : value) leaves += count_leaves(inner);
  return leaves;
}

}  // namespace

UnitSpace::UnitSpace(const Space& space) : space_(&space) {
  // A constant has no dimension, so a condition on it takes on the constant's own rules.
  std::vector<std::vector<Rule>> rules(space.size());
  std::vector<std::size_t> dimension_of(space.size());
  for (const std::size_t index : space.dependency_order()) {
    for (std::size_t nth = 0; nth < space[index].when.size(); ++nth) {
      const std::size_t parent = space.parents(index)[nth];
      const Json& wanted = space[index].when[nth].values;
      if (space[parent].distribution != Distribution::constant) {
        rules[index].push_back(
            {dimension_of[parent], levels_among(dimensions_[dimension_of[parent]], wanted)});
      } else if (has_value(wanted, space[parent].arguments.at(0))) {
        rules[index].insert(rules[index].end(), rules[parent].begin(), rules[parent].end());
      } else {
        rules[index].emplace_back();
      }
    }
    if (space[index].distribution == Distribution::constant) continue;
    dimension_of[index] = size();
    dimensions_.emplace_back(space[index]);
    parameters_.push_back(index);
    rules_.push_back(rules[index]);
  }
}

bool UnitSpace::is_active(std::size_t index, const UnitPoint& point) const {
  return std::ranges::all_of(rules_[index], [&](const Rule& rule) {
    if (rule.levels.empty() || is_absent(point[rule.dimension])) return false;
    const std::uint64_t level = dimensions_[rule.dimension].level_at(point[rule.dimension]);
    return std::ranges::find(rule.levels, level) != rule.levels.end();
  });
}

void UnitSpace::settle(UnitPoint& point) const {
  for (std::size_t index = 0; index < size(); ++index) {
    const bool has_value = !is_absent(point[index]) && is_active(index, point);
    point[index] = has_value ? dimensions_[index].snap(point[index]) : absent;
  }
}

std::optional<Placement> UnitSpace::place(const Json& params) const {
  const Space& space = *space_;
  const Assignment values = space.values_in(params);
  const std::vector<bool> active = space.active(values);
  Placement placement{.point = UnitPoint(size(), absent)};
  for (std::size_t index = 0; index < size(); ++index) {
    const Json* value = values[parameters_[index]];
    if (value == nullptr || !active[parameters_[index]]) continue;
    const auto unit = dimensions_[index].unit_of(*value);
    if (!unit || *unit < -margin || *unit > 1 + margin) return std::nullopt;
    placement.point[index] = *unit;
    if (!dimensions_[index].holds(*value)) placement.in_space = false;
  }
  std::size_t leaves = 0;
  for (std::size_t index = 0; index < space.size(); ++index) {
    if (!active[index]) continue;
    const bool is_constant = space[index].distribution == Distribution::constant;
    if (values[index] == nullptr || (is_constant && *values[index] != space[index].arguments.at(0))) {
      placement.in_space = false;
    } else {
      leaves += count_leaves(*values[index]);
    }
  }
  if (leaves != count_leaves(params)) placement.in_space = false;
  return placement;
}

UnitPoint UnitSpace::coordinates_of(const Assignment& values) const {
  UnitPoint point(size(), absent);
  for (std::size_t index = 0; index < size(); ++index) {
    const Json* value = values[parameters_[index]];
    if (value != nullptr)
      point[index] = dimensions_[index].snap(dimensions_[index].unit_of(*value).value_or(0.5));
  }
  return point;
}

Json UnitSpace::params_at(const UnitPoint& point, Assignment fixed, std::uint64_t seed, TrialId trial) const {
  std::vector<Json> chosen(size());
  for (std::size_t index = 0; index < size(); ++index) {
    if (fixed[parameters_[index]] != nullptr || is_absent(point[index])) continue;
    chosen[index] = dimensions_[index].value_at(point[index]);
    fixed[parameters_[index]] = &chosen[index];
  }
  return space_->sample(seed, trial, std::move(fixed));
}

}  // namespace perdure

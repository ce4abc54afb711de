#include "search/mutator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "messages/json.hpp"
#include "search/distribution.hpp"

namespace perdure {
namespace {

using KeyPath = std::span<const std::string>;

void set_param(Json& params, KeyPath path, const Json& value) {
  Json* place = &params;
  for (const std::string& key : path) {
    if (!place->is_object()) *place = Json::object();
    place = &(*place)[key];
  }
  *place = value;
}

/// Also removes the maps that this leaves empty. The parameter must be there.
void erase_param(Json& params, KeyPath path) {
  Json& inner = params.at(path.front());
  if (path.size() > 1) erase_param(inner, path.subspan(1));
  if (path.size() == 1 || inner.empty()) params.erase(path.front());
}

std::string brief_param(const Json* value) {
  if (value == nullptr) return "(not set)";
  return value->is_number_float() ? fmt::format("{:g}", value->get<double>()) : text_of(*value);
}

}  // namespace

Mutator::Mutator(const Pbt& options, std::vector<Parameter> space)
    : space_(std::move(space)),
      mutations_(space_.size()),
      resample_probability_(options.resample_probability),
      grow_factor_(options.grow_factor),
      shrink_factor_(options.shrink_factor) {
  for (std::size_t index = 0; index < space_.size(); ++index) {
    const auto named = std::ranges::find(options.hyperparam_mutations, space_[index].path, &Parameter::path);
    if (named != options.hyperparam_mutations.end()) mutations_[index] = *named;
  }
}

Mutant Mutator::mutate(const Json& params, RandomStream& random) const {
  const Assignment before = space_.values_in(params);
  const std::vector<bool> was_active = space_.active(before);

  std::vector<Json> fresh(space_.size());
  Assignment after = before;
  for (std::size_t index = 0; index < space_.size(); ++index) {
    if (mutations_[index]) {
      after[index] = &(fresh[index] = next_value(index, before[index], random));
    } else if (before[index] == nullptr && !was_active[index]) {
      after[index] = &(fresh[index] = draw(space_[index], random));
    }
  }
  const std::vector<bool> is_active = space_.active(after);

  Mutant mutant{.params = params};
  for (std::size_t index = 0; index < space_.size(); ++index) {
    const Json* from = before[index];
    const Json* to = is_active[index] ? after[index] : nullptr;
    if (from == to || (from != nullptr && to != nullptr && *from == *to)) continue;
    const auto& path = space_[index].path;
    if (to != nullptr) {
      set_param(mutant.params, path, *to);
    } else {
      erase_param(mutant.params, path);
    }
    mutant.changes.push_back(fmt::format("{} {} -> {}", dotted(path), brief_param(from), brief_param(to)));
  }
  return mutant;
}

Json Mutator::next_value(std::size_t index, const Json* value, RandomStream& random) const {
  const Parameter& mutation = *mutations_[index];
  const bool perturb = random.unit() >= resample_probability_ && value != nullptr;
  const bool up = random.up_to(1) == 1;
  if (perturb && is_range(mutation.distribution) && value->is_number()) {
    return scaled(index, value->get<double>(), up ? grow_factor_ : shrink_factor_);
  }
  if (perturb && !is_range(mutation.distribution)) {
    const Json& list = mutation.arguments;
    const auto place = find_value(list, *value) - list.begin();
    if (place < std::ssize(list)) {
      const auto next = std::clamp<std::ptrdiff_t>(place + (up ? 1 : -1), 0, std::ssize(list) - 1);
      return inside_space(index, list[static_cast<std::size_t>(next)]);
    }
  }
  return inside_space(index, draw(mutation, random));
}

Json Mutator::scaled(std::size_t index, double value, double factor) const {
  const Parameter& mutation = *mutations_[index];
  Json result = inside_space(index, nearest_value(mutation, value * factor));
  if (result != Json(value) || factor == 1) return result;
  // Rounding would hold a small integer in place for ever.
  const double step = std::max(spacing_of(mutation), spacing_of(space_[index]));
  const bool rises = (factor > 1) == (value >= 0);
  return inside_space(index, nearest_value(mutation, rises ? value + step : value - step));
}

Json Mutator::inside_space(std::size_t index, Json value) const {
  if (!is_range(space_[index].distribution) || !value.is_number()) return value;
  // A list may name a continuous range's upper bound. Moved below that, it would not be found in the list.
  if (!is_range(mutations_[index]->distribution) && spacing_of(space_[index]) == 0)
    return value.get<double>();
  return nearest_value(space_[index], value.get<double>());
}

}  // namespace perdure

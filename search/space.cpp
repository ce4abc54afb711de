#include "search/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "messages/json.hpp"
#include "search/distribution.hpp"

namespace perdure {

std::string dotted(const std::vector<std::string>& path) {
  return fmt::to_string(fmt::join(path, "."));
}

const Json* find_path(const Json& root, const std::vector<std::string>& path) {
  const Json* value = &root;
  for (const std::string& key : path) {
    const auto inner = value->find(key);
    if (inner == value->end()) return nullptr;
    value = &*inner;
  }
  return value;
}

Space::Space(std::vector<Parameter> parameters) : parameters_(std::move(parameters)), parents_(size()) {
  std::map<std::vector<std::string>, std::size_t> positions;
  for (std::size_t index = 0; index < size(); ++index) positions.emplace(parameters_[index].path, index);
  for (std::size_t index = 0; index < size(); ++index) {
    for (const Condition& condition : parameters_[index].when) {
      parents_[index].push_back(positions.at(condition.path));
    }
  }
  std::vector<bool> added(size());
  for (std::size_t index = 0; index < size(); ++index) add_to_order(index, added);
}

void Space::add_to_order(std::size_t index, std::vector<bool>& added) {
  if (added[index]) return;
  added[index] = true;
  for (const std::size_t parent : parents_[index]) add_to_order(parent, added);
  order_.push_back(index);
}

bool Space::has_dependants(std::size_t index) const {
  return std::ranges::any_of(parents_,
                             [&](const auto& parents) { return std::ranges::count(parents, index) > 0; });
}

std::vector<bool> Space::active(const Assignment& values) const {
  std::vector<bool> result(size(), true);
  for (const std::size_t index : order_) {
    for (std::size_t nth = 0; nth < parents_[index].size(); ++nth) {
      const std::size_t parent = parents_[index][nth];
      const Json& wanted = parameters_[index].when[nth].values;
      const bool matches = values[parent] == nullptr || has_value(wanted, *values[parent]);
      if (!result[parent] || !matches) result[index] = false;
    }
  }
  return result;
}

Json Space::nest(const Assignment& values) const {
  Json root = Json::object();
  for (std::size_t index = 0; index < size(); ++index) {
    if (values[index] == nullptr) continue;
    Json* place = &root;
    for (const std::string& key : parameters_[index].path) place = &(*place)[key];
    *place = *values[index];
  }
  return root;
}

Assignment Space::values_in(const Json& params) const {
  Assignment values(size());
  for (std::size_t index = 0; index < size(); ++index)
    values[index] = find_path(params, parameters_[index].path);
  return values;
}

Json Space::sample(std::uint64_t seed, TrialId trial, Assignment fixed) const {
  std::vector<Json> drawn(size());
  for (std::size_t index = 0; index < size(); ++index) {
    if (fixed[index] != nullptr) continue;
    RandomStream random(seed, trial, "space." + dotted(parameters_[index].path));
    drawn[index] = draw(parameters_[index], random);
    fixed[index] = &drawn[index];
  }
  const std::vector<bool> is_active = active(fixed);
  for (std::size_t index = 0; index < size(); ++index) {
    if (!is_active[index]) fixed[index] = nullptr;
  }
  return nest(fixed);
}

}  // namespace perdure

#include "messages/json.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace perdure {
namespace {

void collect_leaves(const Json& map, const std::string& prefix,
                    std::vector<std::pair<std::string, const Json*>>& leaves) {
  for (auto item = map.begin(); item != map.end(); ++item) {
    if (item->is_object() && !item->empty()) {
      collect_leaves(*item, prefix + item.key() + ".", leaves);
    } else {
      leaves.emplace_back(prefix + item.key(), &*item);
    }
  }
}

}  // namespace

std::string dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : dump(value);
}

Json json_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

Json finite_json(Json value) {
  if (value.is_number_float()) return json_number(value.get<double>());
  if (value.is_structured()) {
    for (auto& item : value) item = finite_json(std::move(item));
  }
  return value;
}

std::optional<double> number_of(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1.0 : 0.0;
  if (!value.is_string()) return std::nullopt;
  const auto& text = value.get_ref<const std::string&>();
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (text == "Infinity") return std::numeric_limits<double>::infinity();
  if (text == "-Infinity") return -std::numeric_limits<double>::infinity();
  return std::nullopt;
}

bool same_value(const Json& a, const Json& b) {
  if (a != b) return false;
  if (a.is_number()) return (a.get<double>() < 0) == (b.get<double>() < 0);
  return !a.is_structured() || std::equal(a.begin(), a.end(), b.begin(), same_value);
}

Json::const_iterator find_value(const Json& list, const Json& value) {
  return std::ranges::find_if(list, [&](const Json& item) { return same_value(item, value); });
}

const Json* find_key(const Json& map, std::string_view key) {
  if (!map.is_object()) return nullptr;
  if (const auto whole = map.find(key); whole != map.end()) return &*whole;
  // A key may itself hold a separator, so every split is tried.
  for (auto split = key.find_first_of("./"); split != std::string_view::npos;
       split = key.find_first_of("./", split + 1)) {
    const auto outer = map.find(key.substr(0, split));
    if (outer == map.end()) continue;
    if (const Json* inner = find_key(*outer, key.substr(split + 1))) return inner;
  }
  return nullptr;
}

std::optional<double> find_number(const Json& map, std::string_view key) {
  const Json* value = find_key(map, key);
  return value != nullptr ? number_of(*value) : std::nullopt;
}

std::optional<double> find_number(const Progress& report, std::string_view key) {
  if (key == step_key) return static_cast<double>(report.step);
  const auto reported = find_number(report.metrics, key);
  if (!reported && key == running_time_key) return seconds_of(report.running_time);
  return reported;
}

std::vector<std::pair<std::string, const Json*>> flatten(const Json& map) {
  std::vector<std::pair<std::string, const Json*>> leaves;
  if (map.is_object()) collect_leaves(map, "", leaves);
  return leaves;
}

}  // namespace perdure

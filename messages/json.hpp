#pragma once

#include <optional>
#include <perdure/search.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Reading and writing the JSON values that parameters and metrics are made of.
namespace perdure {

inline constexpr std::string_view step_key = "training_iteration";
inline constexpr std::string_view running_time_key = "time_total_s";

/// Compact JSON text. Invalid UTF-8 becomes U+FFFD.
std::string dump(const Json& value);

/// A string as itself, and anything else as JSON.
std::string text_of(const Json& value);

/// The number, or the string that stands for it if it is not finite.
Json json_number(double value);

/// The same for every number inside the value.
Json finite_json(Json value);

/// The inverse of `json_number`. Booleans count as 0 and 1.
std::optional<double> number_of(const Json& value);

/// As `==`, by which 1 is 1.0. But that also takes -1 for 2^64 - 1.
bool same_value(const Json& a, const Json& b);

/// The first item of the list that is the same value, or its end.
Json::const_iterator find_value(const Json& list, const Json& value);

inline bool has_value(const Json& list, const Json& value) {
  return find_value(list, value) != list.end();
}

/// The value under `key`, which may lead through nested maps with `.` or `/`; null if there is none.
const Json* find_key(const Json& map, std::string_view key);

std::optional<double> find_number(const Json& map, std::string_view key);

/// The report's step, its running time in seconds, or any number it holds, by the name a setting uses.
std::optional<double> find_number(const Progress& report, std::string_view key);

/// The leaves of nested maps, in order, with their keys joined by dots.
std::vector<std::pair<std::string, const Json*>> flatten(const Json& map);

inline double seconds_of(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace perdure

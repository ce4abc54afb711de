#pragma once

#include <fmt/format.h>

#include <map>
#include <perdure/schema/faults.hpp>
#include <string>
#include <vector>

namespace perdure {

using FaultCounts = std::map<Fault, std::uint64_t>;

/// Has a key for every kind of fault.
inline Json faults_json(const FaultCounts& counts) {
  auto json = Json::object();
  for (const auto name : names_of(Fault{})) json[name] = 0;
  for (const auto& [fault, count] : counts) json[name_of(fault)] = count;
  return json;
}

/// "3 trial_crash, 1 power_loss", or "none".
inline std::string faults_text(const FaultCounts& counts) {
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [fault, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(fault)));
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace perdure

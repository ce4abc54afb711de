#include "cluster/files/ignore_rules.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

namespace perdure::cluster {
namespace {

std::vector<std::string> names_in(std::string_view path) {
  std::vector<std::string> names;
  while (!path.empty()) {
    const auto name = path.substr(0, path.find('/'));
    if (!name.empty() && name != ".") names.emplace_back(name);
    path.remove_prefix(std::min(path.size(), name.size() + 1));
  }
  return names;
}

bool names_match(const std::vector<std::string>& pattern, const std::vector<std::string>& names) {
  // Whether the pattern so far matches exactly the first n names. Backtracking could take exponential time.
  std::vector<bool> reaches(names.size() + 1, false);
  reaches[0] = true;
  for (const auto& part : pattern) {
    if (part == "**") {
      std::fill(std::ranges::find(reaches, true), reaches.end(), true);
      continue;
    }
    for (auto n = names.size(); n > 0; --n)
      reaches[n] = reaches[n - 1] && ::fnmatch(part.c_str(), names[n - 1].c_str(), 0) == 0;
    reaches[0] = false;
  }
  return reaches.back();
}

}  // namespace

void IgnoreRules::add(std::string_view line) {
  while (line.ends_with('\r') || (line.ends_with(' ') && !line.ends_with("\\ "))) line.remove_suffix(1);
  if (line.starts_with('#')) return;
  Rule rule{.names = {}, .keeps = line.starts_with('!'), .only_directories = line.ends_with('/')};
  if (rule.keeps) line.remove_prefix(1);
  if (rule.only_directories) line.remove_suffix(1);
  rule.names = names_in(line);
  if (rule.names.empty()) return;
  // `a/**` is what `a` holds, and not `a` itself.
  if (rule.names.back() == "**") rule.names.emplace_back("*");
  if (line.find('/') == std::string_view::npos) rule.names.insert(rule.names.begin(), "**");
  rules_.push_back(std::move(rule));
}

std::optional<bool> IgnoreRules::ignores(std::string_view path, bool is_directory) const {
  const auto names = names_in(path);
  const auto last_first = std::views::reverse(rules_);
  const auto last = std::ranges::find_if(last_first, [&](const Rule& rule) {
    return (is_directory || !rule.only_directories) && names_match(rule.names, names);
  });
  if (last == last_first.end()) return std::nullopt;
  return !last->keeps;
}

}  // namespace perdure::cluster

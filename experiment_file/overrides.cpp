#include "experiment_file/overrides.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "experiment_file/spelling.hpp"
#include "experiment_file/yaml_tree.hpp"
#include "messages/json.hpp"
#include "search/quoting.hpp"

namespace perdure {
namespace {

/// Its keys are the user's own, and may hold dots.
bool is_flat_section(std::string_view name) {
  return name == "env" || name == "parse" || name == "stop" || name == "shared";
}

/// It may be written as its type alone.
bool is_typed_section(std::string_view name) {
  return name == "search" || name == "scheduler";
}

/// The first key of a dotted path into `map`: the longest that exists there, or else up to the first dot.
std::string_view first_key(const Node& map, std::string_view path) {
  for (auto end = path.size(); end != std::string_view::npos && end > 0; end = path.rfind('.', end - 1)) {
    if (map.find(path.substr(0, end)) != nullptr) return path.substr(0, end);
  }
  return path.substr(0, path.find('.'));
}

Node& entry_of(Node& map, std::string_view key, const std::string& origin) {
  if (map.kind != Node::Kind::map) map = {.kind = Node::Kind::map, .origin = origin, .key = map.key};
  const auto entry = std::ranges::find(map.children, key, &Node::key);
  if (entry != map.children.end()) return *entry;
  return map.children.emplace_back(Node{.origin = origin, .key = std::string(key)});
}

/// The node at a dotted path, made if need be.
Node& node_at(Node& map, std::string_view path, const std::string& origin) {
  const std::string_view key = first_key(map, path);
  Node& entry = entry_of(map, key, origin);
  return key == path ? entry : node_at(entry, path.substr(key.size() + 1), origin);
}

/// Turns a setting that is written as one value into the map that has that value under `key`.
void spell_out(Node& setting, std::string_view key) {
  if (setting.scalar.is_null()) return;
  const Node shorthand = setting;
  entry_of(setting, key, shorthand.origin).scalar = shorthand.scalar;
}

Node& setting_at(Node& document, std::string_view key, const std::string& origin) {
  const std::string_view name = key.substr(0, key.find('.'));
  Node& section = entry_of(document, name, origin);
  if (name == key) return section;
  const std::string_view rest = key.substr(name.size() + 1);
  if (key.starts_with("stop.plateau.")) {
    spell_out(entry_of(section, "plateau", origin), "patience");
  } else if (is_flat_section(name)) {
    return entry_of(section, rest, origin);
  }
  if (is_typed_section(name)) spell_out(section, "type");
  return node_at(section, rest, origin);
}

std::string text_at(Node document, std::string_view key) {
  return dump(setting_at(document, key, "").json());
}

}  // namespace

Override parse_override(const std::string& assignment) {
  const std::string flag = flag_of(assignment);
  const auto equals = assignment.find('=');
  std::string key = assignment.substr(0, equals);
  if (equals == std::string::npos || ("." + key + ".").find("..") != std::string::npos) {
    refuse_input(flag, "", "must be KEY=VALUE, as in `--set failure.max_failures=5`.");
  }
  Json value = parse_flag_value(assignment.substr(equals + 1), key, flag).json();
  return {std::move(key), std::move(value)};
}

std::string flag_of(const std::string& assignment) {
  return "--set " + shell_words({assignment});
}

std::string flag_of(const Override& change) {
  return flag_of(change.key + "=" + text_of(change.value));
}

void apply_override(Node& document, const Override& change, const std::string& origin) {
  Node& target = setting_at(document, change.key, origin);
  Node value = Node::from_json(change.value, origin);
  value.key = target.key;
  target = std::move(value);
}

bool is_edited(const Node& before, const Node& after, const std::string& key) {
  // An option means nothing to another type.
  const std::string section = key.substr(0, key.find('.'));
  const auto type_in = [&](const Node& document) { return lower_case(text_at(document, section + ".type")); };
  return text_at(before, key) != text_at(after, key) ||
         (is_typed_section(section) && type_in(before) != type_in(after));
}

}  // namespace perdure

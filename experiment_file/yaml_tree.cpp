#include "experiment_file/yaml_tree.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "experiment_file/limits.hpp"
#include "experiment_file/scalars.hpp"
#include "experiment_file/yaml_syntax.hpp"

namespace perdure {
namespace {

constexpr std::string_view standard_tags = "tag:yaml.org,2002:";

/// Where a YAML node is being used. An alias is read anew in each place.
struct YamlPlace {
  std::string key{};
  std::string origin{};
  std::size_t depth = 0;

  [[noreturn]] void refuse(std::string_view problem) const { refuse_input(origin, key, problem); }

  [[nodiscard]] std::string key_of(std::string_view entry) const {
    return fmt::format("{}{}{}", key, key.empty() ? "" : ".", entry);
  }

  /// These become a program's arguments and a folder's name, where 1.10 is not 1.1.
  [[nodiscard]] bool keeps_text() const {
    return key == "name" || key == "command" || key.starts_with("env.");
  }

  /// The same goes for a path, but `null` removes it.
  [[nodiscard]] bool is_path() const { return key.starts_with("shared.") || key == "cluster.ignore"; }
};

bool is_utf8(const std::string& text) {
  static const RE2 any_text("(?s).*");
  return RE2::FullMatch(text, any_text);
}

/// YAML reads an unquoted `{lr}` as a map with one key and no value.
bool is_bare_placeholder(const YAML::Node& node) {
  return node.IsMap() && node.Style() == YAML::EmitterStyle::Flow && node.size() == 1 &&
         node.begin()->second.IsNull();
}

Json typed_scalar(const std::string& text, const YamlPlace& place) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  if (!looks_like_number(text)) return text;
  if (auto number = parse_number(text)) return std::move(*number);
  place.refuse(fmt::format("{} does not fit in a 64-bit number. If it is text, put it in quotes.", text));
}

class TreeBuilder {
 public:
  TreeBuilder(const std::string& text, OriginOfLine origin_of)
      : text_(&text), origin_of_(std::move(origin_of)) {}

  Node build_root(const std::string& key) {
    const auto depth = key.empty() ? 0 : static_cast<std::size_t>(std::ranges::count(key, '.')) + 1;
    return build(parse_single_document(*text_, origin_of_), {key, origin_of_(1), depth});
  }

 private:
  Node build(const YAML::Node& yaml, const YamlPlace& place) {
    if (place.depth > file_limits::depth) {
      place.refuse(fmt::format("nests deeper than the limit of {} levels, or an alias contains itself.",
                               file_limits::depth));
    }
    if (++values_ > file_limits::values) {
      place.refuse(too_many_values());
    }
    check_tag(yaml, place);
    if (place.keeps_text() && is_bare_placeholder(yaml)) {
      return {.origin = place.origin, .scalar = "{" + text_of(yaml.begin()->first, place) + "}"};
    }
    if (yaml.IsMap()) return build_map(yaml, place);
    if (yaml.IsSequence()) return build_list(yaml, place);
    return {.origin = place.origin, .scalar = scalar_of(yaml, place)};
  }

  static void check_tag(const YAML::Node& yaml, const YamlPlace& place) {
    static const RE2 known(fmt::format(R"([?!]?|{}(str|int|float|bool|seq|map))", standard_tags));
    if (!RE2::FullMatch(yaml.Tag(), known)) {
      place.refuse(
          fmt::format("the YAML tag `{}` is not supported. If it is text, put it in quotes.", yaml.Tag()));
    }
  }

  Json scalar_of(const YAML::Node& yaml, const YamlPlace& place) {
    std::string text = text_of(yaml, place);
    // `null` and `~` are words inside `command` and `env`, but leave a whole setting unset.
    if (yaml.IsNull()) return place.keeps_text() && place.depth > 1 && !text.empty() ? Json(text) : Json();
    if (place.keeps_text() || place.is_path() || yaml.Tag() == "!" || yaml.Tag().ends_with(":str"))
      return text;
    const Json value = typed_scalar(text, place);
    return yaml.Tag().ends_with(":float") && value.is_number() ? Json(value.get<double>()) : value;
  }

  std::string text_of(const YAML::Node& yaml, const YamlPlace& place) {
    if (yaml.IsNull()) return spelling_of_null(yaml);
    if (!yaml.IsScalar())
      place.refuse("a key must be text. Put text that holds brackets or braces in quotes.");
    const std::string& text = yaml.Scalar();
    text_bytes_ += text.size();
    if (text_bytes_ > file_limits::text_bytes) {
      place.refuse(fmt::format("passes the limit of {} MiB of text, aliases included.",
                               file_limits::text_bytes >> 20U));
    }
    if (!is_utf8(text)) place.refuse("is not valid UTF-8. Save the file as UTF-8.");
    if (text.find('\0') != std::string::npos) place.refuse("holds a NUL character. Remove it.");
    return text;
  }

  [[nodiscard]] std::string_view source_from(const YAML::Node& yaml) const {
    return std::string_view(*text_).substr(
        std::min(static_cast<std::size_t>(yaml.Mark().pos), text_->size()));
  }

  /// yaml-cpp keeps no text for a null, so it is looked up in the source.
  [[nodiscard]] std::string spelling_of_null(const YAML::Node& yaml) const {
    static const RE2 null(R"((~|null|Null|NULL)(?:[\s,\]}:]|$))");
    const std::string_view source = source_from(yaml);
    re2::StringPiece rest(source.data(), source.size());
    std::string spelling;
    RE2::Consume(&rest, null, &spelling);
    return spelling;
  }

  [[nodiscard]] std::string origin_of(const YAML::Node& yaml) const {
    return origin_of_(yaml.Mark().line + 1);
  }

  Node build_list(const YAML::Node& yaml, const YamlPlace& place) {
    Node list{.kind = Node::Kind::list,
              .origin = place.origin,
              .has_doubtful_comma = starts_with_doubtful_list(source_from(yaml))};
    for (const YAML::Node& item : yaml) {
      list.children.push_back(build(item, {place.key, origin_of(item), place.depth + 1}));
    }
    return list;
  }

  /// Between braces, YAML reads the `5` of `lr: 0,5` and all of `lr:0.5` as a key with no value.
  void check_split_values(const YAML::Node& map, const YamlPlace& place) const {
    std::string_view last_key;
    std::string_view last_value;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (entry.second.IsNull() && entry.first.Tag() == "?" && spelling_of_null(entry.second).empty()) {
        const std::string joined = fmt::format("{},{}", last_value, key);
        if (has_decimal_comma(joined)) {
          refuse_input(origin_of(entry.first), place.key_of(last_key),
                       fmt::format("`{}` is split at its comma. {} If it is text, put it in quotes.", joined,
                                   decimal_point_advice));
        }
        if (key.find(':') != std::string::npos) {
          refuse_input(origin_of(entry.first), place.key,
                       fmt::format("`{}` is a key with no value. Put a plain space after its `:`.", key));
        }
      }
      last_key = key;
      last_value = entry.second.Scalar();
    }
  }

  Node build_map(const YAML::Node& yaml, const YamlPlace& place) {
    if (yaml.Style() == YAML::EmitterStyle::Flow) check_split_values(yaml, place);
    Node map{.kind = Node::Kind::map, .origin = place.origin};
    std::vector<std::string> written;
    for (const auto& entry : yaml) {
      YamlPlace inner{place.key, origin_of(entry.first), place.depth + 1};
      const std::string key = text_of(entry.first, inner);
      if (key == "<<" && entry.first.Tag() == "?") {
        merge(map, build(entry.second, inner), inner);
        continue;
      }
      inner.key = place.key_of(key);
      if (inner.key.size() > file_limits::key_bytes) {
        refuse_input(inner.origin, "",
                     fmt::format("has a key that passes the limit of {} bytes, with those that lead to it.",
                                 file_limits::key_bytes));
      }
      if (std::ranges::count(written, key) > 0) {
        inner.refuse(fmt::format("is given twice, first at {}. Keep one.", map.find(key)->origin));
      }
      written.push_back(key);
      Node child = build(entry.second, inner);
      child.key = key;
      std::erase_if(map.children, [&](const Node& merged) { return merged.key == key; });
      add_entry(map, std::move(child), place);
    }
    return map;
  }

  static void add_entry(Node& map, Node entry, const YamlPlace& place) {
    if (map.children.size() == file_limits::keys_in_map) {
      place.refuse(fmt::format("passes the limit of {} keys in one map.", file_limits::keys_in_map));
    }
    map.children.push_back(std::move(entry));
  }

  /// What the map has already wins.
  static void merge(Node& map, const Node& source, const YamlPlace& place) {
    if (source.kind == Node::Kind::scalar)
      place.refuse("`<<` takes a map or a list of maps, as in `<<: *base`.");
    for (const Node& child : source.children) {
      if (source.kind == Node::Kind::list) {
        merge(map, child, place);
      } else if (map.find(child.key) == nullptr) {
        add_entry(map, child, place);
      }
    }
  }

  const std::string* text_;
  OriginOfLine origin_of_;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace

Node parse_document(const std::string& text, const std::string& file) {
  return TreeBuilder(text, [&](int line) { return fmt::format("{}:{}", file, line); }).build_root("");
}

Node parse_flag_value(const std::string& text, const std::string& key, const std::string& flag) {
  return TreeBuilder(text, [&](int /*line*/) { return flag; }).build_root(key);
}

}  // namespace perdure

#include "experiment_file/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "experiment_file/scalars.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

std::optional<bool> truth_of(const Json& scalar) {
  const std::string word = lower_case(text_of(scalar));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

std::string describe_node(const Node& node) {
  if (node.kind == Node::Kind::map) return "a map";
  if (node.kind == Node::Kind::list) return "a list";
  const std::string text = text_of(node.scalar);
  return node.scalar.is_null() || text.empty() ? "empty" : fmt::format("`{}`", text);
}

std::string advice_for_key(const std::string& key, const std::vector<std::string>& known,
                           const std::vector<std::string>& elsewhere) {
  const auto moved =
      std::ranges::find_if(elsewhere, [&](const std::string& name) { return name.ends_with("." + key); });
  return moved != elsewhere.end() ? fmt::format("Did you mean `{}`?", *moved) : suggest_spelling(key, known);
}

}  // namespace

Field Field::inner(const Node& child) const {
  if (is_list()) return {child, key_, *notes_};
  return {child, key_.empty() ? child.key : key_ + "." + child.key, *notes_};
}

std::vector<Field> Field::children() const {
  std::vector<Field> fields;
  fields.reserve(node_->children.size());
  for (const Node& child : node_->children) fields.push_back(inner(child));
  return fields;
}

void Field::expect(std::string_view wanted) const {
  const bool comma = has_decimal_comma(text_of(node_->scalar));
  refuse(fmt::format("must be {}, but is {}.{}{}", wanted, describe_node(*node_), comma ? " " : "",
                     comma ? decimal_point_advice : ""));
}

void Field::note(std::string_view warning) const {
  notes_->push_back(fmt::format("{}: {}: {}", node_->origin, key_, warning));
}

std::vector<Field> Field::entries() const {
  if (!is_map()) expect("a map of `key: value` entries");
  return children();
}

std::vector<Field> Field::items() const {
  if (!is_list()) expect("a list, as in `[a, b]`");
  return children();
}

std::vector<Field> Field::numbered_items() const {
  std::vector<Field> fields = items();
  for (std::size_t nth = 0; nth < fields.size(); ++nth) fields[nth].key_ += fmt::format("[{}]", nth);
  return fields;
}

std::optional<Field> Field::find(std::string_view name) const {
  const Node* child = node_->find(name);
  if (child == nullptr) return std::nullopt;
  return inner(*child);
}

std::string Field::text() const {
  if (node_->scalar.is_null()) expect("text (put it in quotes if it is empty, or holds `: ` or brackets)");
  return text_of(node_->scalar);
}

std::string Field::nonempty_text() const {
  if (text().empty()) refuse("must not be empty.");
  return text();
}

bool Field::is_off() const {
  return !truth_of(node_->scalar).value_or(true);
}

bool Field::is_on() const {
  return truth_of(node_->scalar).value_or(false);
}

bool Field::boolean() const {
  if (const auto truth = truth_of(node_->scalar)) return *truth;
  expect("true or false");
}

std::optional<Json> Field::as_number() const {
  const Json& scalar = node_->scalar;
  Json number = scalar.is_string() ? parse_number(text_of(scalar)).value_or(Json()) : scalar;
  if (!number.is_number()) return std::nullopt;
  return number;
}

std::optional<Json> Field::as_whole_number() const {
  auto number = as_number();
  if (!number || number->is_number_integer()) return number;
  // 1e3 is a float, but can only mean one integer.
  const auto value = number->get<double>();
  if (std::trunc(value) != value || std::abs(value) >= 0x1p63) return std::nullopt;
  return Json(static_cast<std::int64_t>(value));
}

Json Field::exact_number() const {
  if (auto number = as_number()) return std::move(*number);
  expect("a finite number");
}

double Field::positive_number() const {
  if (number() <= 0) expect("above 0");
  return number();
}

std::int64_t Field::integer(std::int64_t least) const {
  const auto whole = as_whole_number();
  if (!whole) expect("a whole number");
  if (whole->is_number_unsigned() && !std::in_range<std::int64_t>(whole->get<std::uint64_t>())) {
    expect("below 2^63");
  }
  if (whole->get<std::int64_t>() < least) expect(fmt::format("at least {}", least));
  return whole->get<std::int64_t>();
}

std::uint64_t Field::count(std::uint64_t least) const {
  const auto whole = as_whole_number();
  if (!whole || whole->get<double>() < static_cast<double>(least)) {
    expect(fmt::format("a whole number, at least {}", least));
  }
  return whole->get<std::uint64_t>();
}

std::int64_t Field::limit(std::int64_t least) const {
  if (!as_whole_number() || (integer() != -1 && integer() < least)) {
    expect(fmt::format("a whole number, at least {}, or -1 for no limit", least));
  }
  return integer();
}

Duration Field::duration() const {
  constexpr double century = 100 * 365.0 * 86400;
  const auto seconds = is_number() ? number() : parse_seconds(text_of(node_->scalar));
  if (!seconds || *seconds < 0) expect("a duration, such as 90s, 5m or 1h30m");
  if (*seconds > century) expect("shorter than 100 years");
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

Duration Field::positive_duration() const {
  if (duration() == Duration::zero()) expect("longer than 0s");
  return duration();
}

std::string Field::one_of(const std::vector<std::string>& names) const {
  if (node_->scalar.is_null()) expect(fmt::to_string(fmt::join(names, " or ")));
  std::string word = lower_case(text());
  if (std::ranges::count(names, word) > 0) return word;
  refuse(fmt::format("`{}` is unknown. {}", text(), suggest_spelling(word, names)));
}

Section::Section(Field map) : map_(std::move(map)) {
  if (!map_.is_map()) map_.expect("a map of `key: value` entries");
}

std::optional<Field> Section::take(const std::string& key) {
  known_.push_back(key);
  auto field = map_.find(key);
  return field && !field->is_null() ? field : std::nullopt;
}

void Section::finish(const std::vector<std::string>& elsewhere) const {
  for (const Field& entry : map_.entries()) {
    const std::string& key = entry.name();
    if (std::ranges::count(known_, key) > 0) continue;
    entry.refuse("unknown key. " + advice_for_key(key, known_, elsewhere));
  }
}

}  // namespace perdure

#include "experiment_file/distributions.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <set>

#include "experiment_file/scalars.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"
#include "search/distribution.hpp"

namespace perdure {
namespace {

constexpr auto distribution_names = names_of(Distribution{});

std::optional<Distribution> distribution_named(std::string_view name) {
  const auto* found = std::ranges::find(distribution_names, name);
  if (found == distribution_names.end()) return std::nullopt;
  return static_cast<Distribution>(found - distribution_names.begin());
}

/// The distribution that a wrong name stands for, by its spelling or by its use in other tools.
std::optional<std::string> intended_distribution(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> foreign_names{{
      {"grid_search", "grid"},
      {"categorical", "choice"},
      {"values", "choice"},
      {"normal", "randn"},
      {"range", "uniform"},
  }};
  for (const auto& [foreign, ours] : foreign_names) {
    if (name == foreign) return std::string(ours);
  }
  return near_miss(name, {distribution_names.begin(), distribution_names.end()});
}

/// The entry that makes a map a distribution. Beside other parameters, `grid: 32` is just one more.
std::optional<Field> distribution_entry(const Field& map) {
  std::vector<Field> entries = map.entries();
  std::erase_if(entries, [](const Field& entry) { return entry.name() == "when"; });
  for (const Field& entry : entries) {
    if (!distribution_named(entry.name()) || entry.is_map()) continue;
    if (entry.is_list() || entries.size() == 1) return entry;
    // YAML splits `{uniform: (0, 1)}` at its comma.
    if (const std::string text = text_of(entry.json());
        text.starts_with('(') && text.find(')') == std::string::npos) {
      entry.refuse("takes a list in square brackets, as in `[0, 1]`.");
    }
  }
  if (entries.size() != 1) return std::nullopt;
  const Field& only = entries.front();
  if (only.name() == "constant") return only;
  if (const auto meant = intended_distribution(only.name()); meant && only.is_list()) {
    only.refuse(
        fmt::format("is not a distribution. Did you mean `{}`? To pass the list on as it is, write "
                    "`{}: {{constant: [...]}}`.",
                    *meant, only.name()));
  }
  return std::nullopt;
}

/// Why text that a trial is given may have been meant as something else.
std::optional<std::string> doubt_about_text(const std::string& text) {
  static const RE2 call(
      fmt::format(R"((?:tune\.)?(?:grid_search|{})\(.*\))", fmt::join(distribution_names, "|")));
  if (RE2::FullMatch(text, call)) return "A distribution is a map, as in {uniform: [0, 1]}.";
  if (has_decimal_comma(text)) return std::string(decimal_point_advice);
  if (looks_like_number(text)) return "For a number, remove the quotes.";
  if (is_typeset_number(text)) return "For a number, type it again with a plain `-` and no space.";
  return std::nullopt;
}

void note_doubtful_comma(const Field& list) {
  list.note(
      fmt::format("has {} values, as each comma ends one. Write decimals with a point, or else put a "
                  "space after every comma.",
                  list.items().size()));
}

/// Two numbers, as in `[0,1]`, are what a range or a pair needs, so only a longer list is in doubt.
bool has_split_decimals(const Field& field) {
  return field.has_doubtful_comma() && field.items().size() > 2;
}

/// What ends a refusal of the list, if its commas are the likely cause.
std::string advice_on_commas(const Field& list) {
  return has_split_decimals(list) ? fmt::format(" {}", decimal_point_advice) : "";
}

std::vector<Field> parts_of(const Field& field) {
  if (field.is_map()) return field.entries();
  return field.is_list() ? field.items() : std::vector<Field>{};
}

/// Looks for signs that a value which is passed on as it is was meant otherwise. One note does for all its
/// parts, and the result says whether there was one.
bool note_first_doubt(const Field& field) {
  if (has_split_decimals(field)) {
    note_doubtful_comma(field);
    return true;
  }
  if (field.is_map() || field.is_list()) return std::ranges::any_of(parts_of(field), note_first_doubt);
  const auto doubt = field.json().is_string() ? doubt_about_text(field.text()) : std::nullopt;
  if (doubt) field.note(fmt::format("`{}` reaches the trial as text. {}", field.text(), *doubt));
  return doubt.has_value();
}

void refuse_inner_distributions(const Field& field) {
  for (const Field& inner : parts_of(field)) {
    if (distribution_named(inner.name()) && inner.is_list()) {
      inner.refuse("a distribution cannot be inside a list. Make it a parameter of its own, with `when`.");
    }
    refuse_inner_distributions(inner);
  }
}

Json read_literal(const Field& field) {
  refuse_inner_distributions(field);
  note_first_doubt(field);
  return field.json();
}

Json read_options(const Field& entry, Distribution distribution) {
  std::set<std::string> seen;
  for (const Field& item : entry.items()) {
    const std::string option = dump(item.json());
    if (!seen.insert(option).second && distribution == Distribution::grid) {
      item.refuse(fmt::format("has {} twice. To repeat the grid, raise `num_samples`.{}", option,
                              advice_on_commas(entry)));
    }
  }
  if (seen.empty()) entry.refuse("has no values. Give at least one.");
  if (!entry.has_doubtful_comma()) return read_literal(entry);
  note_doubtful_comma(entry);
  return entry.json();
}

Json read_numbers(const Field& entry, Distribution distribution) {
  const std::string_view name = name_of(distribution);
  const bool normal = distribution == Distribution::randn;
  if (normal && (entry.is_null() || entry.json() == Json::array())) return Json::array({0, 1});
  const std::size_t count = name.starts_with('q') ? 3 : 2;
  const std::string_view range = count == 3 ? "[low, high, step]" : "[low, high]";
  const std::string_view form = normal ? "[mean, standard deviation]" : range;
  if (!entry.is_list()) entry.expect(form);
  const std::vector<Field> items = entry.items();
  if (items.size() != count) {
    entry.refuse(fmt::format("must be {}, but the list's length is {}.{}", form, items.size(),
                             items.size() > count ? fmt::format(" {}", decimal_point_advice) : ""));
  }
  if (has_split_decimals(entry)) note_doubtful_comma(entry);
  Json numbers = Json::array();
  for (const Field& item : items) {
    numbers.push_back(name.ends_with("randint") ? Json(item.integer()) : item.exact_number());
  }
  return numbers;
}

Parameter read_arguments(const Field& entry, Distribution distribution) {
  Parameter parameter{.distribution = distribution};
  if (distribution == Distribution::constant) {
    parameter.arguments = Json::array({entry.json()});
  } else if (distribution == Distribution::choice || distribution == Distribution::grid) {
    parameter.arguments = read_options(entry, distribution);
  } else {
    parameter.arguments = read_numbers(entry, distribution);
    if (const auto problem = bounds_problem(parameter)) {
      entry.refuse(fmt::format("{} cannot be drawn from: {}.{}", dump(parameter.arguments), *problem,
                               advice_on_commas(entry)));
    }
  }
  return parameter;
}

}  // namespace

std::optional<Parameter> read_distribution(const Field& field) {
  if (!field.is_map() || field.entries().empty()) {
    return Parameter{.distribution = Distribution::constant, .arguments = Json::array({read_literal(field)})};
  }
  const auto entry = distribution_entry(field);
  const auto distribution = entry ? distribution_named(entry->name()) : std::nullopt;
  if (!entry || !distribution) return std::nullopt;
  Section section(field);
  section.take(entry->name());
  section.take("when");
  section.finish();
  return read_arguments(*entry, *distribution);
}

Parameter read_choice(const Field& list) {
  return read_arguments(list, Distribution::choice);
}

std::optional<Json> as_value_of(const Parameter& parameter, const Json& value) {
  const Json& arguments = parameter.arguments;
  if (!is_range(parameter.distribution)) {
    // A list may hold both 1 and 1.0, which compare equal.
    auto option = std::ranges::find(arguments, dump(value), dump);
    if (option == arguments.end()) option = find_value(arguments, value);
    if (option == arguments.end()) return std::nullopt;
    return std::make_optional(*option);
  }
  if (!value.is_number()) return std::nullopt;
  const auto number = value.get<double>();
  if (spacing_of(parameter) > 0) {
    if (!can_draw(parameter, value)) return std::nullopt;
    const Json nearest = nearest_value(parameter, number);
    // A large integer would not survive the trip through a double.
    return std::make_optional(nearest.is_number_integer() && value.is_number_integer() ? value : nearest);
  }
  const bool inside = parameter.distribution == Distribution::randn ||
                      (arguments.at(0).get<double>() <= number && number <= arguments.at(1).get<double>());
  if (!inside) return std::nullopt;
  return std::make_optional(Json(number));
}

}  // namespace perdure

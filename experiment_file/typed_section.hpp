#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "experiment_file/reader.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"

// `search` and `scheduler` are either a type, or a map of `type` and its options.
namespace perdure {

/// What to write for an algorithm that other tools offer under this name.
inline std::optional<std::string_view> advice_on_algorithm(std::string_view name) {
  if (name == "bohb" || name == "hb_bohb") return "`search: tpe` with `scheduler: asha` does what BOHB does.";
  if (name == "hyperband" || name == "async_hyperband") {
    return "Write `scheduler: {type: asha, brackets: 3}`, which is Hyperband without its waiting.";
  }
  if (name == "optuna" || name == "hyperopt") return "Write `search: tpe`, the algorithm that it uses.";
  if (name == "bayes" || name == "bayesopt") return "Write `search: gp` for Bayesian optimisation.";
  return std::nullopt;
}

/// One of `types`.
inline std::string read_algorithm_type(const Field& field, const std::vector<std::string>& types,
                                       std::string_view example) {
  const auto type = field.is_map() ? field.find("type") : field;
  if (!type) field.refuse(fmt::format("needs a `type`, as in `type: {}`.", example));
  if (const auto advice = advice_on_algorithm(lower_case(text_of(type->json())))) {
    type->refuse(fmt::format("`{}` is unknown. {}", type->text(), *advice));
  }
  return type->one_of(types);
}

/// An option that is null counts as absent.
inline void expect_no_options(const Field& field, std::string_view type) {
  if (!field.is_map()) return;
  for (const Field& entry : field.entries()) {
    if (entry.name() != "type" && !entry.is_null()) {
      entry.refuse(fmt::format("the type `{}` takes no options. Remove it.", type));
    }
  }
}

}  // namespace perdure

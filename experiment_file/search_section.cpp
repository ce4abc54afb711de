#include "experiment_file/sections.hpp"
#include "experiment_file/typed_section.hpp"

namespace perdure {

SearchSettings read_search(const Field& field, const Settings& so_far) {
  const std::string type = read_algorithm_type(field, {"random", "grid", "sobol", "tpe", "gp"}, "tpe");
  if (type != "tpe" && type != "gp") {
    expect_no_options(field, type);
    // One searcher does both `random` and `grid`: the space says which parameters form a grid.
    return {.type = type == "sobol" ? SearchType::sobol : SearchType::random};
  }
  SearchSettings search{.type = type == "tpe" ? SearchType::tpe : SearchType::gp};
  if (field.is_map()) {
    Section section(field);
    section.take("type");
    if (const auto value = section.take("startup_trials")) search.startup_trials = value->count(1);
    section.finish();
  }
  require_metric(field, so_far);
  return search;
}

}  // namespace perdure

#include <boost/test/unit_test.hpp>
#include <set>

#include "search/distribution.hpp"
#include "search/factory.hpp"
#include "search/space.hpp"

namespace perdure::space_properties {
namespace {

Parameter random_parameter(RandomStream& random, std::size_t index) {
  Parameter parameter{.path = {"group" + std::to_string(random.up_to(1)), "p" + std::to_string(index)}};
  parameter.distribution = static_cast<Distribution>(random.up_to(names_of(Distribution{}).size() - 1));
  const auto step = static_cast<std::int64_t>(1 + random.up_to(4));
  const auto low = step * static_cast<std::int64_t>(1 + random.up_to(50));
  const auto high = low + (step * static_cast<std::int64_t>(2 + random.up_to(1000)));
  switch (parameter.distribution) {
    case Distribution::constant:
      parameter.arguments = Json::array({low});
      break;
    case Distribution::quniform:
    case Distribution::qloguniform:
    case Distribution::qrandint:
      parameter.arguments = Json::array({low, high, step});
      break;
    default:
      parameter.arguments = Json::array({low, high});
  }
  return parameter;
}

std::vector<Parameter> random_space(RandomStream& random) {
  std::vector<Parameter> space;
  for (std::size_t index = 0, size = 1 + random.up_to(6); index < size; ++index) {
    auto parameter = random_parameter(random, index);
    const auto* parent = index == 0 ? nullptr : &space[random.up_to(index - 1)];
    if (parent != nullptr && !is_range(parent->distribution))
      parameter.when.push_back({parent->path, Json::array({parent->arguments[0]})});
    space.push_back(std::move(parameter));
  }
  return space;
}

void check_inside(const std::vector<Parameter>& space, const Json& params) {
  for (const auto& parameter : space) {
    const auto holds = [&](const Condition& condition) {
      const Json* parent = find_path(params, condition.path);
      return parent != nullptr && *parent == condition.values[0];
    };
    const Json* value = find_path(params, parameter.path);
    BOOST_TEST((value != nullptr) == std::ranges::all_of(parameter.when, holds), params);
    if (value == nullptr || parameter.distribution == Distribution::randn) continue;
    const auto& arguments = parameter.arguments;
    BOOST_TEST(
        (arguments.front() <= *value && *value <= arguments[std::min<std::size_t>(1, arguments.size() - 1)]),
        params);
    if (!is_range(parameter.distribution)) BOOST_TEST(std::ranges::count(arguments, *value) == 1);
    if (arguments.size() == 3) BOOST_TEST(std::fmod(value->get<double>(), arguments[2].get<double>()) == 0);
    const std::set whole{Distribution::randint, Distribution::lograndint, Distribution::qrandint};
    if (whole.contains(parameter.distribution)) BOOST_TEST(value->is_number_integer(), params);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(space_properties)

BOOST_AUTO_TEST_CASE(every_suggestion_is_inside_its_space_and_there_are_as_many_as_planned) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    RandomStream random(seed, 0, "space");
    Settings settings{.seed = seed, .space = random_space(random), .metric = "loss", .num_samples = 5};
    settings.search = {.type = static_cast<SearchType>(seed % 3), .startup_trials = 2};
    const auto searcher = make_searcher(settings);
    TrialId id = 0;
    for (; const auto suggestion = searcher->suggest(id); ++id) {
      check_inside(settings.space, suggestion->params);
      searcher->observe({.id = id,
                         .state = TrialState::completed,
                         .params = suggestion->params,
                         .grid_point = suggestion->grid_point,
                         .score = random.unit()});
    }
    BOOST_TEST(id == planned_trials(settings).value());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::space_properties

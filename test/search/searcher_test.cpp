#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <set>

#include "search/distribution.hpp"
#include "search/factory.hpp"
#include "search/random.hpp"

namespace perdure {
namespace {

using enum Distribution;
using Trials = std::vector<TrialRecord>;

Parameter parameter(const std::string& name, Distribution distribution, const std::string& arguments,
                    std::vector<Condition> when = {}) {
  return {{name}, distribution, Json::parse(arguments), std::move(when)};
}

std::vector<Condition> when(const std::string& parent, const std::string& values) {
  return {Condition{{parent}, Json::parse(values)}};
}

/// Shows `trials` to a new searcher, as after a restart, and returns up to `most` further ones.
Trials search_on(const Settings& settings, const Trials& trials = {}, std::size_t most = 1'000'000) {
  const auto searcher = make_searcher(settings);
  for (const TrialRecord& trial : trials) searcher->observe(trial);
  Trials added;
  for (TrialId id = trials.size(); added.size() < most; ++id) {
    const auto suggestion = searcher->suggest(id);
    if (!suggestion) break;
    added.push_back({.id = id, .params = suggestion->params, .grid_point = suggestion->grid_point});
    searcher->observe(added.back());
    searcher->observe(added.back());
  }
  return added;
}

/// The values of each trial, as in "a/1 b/2".
std::string summary(const Trials& trials) {
  std::string text;
  for (const TrialRecord& trial : trials) {
    std::string values;
    for (const Json& value : trial.params) {
      values += (values.empty() ? "" : "/") + (value.is_string() ? value.get<std::string>() : value.dump());
    }
    text += (text.empty() ? "" : " ") + values;
  }
  return text;
}

std::vector<Json> draws(Distribution distribution, const std::string& arguments, std::int64_t count = 4000) {
  std::vector<Json> values;
  for (const auto& trial :
       search_on({.space = {parameter("x", distribution, arguments)}, .num_samples = count})) {
    values.push_back(trial.params.at("x"));
  }
  return values;
}

double share_below(const std::vector<Json>& values, double limit) {
  const auto below = std::ranges::count_if(values, [&](const Json& x) { return x.get<double>() < limit; });
  return static_cast<double>(below) / static_cast<double>(values.size());
}

BOOST_AUTO_TEST_SUITE(sampling)

// A change here alters every search that is resumed by a later release.
BOOST_AUTO_TEST_CASE(streams_are_the_same_in_every_build) {
  BOOST_TEST(RandomStream(7, 3, "space.lr").next() == 5941554668220892228U);
  BOOST_TEST(trial_seed(0, 0) == 1619887389U);
}

BOOST_AUTO_TEST_CASE(trial_seeds_differ_and_fit_in_31_bits) {
  std::set<std::uint32_t> seeds;
  for (std::uint64_t n = 0; n < 900; ++n) seeds.insert(trial_seed(n / 30, n % 30));
  BOOST_TEST(seeds.size() == 900U);
  BOOST_TEST(*seeds.rbegin() < (1U << 31U));
}

BOOST_AUTO_TEST_CASE(discrete_distributions_give_exactly_their_values) {
  const std::vector<std::tuple<Distribution, std::string, std::set<std::string>>> cases{
      {constant, "[[1, 2]]", {"[1,2]"}},
      {choice, R"([1, 1.0, "no", null])", {"1", "1.0", R"("no")", "null"}},
      {randint, "[-1, 2]", {"-1", "0", "1"}},
      {randint, "[9223372036854775805, 9223372036854775807]", {"9223372036854775805", "9223372036854775806"}},
      {lograndint, "[1, 4]", {"1", "2", "3"}},
      {qrandint, "[0, 10, 5]", {"0", "5", "10"}},
      {qrandint, "[-7, 10, 6]", {"-6", "0", "6"}},
      {qrandint, "[-7, -1, 3]", {"-6", "-3"}},
      {qrandint,
       "[9007199254740992, 9007199254740994, 1]",
       {"9007199254740992", "9007199254740993", "9007199254740994"}},
      {quniform, "[0.1, 0.3, 0.1]", {"0.1", "0.2", "0.3"}},
      {quniform, "[-0.3, 0.7, 0.25]", {"-0.25", "0.0", "0.25", "0.5"}},
      {qloguniform, "[0.01, 0.3, 0.1]", {"0.1", "0.2", "0.3"}},
      {qloguniform, "[16, 64, 16]", {"16", "32", "48", "64"}},
  };
  for (const auto& [distribution, arguments, expected] : cases) {
    BOOST_TEST_CONTEXT(name_of(distribution) << arguments) {
      std::set<std::string> seen;
      for (const Json& value : draws(distribution, arguments, 300)) seen.insert(value.dump());
      BOOST_TEST(seen == expected, boost::test_tools::per_element());
      for (const auto& value : expected) {
        BOOST_TEST(can_draw(parameter("x", distribution, arguments), Json::parse(value)));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(draws_have_the_right_quantiles) {
  const std::vector<std::tuple<Distribution, std::string, double, double>> cases{
      {uniform, "[2, 6]", 2, 0},
      {uniform, "[2, 6]", 3, 0.25},
      {uniform, "[2, 6]", 6, 1},
      {uniform, "[-1e308, 1e308]", 0, 0.5},
      {uniform, "[1, 1.0000000000000002]", 1.0000000000000002, 1},
      {loguniform, "[1e-5, 1e-1]", 1e-5, 0},
      {loguniform, "[1e-5, 1e-1]", 1e-4, 0.25},
      {loguniform, "[1e-5, 1e-1]", 1e-1, 1},
      {randint, "[-9223372036854775808, 9223372036854775807]", 0, 0.5},
      {lograndint, "[1, 10000]", 100, 0.5},
      {qloguniform, "[1, 10000, 1]", 100, 0.5},
      {randn, "[10, 2]", 10, 0.5},
      {randn, "[10, 2]", 12, 0.841},
  };
  for (const auto& [distribution, arguments, limit, share] : cases) {
    BOOST_TEST_CONTEXT(name_of(distribution) << arguments << " below " << limit) {
      const double tolerance = share == 0 || share == 1 ? 0 : 0.03;
      BOOST_TEST(std::abs(share_below(draws(distribution, arguments), limit) - share) <= tolerance);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_parameter_depends_on_the_seed_but_not_on_its_neighbours) {
  const Parameter x = parameter("x", uniform, "[0, 1]");
  const auto first = [](const Settings& settings) { return search_on(settings).at(0).params; };
  const Json with_neighbour = first({.space = {parameter("y", uniform, "[0, 1]"), x}});
  BOOST_TEST(first({.space = {x}})["x"].dump() == with_neighbour["x"].dump());
  BOOST_TEST(with_neighbour["y"].dump() != with_neighbour["x"].dump());
  BOOST_TEST(first({.seed = 1, .space = {x}})["x"].dump() != with_neighbour["x"].dump());
}

BOOST_AUTO_TEST_CASE(conditions_reach_nested_and_later_parameters_and_pass_down) {
  const Condition uses_momentum{{"optim", "name"}, Json::parse(R"(["sgd", "rms"])")};
  const Settings settings{.space = {parameter("nesterov", constant, "[true]", when("momentum", "[0.9]")),
                                    parameter("momentum", constant, "[0.9]", {uses_momentum}),
                                    {{"optim", "name"}, grid, Json::parse(R"(["rms", "adam"])")}},
                          .num_samples = 1};
  const Trials trials = search_on(settings);
  BOOST_REQUIRE(trials.size() == 2U);
  BOOST_TEST(trials[0].params.dump() == R"({"nesterov":true,"momentum":0.9,"optim":{"name":"rms"}})");
  BOOST_TEST(trials[1].params.dump() == R"({"optim":{"name":"adam"}})");
}

BOOST_AUTO_TEST_CASE(a_condition_tells_minus_one_from_the_largest_integer) {
  const Settings settings{.space = {parameter("seed", grid, "[-1, 18446744073709551615]"),
                                    parameter("shuffle", constant, "[true]", when("seed", "[-1]"))},
                          .num_samples = 1};
  const Trials trials = search_on(settings);
  BOOST_REQUIRE(trials.size() == 2U);
  BOOST_TEST(trials[0].params.dump() == R"({"seed":-1,"shuffle":true})");
  BOOST_TEST(trials[1].params.dump() == R"({"seed":18446744073709551615})");
  BOOST_TEST(!can_draw(parameter("seed", Distribution::randint, "[-5, 5]"), UINT64_MAX));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(grids)

BOOST_AUTO_TEST_CASE(every_point_comes_once_in_each_round) {
  const Parameter ab = parameter("p", grid, R"(["a", "b"])");
  const std::vector<std::pair<Settings, std::string>> cases{
      {{.space = {parameter("c", constant, "[7]")}, .num_samples = 3}, "7 7 7"},
      {{.space = {ab, parameter("n", grid, "[1, 2]")}, .num_samples = 2}, "a/1 a/2 b/1 b/2 a/1 a/2 b/1 b/2"},
      {{.space = {parameter("n", grid, "[1, 1.0]")}}, "1 1.0"},
      {{.space = {parameter("n", grid, "[1, 2]", when("p", R"(["b"])")), ab}}, "a 1/b 2/b"},
      {{.space = {parameter("c", constant, "[7]"), parameter("n", grid, "[1, 2]", when("c", "[8]"))}}, "7"},
      {{.space = {ab, parameter("c", choice, "[7]", when("p", R"(["a"])")),
                  parameter("n", grid, "[1, 2]", when("c", "[7]"))}},
       "a/7/1 a/7/2 b"},
      {{.space = {parameter("c", choice, "[7]"), parameter("n", grid, "[1, 2]", when("c", "[8]"))}}, "7 7"},
  };
  for (const auto& [settings, expected] : cases) {
    const Trials trials = search_on(settings);
    BOOST_TEST(summary(trials) == expected);
    BOOST_TEST(planned_trials(settings).value_or(0) == trials.size());
    BOOST_TEST(search_on(settings, trials).empty());
  }
}

BOOST_AUTO_TEST_CASE(a_changed_search_runs_exactly_what_is_missing) {
  const auto over = [](Distribution distribution, const std::string& values, std::int64_t samples) {
    return Settings{.space = {parameter("n", distribution, values)}, .num_samples = samples};
  };
  const std::vector<std::tuple<Settings, Settings, std::string>> cases{
      {over(grid, "[1, 2]", 1), over(grid, "[1, 2]", 2), "1 2"},
      {over(grid, "[1, 2]", 2), over(grid, "[1, 2]", 1), ""},
      {over(grid, "[1, 2]", 2), over(grid, "[3, 2, 1]", 2), "3 3"},
      {over(grid, "[1, 2]", 1), over(grid, "[2, 3]", 2), "3 2 3"},
      {over(constant, "[2]", 1), over(grid, "[1, 2, 3]", 1), "1 3"},
      {over(grid, "[1, 2]", 1), over(constant, "[5]", 3), "5"},
      {Settings{}, over(grid, "[1, 2]", 1), "1 2"},
  };
  for (const auto& [before, after, expected] : cases) {
    BOOST_TEST(summary(search_on(after, search_on(before))) == expected);
  }
}

BOOST_AUTO_TEST_CASE(a_restart_at_any_trial_changes_nothing) {
  const Settings settings{.space = {parameter("c", choice, "[1, 2]"), parameter("x", randn, "[0, 1]"),
                                    parameter("n", grid, "[1, 2, 3]", when("c", "[1]"))},
                          .num_samples = 4};
  const Trials whole = search_on(settings);
  BOOST_REQUIRE(whole.size() == 12U);
  for (auto cut = whole.begin(); cut != whole.end(); ++cut) {
    BOOST_TEST(summary(search_on(settings, {whole.begin(), cut})) == summary({cut, whole.end()}));
  }
}

BOOST_AUTO_TEST_CASE(huge_and_endless_searches_are_enumerated_lazily) {
  Settings settings;
  for (int axis = 0; axis < 40; ++axis)
    settings.space.push_back(parameter(std::to_string(axis), grid, "[0, 1]"));
  BOOST_TEST(planned_trials(settings).value_or(0) == 1ULL << 40U);
  BOOST_TEST(search_on(settings, {}, 3).size() == 3U);

  const Settings endless{.space = {parameter("n", grid, "[1, 2, 3]")}, .num_samples = -1};
  BOOST_TEST(!planned_trials(endless).has_value());
  BOOST_TEST(summary(search_on(endless, search_on(endless, {}, 100'000), 2)) == "2 3");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

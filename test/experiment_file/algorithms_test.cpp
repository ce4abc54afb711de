#include <functional>
#include <perdure/experiment.hpp>

#include "test/experiment_file/scratch_file.hpp"

namespace perdure {
namespace {

/// What is under test follows this, on line 7.
constexpr auto small_search = R"(command: train
metric: loss
mode: min
num_samples: 4
space: {lr: {uniform: [0, 1]}, net: {depth: {randint: [1, 5]}}, opt: {choice: [sgd, adam]},
        beta: {uniform: [0, 1], when: {opt: adam}}}
)";

constexpr auto small_pbt = "scheduler: {type: pbt, hyperparam_mutations: {lr: [0.1, 0.5]}}";

LoadedDefinition search_with(const std::string& text, const Strings& sets = {}) {
  return ScratchFile::load(small_search + text, sets);
}

/// Also sees that a host program could pass the same settings.
Settings read_with(const std::string& text) {
  Settings settings = search_with(text).definition.settings;
  BOOST_TEST(ScratchFile::refusal_of([&] { check_settings(settings); }) == "(accepted)");
  return settings;
}

/// Each case is what replaces # in `line`, how the message goes on after `key`, and some advice in it.
void check_refused_lines(const std::string& line, const std::string& key,
                         const std::vector<std::array<std::string, 3>>& cases) {
  for (const auto& each : cases) {
    const std::string text = std::string(line).replace(line.find('#'), 1, each[0]);
    ScratchFile::check_message(ScratchFile::refusal_of([&] { search_with(text); }),
                               "e.yaml:7: " + key + each[1], each[2]);
  }
}

BOOST_FIXTURE_TEST_SUITE(algorithms, ScratchFile)

BOOST_AUTO_TEST_CASE(searchers_are_read) {
  const std::vector<std::pair<std::string, SearchSettings>> cases{
      {"grid", {SearchType::random}},
      {"sobol", {SearchType::sobol}},
      {"{type: sobol, startup_trials: null}", {SearchType::sobol}},
      {"TPE", {SearchType::tpe}},
      {"{type: gp, startup_trials: 7}", {SearchType::gp, 7}},
  };
  for (const auto& [text, expected] : cases)
    BOOST_TEST((read_with("search: " + text).search == expected), text);
}

BOOST_AUTO_TEST_CASE(schedulers_are_read) {
  const std::vector<std::pair<std::string, decltype(Settings::scheduler)>> cases{
      {"{type: asha, brackets: 4, promote: yes}", Asha{"training_iteration", 100, 1, 4, 4, true}},
      {"{type: asha, time_attr: time_total_s, max_t: 1h, grace_period: 5m}", Asha{"time_total_s", 3600, 300}},
      {"median", Median{"time_total_s", 60, 3}},
      {"{type: median, grace_period: 2m}", Median{"time_total_s", 120, 3}},
      {"{type: median, time_attr: epoch, grace_period: 0, min_samples_required: 5}", Median{"epoch", 0, 5}},
      {"{type: pbt, hyperparam_mutations: {lr: [0.1, 0.5]}}",
       Pbt{"time_total_s", 60, 0, 0.25, 0.25, 1.2, 0.8, {{{"lr"}, Distribution::choice, {0.1, 0.5}}}}},
      {"{type: pbt, time_attr: epoch, perturbation_interval: 2, burn_in_period: 3, quantile_fraction: 0.5, "
       "resample_probability: 1, perturbation_factors: [0.5, 2], "
       "hyperparam_mutations: {net.depth: {randint: [1, 3]}}}",
       Pbt{"epoch", 2, 3, 0.5, 1, 2, 0.5, {{{"net", "depth"}, Distribution::randint, {1, 3}}}}},
  };
  for (const auto& [text, expected] : cases)
    BOOST_TEST((read_with("scheduler: " + text).scheduler == expected), text);
}

BOOST_AUTO_TEST_CASE(a_bare_number_that_means_seconds_by_default_gets_a_note) {
  const auto notes = [](const std::string& options) {
    return load(with_command("metric: loss\nmode: min\nscheduler: {type: median, " + options + "}")).notes;
  };
  check_message(notes("grace_period: 3").at(0), "e.yaml:4: scheduler.grace_period: is in seconds",
                "`time_attr: training_iteration`");
  for (const char* clear :
       {"grace_period: 3s", "grace_period: 0", "grace_period: 3, time_attr: time_total_s"})
    BOOST_TEST(notes(clear).empty(), clear);
}

BOOST_AUTO_TEST_CASE(a_plateau_is_a_count_or_a_map) {
  BOOST_CHECK((read_with("stop: {plateau: 3}").stop.plateau == Plateau{3, 0}));
  BOOST_CHECK((read_with("stop: {plateau: {patience: 2, min_delta: 0.5}}").stop.plateau == Plateau{2, 0.5}));
}

BOOST_AUTO_TEST_CASE(points_are_nested_typed_and_given_what_their_conditions_need) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{}", "{}"},
      {"{lr: 1}", R"({"lr":1.0})"},
      {"{net.depth: 2.0}", R"({"net":{"depth":2}})"},
      {"{net: {depth: 4}, lr: 0.5}", R"({"lr":0.5,"net":{"depth":4}})"},
      {"{beta: 0.9}", R"({"opt":"adam","beta":0.9})"},
  };
  for (const auto& [text, expected] : cases)
    BOOST_TEST(read_with("points_to_evaluate: [" + text + "]").points_to_evaluate.at(0).params.dump() ==
               expected);
}

BOOST_AUTO_TEST_CASE(a_point_keeps_an_integer_that_no_double_holds) {
  for (const std::string range : {"randint: [0, 1e18]", "qrandint: [0, 1e18, 3]"}) {
    const Settings settings = settings_of(
        with_command("space: {n: {" + range + "}}\npoints_to_evaluate: [{n: 900719925474099303}]"));
    BOOST_TEST(settings.points_to_evaluate.at(0).params.dump() == R"({"n":900719925474099303})");
  }
}

BOOST_AUTO_TEST_CASE(a_mutation_that_the_space_lacks_becomes_a_parameter) {
  const Settings settings = read_with(
      "scheduler: {type: pbt, hyperparam_mutations: {net: {width: [8, 16]}}}\n"
      "points_to_evaluate: [{net.width: 16}]\nenv: {WIDTH: '{net.width}'}");
  BOOST_CHECK((settings.space.back() == Parameter{{"net", "width"}, Distribution::choice, {8, 16}}));
}

BOOST_AUTO_TEST_CASE(doubtful_mutations_get_a_note) {
  const auto notes_for = [](const std::string& mutations) {
    return search_with("scheduler: {type: pbt, hyperparam_mutations: {" + mutations + "}}").notes;
  };
  const std::string key = "e.yaml:7: scheduler.hyperparam_mutations.";
  check_message(notes_for("betta: [1, 2]").at(0), key + "betta:", "Did you mean `beta`?");
  check_message(notes_for("lr: {uniform: [0, 2]}").at(0), key + "lr: reaches beyond", "Widen it");
  BOOST_TEST(notes_for("lr: {uniform: [0, 1]}").empty());
}

BOOST_AUTO_TEST_CASE(wrong_searchers) {
  check_refused_lines("search: #", "search",
                      {
                          {"tep", ":", "Did you mean `tpe`?"},
                          {"{startup_trials: 3}", ": needs a `type`", "type: tpe"},
                          {"{type: sobol, startup_trials: 3}", ".startup_trials:", "no options. Remove it"},
                          {"{type: tpe, startup_trials: 0}", ".startup_trials:", "at least 1"},
                          {"{type: gp, startup_trial: 3}", ".startup_trial:", "`startup_trials`"},
                      });
}

BOOST_AUTO_TEST_CASE(wrong_scheduler_options) {
  check_refused_lines("scheduler: {type: #}", "scheduler.",
                      {
                          {"asha, brackets: 0", "brackets:", "at least 1"},
                          {"asha, brackets: 5", "brackets: is 5",
                           "are 4 from grace_period, 1, to below max_t, 100. Lower it"},
                          {"asha, promote: maybe", "promote:", "true or false"},
                          {"asha, max_t: 1h", "max_t: is a duration", "`time_attr: time_total_s`"},
                          {"median, time_attr: ''", "time_attr:", "empty"},
                          {"median, grace_period: -1", "grace_period:", "at least 0"},
                          {"median, min_samples_required: 0", "min_samples_required:", "at least 1"},
                          {"median, max_t: 3", "max_t:", "unknown key"},
                          {"pbt, perturbation_interval: 0", "perturbation_interval:", "above 0"},
                          {"pbt, burn_in_period: -1", "burn_in_period:", "at least 0"},
                          {"pbt, quantile_fraction: 0.6", "quantile_fraction:", "from 0 to 0.5"},
                          {"pbt, resample_probability: -0.1", "resample_probability:", "from 0 to 1"},
                          {"pbt, perturbation_factors: 1.2", "perturbation_factors:", "[1.2, 0.8]"},
                          {"pbt, perturbation_factors: [1.2, 0]", "perturbation_factors", "above 0"},
                          {"pbt, hyperparam_mutations: [lr]", "hyperparam_mutations:", "a map"},
                      });
}

BOOST_AUTO_TEST_CASE(wrong_mutations) {
  check_refused_lines("scheduler: {type: pbt, hyperparam_mutations: {#}}", "scheduler.hyperparam_mutations.",
                      {
                          {"lr: 0.1", "lr:", "a list of values"},
                          {"lr: {grid: [0, 1]}", "lr:", "a list of values"},
                          {"lr: []", "lr:", "at least one"},
                          {"lr: {unifrom: [0, 1]}", "lr.unifrom:", "Did you mean `uniform`?"},
                          {"lr: [0.5, 2]", "lr: 2 is not a value of uniform [0,1]", "widen the space"},
                          {"lr: {uniform: [2, 3]}", "lr: lies outside", "overlap"},
                          {"lr: {uniform: [0, 1], when: {opt: sgd}}", "lr.when:", "Move it there"},
                          {"net: [1, 2]", "net: must name a whole parameter", "`net.depth`"},
                          {"net.depth: [1], net: {depth: [2]}", "net.depth: is there twice", "Remove one"},
                      });
}

BOOST_AUTO_TEST_CASE(wrong_points) {
  check_refused_lines("points_to_evaluate: #", "points_to_evaluate",
                      {
                          {"{lr: 0.1}", ":", "a list of maps"},
                          {"[0.1]", "[0]:", "a map"},
                          {"[{}, {betta: 0}]", "[1].betta:", "Did you mean `beta`?"},
                          {"[{lr: 2}]", "[0].lr: 2 is not a value of uniform", "Change the point"},
                          {"[{lr: fast}]", "[0].lr:", "number"},
                          {"[{opt: lion}]", "[0].opt:", "is not a value of choice"},
                          {"[{net.depth: 1.5}]", "[0].net.depth:", "is not a value of randint"},
                          {"[{net.depth: 5}]", "[0].net.depth:", "leaves out its upper bound"},
                          {"[{net.depth: 1, net: {depth: 2}}]", "[0].net.depth:", "twice"},
                          {"[{opt: sgd, beta: 0}]", "[0]: `beta` is active only when `opt`", "Remove"},
                      });
}

BOOST_AUTO_TEST_CASE(wrong_plateaus) {
  check_refused_lines("stop: {#}", "stop.",
                      {
                          {"plateau: 0", "plateau:", "at least 1"},
                          {"plateau: {min_delta: 1}", "plateau: needs `patience`", "Add it"},
                          {"plateau: {patience: 1, min_delta: -1}", "plateau.min_delta:", "at least 0"},
                          {"plateau: {patiance: 1}", "plateau.patiance:", "Did you mean `patience`?"},
                          {"platau: 3", "platau:", "Did you mean `plateau`?"},
                          {"patience: 3", "patience:", "inside `plateau`"},
                      });
}

BOOST_AUTO_TEST_CASE(whatever_compares_trials_needs_a_metric) {
  for (const char* text : {"search: tpe", "search: gp", "scheduler: median", small_pbt, "stop: {plateau: 3}"})
    check_message(refusal_of([&] { load(with_command(text)); }), "e.yaml:2: s", "needs `metric`");
  BOOST_CHECK_NO_THROW(load(with_command("search: sobol")));
}

BOOST_AUTO_TEST_CASE(only_pbt_with_a_searcher_that_learns_is_a_refused_pair) {
  for (const std::string search : {"random", "sobol", "tpe", "gp"}) {
    for (const char* scheduler : {"fifo", "asha", "{type: asha, promote: true}", "median"})
      BOOST_CHECK_NO_THROW(search_with("search: " + search + "\nscheduler: " + scheduler));
    const std::string message = refusal_of([&] { search_with(small_pbt, {"search=" + search}); });
    if (search == "random" || search == "sobol") {
      BOOST_TEST(message == "(accepted)");
    } else {
      check_message(message, "e.yaml:7: scheduler: `pbt` cannot work with `search: " + search,
                    "Use `search: random` or `search: sobol`");
    }
  }
}

BOOST_AUTO_TEST_CASE(pbt_needs_a_population_and_something_to_vary) {
  const auto refusal = [](const Strings& sets) { return refusal_of([&] { search_with(small_pbt, sets); }); };
  check_message(refusal({"scheduler=pbt"}), "--set", "Add `hyperparam_mutations`");
  check_message(refusal({"num_samples=-1"}), "e.yaml:7: scheduler:", "fixed size");
  check_message(refusal({"num_samples=1"}), "e.yaml:7: scheduler:", "Raise `num_samples`");
  BOOST_TEST(refusal({"num_samples=1", "space.seed={grid: [0, 1]}"}) == "(accepted)");
  BOOST_TEST(refusal({"num_samples=1", "points_to_evaluate=[{lr: 0}, {lr: 1}]"}) == "(accepted)");
}

BOOST_AUTO_TEST_CASE(a_program_read_with_parse_can_be_stopped_but_not_paused) {
  const auto refusal = [](const std::string& scheduler) {
    return refusal_of([&] { search_with(scheduler + "\nparse: {loss: '(.*)'}"); });
  };
  check_message(refusal(small_pbt), "e.yaml:7: scheduler: `pbt`", "Report through an SDK");
  check_message(refusal("scheduler: {type: asha, promote: true}"), "e.yaml:7: scheduler: `promote`",
                "`asha` without `promote`");
  BOOST_TEST(refusal("scheduler: median") == "(accepted)");
  BOOST_TEST(refusal("scheduler: {type: asha, brackets: 2}") == "(accepted)");
}

BOOST_AUTO_TEST_CASE(settings_made_in_code_are_held_to_the_same_rules) {
  const auto refusal = [](const std::function<void(Settings&)>& edit) {
    Settings settings = read_with(small_pbt);
    edit(settings);
    return refusal_of([&] { check_settings(settings); });
  };
  check_message(refusal([](Settings& s) { s.search.type = SearchType::gp; }),
                "settings: scheduler:", "cannot work with");
  check_message(refusal([](Settings& s) { s.space.erase(s.space.begin()); }),
                "settings: scheduler.hyperparam_mutations.lr:", "Add one there");
  check_message(refusal([](Settings& s) { std::get<Pbt>(s.scheduler).grow_factor = 0; }),
                "settings: scheduler.perturbation_factors", "above 0");
  check_message(refusal([](Settings& s) { s.points_to_evaluate.emplace_back().params = {{"net.depth", 2}}; }),
                "settings: points_to_evaluate[0]:", R"(as {"net":{"depth":2}})");
  BOOST_TEST(refusal([](Settings& s) { s.num_samples = 0; }) == "(accepted)");
}

BOOST_AUTO_TEST_CASE(options_may_change_on_resume) {
  const std::vector<std::array<std::string, 3>> cases{
      {"search: tpe", "search=gp", "search.type: tpe -> gp"},
      {"search: tpe", "search.startup_trials=5", "search.startup_trials: (not set) -> 5"},
      {"", "points_to_evaluate=[{lr: 0.5}]", R"(points_to_evaluate[0]: (not set) -> {"lr":0.5})"},
      {"scheduler: asha", "scheduler.promote=true", "scheduler.promote: false -> true"},
      {"scheduler: asha", "scheduler.brackets=2", "scheduler.brackets: 1 -> 2"},
      {"scheduler: median", "scheduler.grace_period=2m", "scheduler.grace_period: 60 -> 120"},
      {small_pbt, "scheduler.perturbation_factors=[2, 0.5]",
       "scheduler.perturbation_factors: [1.2, 0.8] -> [2, 0.5]"},
      {small_pbt, "scheduler.hyperparam_mutations.lr=[0.2]",
       "scheduler.hyperparam_mutations.lr: choice [0.1,0.5] -> choice [0.2]"},
      {"stop: {plateau: 3}", "stop.plateau=5", "stop.plateau.patience: 3 -> 5"},
      {"stop: {plateau: 3}", "stop.plateau.min_delta=0.5", "stop.plateau.min_delta: 0 -> 0.5"},
  };
  for (const auto& [text, assignment, line] : cases) {
    const Definition before = search_with(text).definition;
    BOOST_TEST(check_changes(before, amend_definition(before, {assignment}).definition) == Strings{line},
               boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_scheduler_may_come_or_go_but_keeps_its_type_and_its_clock) {
  const auto refusal = [](const std::string& text, const std::string& assignment) {
    const Definition before = search_with(text).definition;
    return refusal_of([&] { check_changes(before, amend_definition(before, {assignment}).definition); });
  };
  check_message(refusal("scheduler: asha", "scheduler=median"), "", "scheduler.type: asha -> median");
  check_message(refusal(small_pbt, "scheduler.time_attr=epoch"), "", "time_attr: time_total_s -> epoch");
  BOOST_TEST(refusal(small_pbt, "scheduler=fifo") == "(accepted)");
  BOOST_TEST(refusal("", "scheduler=median") == "(accepted)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

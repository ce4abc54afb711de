#include "test/experiment_file/scratch_file.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;

BOOST_FIXTURE_TEST_SUITE(reading, ScratchFile)

BOOST_AUTO_TEST_CASE(only_the_command_is_required) {
  const LoadedDefinition loaded = load("command: [python3, train.py]");
  BOOST_CHECK((loaded.definition.settings == Settings{.name = "e", .command = {"python3", "train.py"}}));
  BOOST_TEST(loaded.definition.source.file == (std::filesystem::current_path() / "e.yaml").string());
  BOOST_TEST(loaded.notes.empty());
}

BOOST_AUTO_TEST_CASE(every_setting_is_read) {
  const LoadedDefinition loaded = load(R"(
name: 1.10
command: [train]
env: {DATA: ./data}
seed: 18446744073709551615
space: {lr: {loguniform: [1e-5, 0.1]}}
metric: accuracy
mode: max
num_samples: -1
max_concurrent_trials: 4
search: {type: random}
scheduler: {type: asha, time_attr: epoch, max_t: 10, grace_period: 2, reduction_factor: 3}
stop: {training_iteration: 8, val/f1: 0.9, trial_time: 2h, time_budget: 1d, target: 0.95}
resources: {cpus: 0.25}
failure: {max_failures: -1, max_startup_failures: 5, fail_fast: true, shutdown_grace: 0, hang_timeout: 30m}
checkpoints: {every: 10m, num_to_keep: 2, keep_trials: 0}
parse: {accuracy: 'acc=(\S+)', step: 'epoch (\d+)'}
)");
  const Settings expected{
      .name = "1.10",
      .command = {"train"},
      .env = {{"DATA", "./data"}},
      .seed = 18446744073709551615U,
      .space = {{{"lr"}, Distribution::loguniform, Json::array({1e-5, 0.1})}},
      .metric = "accuracy",
      .mode = Mode::max,
      .num_samples = -1,
      .max_concurrent_trials = 4,
      .scheduler = Asha{"epoch", 10, 2, 3},
      .stop = {{{"training_iteration", 8}, {"val/f1", 0.9}}, 2h, 24h, 0.95},
      .resources = {250},
      .failure = {-1, true, 0s, 30min, 5},
      .checkpoints = {1, 10min, 2, "accuracy", Mode::max, 0},
      .parse = {{"accuracy", R"(acc=(\S+))"}, {"step", R"(epoch (\d+))"}},
  };
  BOOST_CHECK(loaded.definition.settings == expected);
  BOOST_TEST(loaded.notes.empty());
}

BOOST_AUTO_TEST_CASE(files_that_differ_only_in_style_mean_the_same) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\xef\xbb\xbf"
       "command: [a, null]\r\nseed: 3\r\n",
       "command: a null\nseed: 3"},
      {"{\n\t\"command\":[\"a\",\"\\ud83d\\ude00 \\\\ud83d\"],\n\t\"name\":null}",
       R"(command: [a, 😀 \ud83d])"},
      {"---\ncommand: a # caf\xe9\n---\n", "command: a"},
      {"command: |\n  a \\\n  b\n", "command: [a, b]"},
      {"{command: a, metric: m, mode: MAX, scheduler: ASHA}",
       "{command: a, metric: m, mode: max, scheduler: {type: asha}}"},
      {"{command: a, num_samples: 1e3, seed: '1_000'}", "{command: a, num_samples: 1000, seed: 1000}"},
      {"{command: a, failure: {fail_fast: yes, hang_timeout: off}}",
       "{command: a, failure: {fail_fast: true}}"},
      {"{command: a, stop: {trial_time: 1h30m, time_budget: 1.5 Minutes}}",
       "{command: a, stop: {trial_time: 5400, time_budget: 90s}}"},
      {"command: a\nstop: {trial_time: 90\u00a0s}", "command: a\nstop: {trial_time: 90s}"},
      {"command:\t[a,\tb]\t# c\n\t\nseed: 3\t", "command: [a, b]\nseed: 3"},
      {"command: a\nspace:\nstop: {target: null}\nenv:", "command: a"},
      {"{command: a, space: {x: &x {a: 1, b: 2}, y: {<<: [*x, {a: 9}], b: 3}}}",
       "{command: a, space: {x: {a: 1, b: 2}, y: {a: 1, b: 3}}}"},
      {"{space: {v: &v 1.10}, command: [a, *v]}", "{space: {v: 1.1}, command: [a, '1.10']}"},
      {"{command: a, search: grid, warm_start: Auto, resources: {gpus: 0}}", "command: a"},
      {"{command: a, warm_start: yes}", "command: a"},
      {"{command: a, warm_start: no}", "{command: a, warm_start: false}"},
      {"{command: a, metric: m, scheduler: {type: asha, brackets: 1, promote: false}}",
       "{command: a, metric: m, mode: min, scheduler: asha}"},
  };
  for (const auto& [styled, plain] : cases) {
    BOOST_TEST_CONTEXT(styled) {
      BOOST_CHECK(settings_of(styled) == settings_of(plain));
    }
  }
}

BOOST_AUTO_TEST_CASE(parameters_keep_their_types) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1e-3", "constant [0.001]"},
      {"[64, 64]", "constant [[64,64]]"},
      {"", "constant [null]"},
      {"{constant: {uniform: [0, 1]}}", R"(constant [{"uniform":[0,1]}])"},
      {"{choice: [no, on, true, '1', 007, 1:30, !!str 2, ~]}",
       R"(choice ["no","on",true,"1","007","1:30","2",null])"},
      {"{choice: [1_000, 1., .5, +2, 0x1f, !!float 3, -.inf]}",
       R"(choice [1000,1.0,0.5,2,31,3.0,"-Infinity"])"},
      {"{grid: [9007199254740993, -9223372036854775808]}", "grid [9007199254740993,-9223372036854775808]"},
      {"{uniform: ['0', '1e-1']}", "uniform [0,0.1]"},
      {"{lograndint: [1, 1e3]}", "lograndint [1,1000]"},
      {"{randn: []}", "randn [0,1]"},
      {"{grid: 32, depth: 2}", "constant [32]"},
      {"{grid: '(3, 3)', depth: 2}", R"x(constant ["(3, 3)"])x"},
      {"'1e-3'", R"(constant ["1e-3"])"},
      {"{choice: [0,1]}", "choice [0,1]"},
  };
  for (const auto& [written, expected] : cases) {
    const Parameter x = settings_of(with_command("space:\n  x: " + written)).space.at(0);
    BOOST_TEST(std::string(name_of(x.distribution)) + " " + x.arguments.dump() == expected);
  }
}

BOOST_AUTO_TEST_CASE(conditions_are_linked_to_their_parents) {
  const Settings settings = settings_of(with_command(R"(
space:
  dotted: {constant: 1, when: {optim.name: [sgd, rms]}}
  nested: {constant: 1, when: {optim: {name: [sgd, rms]}}}
  group:
    when: {optim.name: [sgd, rms]}
    member: 1
  optim:
    sibling: {uniform: [0, 1], when: {name: [sgd, rms]}}
    name: {choice: [sgd, rms, adam]}
)"));
  const std::vector<Condition> expected{{{"optim", "name"}, Json::array({"sgd", "rms"})}};
  BOOST_REQUIRE(settings.space.size() == 5U);
  for (std::size_t index = 0; index < 4; ++index) BOOST_CHECK(settings.space[index].when == expected);
  BOOST_TEST(settings.space[4].when.empty());
}

BOOST_AUTO_TEST_CASE(commands_keep_their_text) {
  const std::vector<std::pair<std::string, Strings>> cases{
      {"[a, 1.10, 1e-3, True, null, ~, '', 0x10]", {"a", "1.10", "1e-3", "True", "null", "~", "", "0x10"}},
      {"[a, {lr}, {args}]", {"a", "{lr}", "{args}"}},
      {R"(a 'b  c' "d \"e\" \f" g\ h '' --x={lr})", {"a", "b  c", R"(d "e" \f)", "g h", "", "--x={lr}"}},
      {"sh -c 'a | b' $HOME", {"sh", "-c", "a | b", "$HOME"}},
  };
  for (const auto& [written, expected] : cases) {
    BOOST_TEST(settings_of("command: " + written).command == expected, boost::test_tools::per_element());
  }
  const std::vector<Variable> env{{"A", "1.10"}, {"B", "{lr}"}, {"C", "False"}};
  BOOST_CHECK(settings_of(with_command("env: {A: 1.10, B: {lr}, C: False}")).env == env);
}

BOOST_AUTO_TEST_CASE(likely_slips_get_one_note) {
  const std::vector<std::array<std::string, 3>> cases{
      {"metric: loss\ncommand: a", "e.yaml:1: metric:", "lower is better"},
      {"space: {lr: 1}\ncommand: a {lrr} {lr} ${lrr} {other}", "e.yaml:2: command:", "Did you mean {lr}?"},
      {"command: a\nenv: {D: '{trial-dir}'}", "e.yaml:2: env.D:", "Did you mean {trial_dir}?"},
      {"command: [a, '>', log]", "e.yaml:1: command:", "No shell"},
      {"command: [python3 train.py]", "e.yaml:1: command:", "commas"},
      {"command: a --m {m}\nspace: {o: {grid: [1, 2]}, m: {constant: 1, when: {o: 1}}}",
       "e.yaml:1:", "'--m={m}'"},
      {"command: a\nspace: {o: adam, m: {constant: 1, when: {o: sgd}}}",
       "e.yaml:2: space.m.when.o:", "fixed"},
      {"command: a\nspace:\n  lr: tune.uniform(0, 1)", "e.yaml:3: space.lr:", "{uniform: [0, 1]}"},
      {"{command: a, metric: loss, mode: min, stop: {loss: 0.1}}", "e.yaml:1: stop.loss:", "`target`"},
      {"{command: a, checkpoints: {score_attribute: f1}}",
       "e.yaml:1: checkpoints.score_attribute:", "score_order"},
  };
  for (const auto& [text, start, advice] : cases) {
    const Strings notes = load(text).notes;
    BOOST_TEST_REQUIRE(notes.size() == 1U, notes.size() << " notes for " << text);
    check_message(notes[0], start, advice);
  }
}

BOOST_AUTO_TEST_CASE(a_parameter_that_may_be_a_miswritten_number_gets_one_note) {
  const std::vector<std::array<std::string, 3>> cases{
      {"'1e-3'", "3: space.x: `1e-3` reaches the trial as text", "remove the quotes"},
      {"{choice: [1,\n    '2', '3']}", "4: space.x.choice: `2`", "remove the quotes"},
      {"{grid: [[1, '0.5']]}", "3: space.x.grid: `0.5`", "remove the quotes"},
      {"0,01", "3: space.x: `0,01`", "with a point"},
      {"1,5e-3", "3: space.x: `1,5e-3`", "with a point"},
      {"1,000,000", "3: space.x: `1,000,000`", "no comma"},
      {"1e\u22123", "3: space.x:", "a plain `-`"},
      {"1\u00a0", "3: space.x:", "no space"},
      {"{choice: [0,1]}", "3: space.x.choice: has 2 values", "with a point"},
      {"{choice: [0,1, 0,01]}", "3: space.x.choice: has 4 values", "with a point"},
      {"{choice: [0,1; 0,5]}", "3: space.x.choice: has 3 values", "with a point"},
      {"{grid: &g [1, 2,5]}", "3: space.x.grid: has 3 values", "with a point"},
      {"{quniform: [0,5, 1]}", "3: space.x.quniform: has 3 values", "with a point"},
      {"[0,9, 0,999]", "3: space.x: has 4 values", "with a point"},
  };
  for (const auto& [written, start, advice] : cases) {
    // The accent moves every later character's place away from its place in bytes.
    const Strings notes = load("command: café\nspace:\n  x: " + written).notes;
    BOOST_TEST_REQUIRE(notes.size() == 1U, notes.size() << " notes for " << written);
    check_message(notes[0], "e.yaml:" + start, advice);
  }
}

BOOST_AUTO_TEST_CASE(a_parameter_that_is_clear_gets_no_note) {
  for (const std::string written :
       {"{constant: '1e-3'}", "007", "'128,128,128'", ".inf", "[0,1]", "[64,64]", "{uniform: [0,1]}",
        "{quniform: [0,10,2]}", "{choice: [0, 1]}", "{choice: [16,32]}", "{choice: [0.1,1,10]}",
        "{choice: [1,2,3,\n    4,5,6]}", "{grid: [[0,1], [2,3]]}", R"({"a":0,"5":null})", "{a:b: null}",
        "{a: 1, b:}"}) {
    BOOST_TEST(load(with_command("space:\n  x: " + written)).notes.empty(), written);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

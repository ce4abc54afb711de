#include "test/experiment_file/scratch_file.hpp"

namespace perdure {
namespace {

/// A file, how its message starts, and some advice in it.
using Refusals = std::vector<std::array<std::string, 3>>;

/// Each text goes after `before`, and each start after `place`.
void check_refusals(const std::string& before, const std::string& place, const Refusals& cases) {
  for (const auto& refusal : cases) {
    const std::string message = ScratchFile::refusal_of([&] { ScratchFile::load(before + refusal[0]); });
    ScratchFile::check_message(message, place + refusal[1], refusal[2]);
  }
}

/// `count` copies of `pattern`, with # as the copy's number.
std::string numbered(const std::string& pattern, int count) {
  std::string text;
  for (int number = 0; number < count; ++number) {
    for (const char c : pattern) text += c == '#' ? std::to_string(number) : std::string(1, c);
  }
  return text;
}

BOOST_FIXTURE_TEST_SUITE(refusals, ScratchFile)

BOOST_AUTO_TEST_CASE(unreadable_files) {
  check_message(refusal_of([] { load_experiment_file("no.yaml", {}, nullptr); }), "no.yaml:", "No such file");
  check_message(refusal_of([] { load_experiment_file(".", {}, nullptr); }), ".: is a folder", "resume");
  check_refusals("", "e.yaml",
                 {
                     {"", ":1:", "holds no settings"},
                     {"[a, b]", ":1:", "holds no settings"},
                     {std::string("\xff\xfe"
                                  "c\0o\0",
                                  6),
                      ":", "UTF-8"},
                     {"command: a\nname: caf\xe9", ":2: name:", "UTF-8"},
                     {R"(command: "a\0")", ":1: command:", "NUL"},
                     {"command: a\nstop:\n\ttarget: 1", ":3:", "tabs"},
                     {"name:\u00a0a\ncommand: a", ":1:", "no-break space"},
                     {"```yaml\ncommand: a\n```", ":1:", "Markdown"},
                     {"command: a\nspace: {x: {uniform:[0, 1]}}", ":2:", "space after"},
                     {"command: [a, --lr={lr}]", ":1:", "'--lr={lr}'"},
                     {"command: \"a\nseed: 1\n", ":2:", "never closed"},
                     {"command: a\nparse: {m: \"(\\d)\"}", ":2:", "single quotes"},
                     {"command: a\n---\nseed: 1", ":2:", "more text follows"},
                     {"{command: a}, b", ":1:", "more text follows"},
                     {"command: a\nseed: 1\nseed: 2", ":3: seed:", "first at e.yaml:2"},
                     {"command: a\nseed: *nowhere", ":2:", "anchor"},
                     {"command: a\nspace: {<<: 1}", ":2: space:", "*base"},
                     {"command: a\nspace: {x: !!python/tuple [1]}", ":2: space.x:", "tag"},
                     {"command: a\nseed: 18446744073709551616", ":2: seed:", "64-bit"},
                 });
}

BOOST_AUTO_TEST_CASE(files_past_a_limit) {
  std::string laughs = "\n  a: &a [1, 1, 1, 1, 1, 1, 1, 1]";
  for (char name = 'b'; name < 'm'; ++name) {
    const std::string alias{'*', static_cast<char>(name - 1), ','};
    laughs += std::string("\n  ") + name + ": &" + name + " [" + numbered(alias, 8) + "]";
  }
  check_refusals(
      "command: a\nspace: ", "e.yaml:",
      {
          {std::string(1U << 20U, 'x'), "", "larger than 1 MiB"},
          {std::string(40, '[') + std::string(40, ']'), "2:", "32 levels"},
          {std::string(5000, '[') + std::string(5000, ']'), "", "32 levels"},
          {"&a {b: *a}", "2:", "contains itself"},
          {laughs, "", "100000 values"},
          {"[" + std::string(250'000, ',') + "]", "2:", "100000 values"},
          {"{" + std::string(600, 'a') + ": {" + std::string(600, 'b') + ": 1}}", "2:", "1024 bytes"},
          {"[&a " + std::string(100'000, 'x') + numbered(", *a", 50) + "]", "2:", "4 MiB of text"},
          {"{" + numbered("k#: 1, ", 1001) + "}", "2:", "1000 keys"},
          {"{" + numbered("k#: {a: 1, b: 1}, ", 501) + "}", "2:", "1000 parameters"},
          {"{" + numbered("k#: {grid: [0, 1]}, ", 40) + "}", "2: space:", "1000000000000 combinations"},
          {"{" + numbered("k#: {grid: [0, 1]}, c#: {constant: 1, when: {k#: 1}}, ", 14) + "}",
           "2:", "10000 comb"},
      });
}

BOOST_AUTO_TEST_CASE(wrong_commands) {
  check_refusals("", "e.yaml:1: ",
                 {
                     {"seed: 1", "command: is missing", "python3"},
                     {"comand: a", "comand: unknown key", "Did you mean `command`?"},
                     {"command: []", "command:", "no program"},
                     {"command: a > log", "command: `>`", "[sh, -c"},
                     {"command: a && b", "command: `&`", "[sh, -c"},
                     {"command: a 'b", "command:", "Close it"},
                     {"command: X=1 a", "command:", "`env`"},
                     {"command: [a, [b]]", "command:", "quotes"},
                 });
}

BOOST_AUTO_TEST_CASE(wrong_settings) {
  check_refusals(
      "command: a\n", "e.yaml:2: ",
      {
          {"name: a/b", "name:", "folder"},
          {"name: ..", "name:", "folder"},
          {"env: [A=1]", "env:", "a map"},
          {"env: {A=1}", "env.A=1:", "NAME: value"},
          {"env: {A: }", "env.A:", "quotes"},
          {"seed: -1", "seed:", "at least 0"},
          {"num-samples: 2", "num-samples:", "Did you mean `num_samples`?"},
          {"max_failures: 2", "max_failures:", "Did you mean `failure.max_failures`?"},
          {"zzz: 2", "zzz:", "Use one of: name, command"},
          {"num_samples: 0", "num_samples:", "-1 for no limit"},
          {"num_samples: 2.5", "num_samples:", "whole number"},
          {"max_concurrent_trials: 0", "max_concurrent_trials:", "at least 1"},
          {"mode: mni", "mode:", "Did you mean `min`?"},
          {"scheduler: ahsa", "scheduler:", "Did you mean `asha`?"},
          {"scheduler: asha", "scheduler:", "needs `metric`"},
          {"scheduler: {max_t: 3}", "scheduler:", "needs a `type`"},
          {"scheduler: {type: fifo, max_t: 3}", "scheduler.max_t:", "no options"},
          {"scheduler: {type: asha, grace: 3}", "scheduler.grace:", "grace_period"},
          {"scheduler: {type: asha, reduction_factor: 1}", "scheduler.reduction_factor:", "at least"},
          {"scheduler: {type: asha, max_t: 2, grace_period: 3}", "scheduler.grace_period:", "above max_t"},
          {"stop: {training_iterations: 3}",
           "stop.training_iterations:", "Did you mean `training_iteration`?"},
          {"stop: {time_budget_s: 3}", "stop.time_budget_s:", "Did you mean `time_budget`?"},
          {"stop: {trial_time: 1h30}", "stop.trial_time:", "1h30m"},
          {"stop: {trial_time: 0s}", "stop.trial_time:", "longer than 0s"},
          {"stop: {time_budget: 1e300}", "stop.time_budget:", "100 years"},
          {"stop: {target: 1}", "stop.target:", "needs `metric`"},
          {"stop: {f1: .nan}", "stop.f1:", "finite"},
          {"resources: {cpus: 0}", "resources.cpus:", "0.001"},
          {"resources: {cpus: 1,5}", "resources.cpus: `1,5`", "point"},
          {"resources: {memory: 1,5GiB}", "resources.memory: `1,5GiB`", "point"},
          {"stop: {trial_time: 1,5h}", "stop.trial_time: `1,5h`", "point"},
          {"stop: {trial_time: 1,5\u00a0h}", "stop.trial_time:", "point"},
          {"stop: {accuracy: 0,9}", "stop.accuracy: `0,9`", "point"},
          {"env: {DEVICES: 0,1}", "env.DEVICES: `0,1`", "quotes"},
          {"num_samples: 1,000", "num_samples:", "no comma"},
          {"stop: {trial_time:1h}", "stop: `trial_time:1h`", "space after"},
          {"scheduler: {type: bohb}", "scheduler.type:", "`search: tpe` with `scheduler: asha`"},
          {"search: BOHB", "search:", "`search: tpe` with `scheduler: asha`"},
          {"scheduler: {type: HyperBand, max_t: 9}", "scheduler.type:", "{type: asha, brackets: 3}"},
          {"search: optuna", "search:", "`search: tpe`"},
          {"search: bayes", "search:", "`search: gp`"},
          {"resources: {cpus: '0,5'}", "resources.cpus:", "point"},
          {"failure: {fail_fast: maybe}", "failure.fail_fast:", "true or false"},
          {"failure: {max_failures: -2}", "failure.max_failures:", "-1 for no limit"},
          {"checkpoints: {every: 0}", "checkpoints.every:", "at least 1"},
          {"checkpoints: {keep_trials: 1}", "checkpoints.keep_trials:", "needs `metric`"},
          {"parse: {m: '(a'}", "parse.m:", "regular expression"},
          {"parse: {m: 'a'}", "parse.m:", "one capture group"},
          {"parse: {step: '(a)'}", "parse:", "no pattern for a metric"},
          {"parse: {m: '(a)', n: '(b)'}", "parse:", "needs `metric`"},
          {"parse: {loss: '(a)'}\nmetric: los", "parse:", "Did you mean `loss`?"},
      });
}

BOOST_AUTO_TEST_CASE(a_disk_budget_and_a_warm_start) {
  check_refusals("command: a\n", "e.yaml:2: ",
                 {{"checkpoints: {disk_budget: plenty}", "", "a size such as 50GiB"},
                  {"warm_start: always", "", "auto"}});
}

BOOST_AUTO_TEST_CASE(wrong_spaces) {
  check_refusals("command: a\nspace:\n  opt: {choice: [sgd, adam]}\n  x: ", "e.yaml:4: space.x",
                 {
                     {"{unifrom: [0, 1]}", ".unifrom:", "Did you mean `uniform`?"},
                     {"{grid_search: [0, 1], when: {opt: sgd}}", ".grid_search:", "Did you mean `grid`?"},
                     {"{uniform: [0, 1], wen: {opt: sgd}}", ".wen:", "Did you mean `when`?"},
                     {"{uniform: 1}", ".uniform:", "[low, high]"},
                     {"{uniform: [0,1, 0,5]}", ".uniform:", "point"},
                     {"{quniform: [0, 0,5]}", ".quniform:", "point"},
                     {"{grid: [0,1, 0,5]}", ".grid:", "point"},
                     {"{constant: 0,5}", ".constant: `0,5`", "point"},
                     {"{a: 1, b: 1,5e-3}", ".b: `1,5e-3`", "point"},
                     {"{a:1, b:2}", ": `a:1`", "space after"},
                     {"{uniform: (0, 1)}", ".uniform:", "square brackets"},
                     {"{uniform: [0, .inf]}", ".uniform:", "finite"},
                     {"{uniform: [1, 0]}", ".uniform:", "lower bound"},
                     {"{randint: [1, 1]}", ".randint:", "lower bound"},
                     {"{randint: [0, 1.5]}", ".randint:", "whole number"},
                     {"{randint: [0, 9223372036854775808]}", ".randint:", "2^63"},
                     {"{loguniform: [0, 1]}", ".loguniform:", "above 0"},
                     {"{randn: [0, 0]}", ".randn:", "standard deviation"},
                     {"{quniform: [0, 1]}", ".quniform:", "[low, high, step]"},
                     {"{quniform: [0, 1, 0]}", ".quniform:", "step must be above 0"},
                     {"{quniform: [0, 1, 1e-20]}", ".quniform:", "too small"},
                     {"{qrandint: [1, 4, 5]}", ".qrandint:", "no multiple"},
                     {"{choice: []}", ".choice:", "no values"},
                     {"{choice: [1, {uniform: [0, 1]}]}", ".choice.uniform:", "inside a list"},
                     {"{grid: [1, 1]}", ".grid:", "twice"},
                     {"{a.b: 1, a: {b: 2}}", ".a.b:", "same dotted name"},
                     {"{when: {opt: sgd}}", ":", "no value"},
                     {"{constant: 1, when: {otp: sgd}}", ".when.otp:", "Did you mean `opt`?"},
                     {"{constant: 1, when: {opt: [adam, SGD]}}", ".when.opt:", R"(Did you mean `"sgd"`?)"},
                     {"{constant: 1, when: {opt: []}}", ".when.opt:", "no values"},
                     {"{constant: 1, when: {y: 3}}\n  y: {randint: [0, 3]}", ".when.y:", "never 3"},
                     {"{constant: 1, when: {y: 0}}\n  y: {uniform: [0, 3]}", ".when.y:", "never 0"},
                     {"{constant: 1, when: {x: 1}}", ".when.x:", "depend on itself"},
                     {"{a: {constant: 1, when: {b: 1}}, b: {constant: 1, when: {a: 1}}}",
                      ".b.when.a:", "depend on itself"},
                 });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

#include "sim/scenario.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "messages/scheduling.hpp"
#include "sim/algorithm_scenario.hpp"
#include "sim/cluster_scenario.hpp"
#include "sim/dice.hpp"
#include "sim/memory_scenario.hpp"

namespace perdure::sim {
namespace {

using namespace std::chrono_literals;

struct Habits {
  std::uint64_t steps;
  Duration step_time;
  double unable_to_save;  // These are shares of the trials.
  double logging;
  double diverging;
  double flaky;
  double broken;
};

/// A trial whose metrics name their attempt, so that a stale one cannot pass for a fresh one.
StepResult train(const Habits& habits, const TrialStep& at) {
  Dice nature(at.seed, at.trial, "nature");
  const bool can_save = !nature.chance(habits.unable_to_save);
  const bool logs = nature.chance(habits.logging);
  const bool diverges = nature.chance(habits.diverging);
  const bool flaky = nature.chance(habits.flaky);
  const bool broken = nature.chance(habits.broken);
  const auto bad_step = nature.between(1, habits.steps);
  if (at.step == bad_step && (broken || (flaky && at.attempt == 1)))
    throw std::runtime_error("a bug in the trial");

  Dice luck(at.seed, at.step * 1000 + at.attempt, "luck");
  const auto duration = std::chrono::duration_cast<Duration>(habits.step_time * (0.2 + luck.unit()));
  const bool partial = logs && at.state != at.step;
  at.state = at.step;
  const double loss =
      diverges && at.step >= bad_step
          ? std::numeric_limits<double>::quiet_NaN()
          : at.params.at("x").get<double>() + (luck.unit() + 1) / static_cast<double>(at.step + 3);
  return {.metrics = {{"loss", loss}, {"attempt", at.attempt}},
          .last = at.step >= habits.steps,
          .partial = partial,
          .can_save = can_save,
          .duration = duration};
}

Habits draw_habits(Dice& dice) {
  const auto share = [&](double chance, double size) { return dice.chance(chance) ? size : 0; };
  return {.steps = dice.between(2, 5),
          .step_time = dice.one_of<Duration>({20ms, 300ms, 3s}),
          .unable_to_save = share(0.3, 0.4),
          .logging = share(0.2, 0.3),
          .diverging = share(0.3, 0.2),
          .flaky = share(0.3, 0.2),
          .broken = dice.chance(0.02) ? 1 : share(0.3, 0.1)};
}

void draw_search(Dice& dice, const Habits& habits, Settings& settings) {
  settings.seed = dice.next();
  settings.space = {{{"x"}, Distribution::uniform, {0, 1}}};
  settings.num_samples = static_cast<std::int64_t>(dice.between(10, 36));
  if (dice.chance(0.3)) {
    settings.space.push_back({{"optim", "kind"}, Distribution::grid, {"sgd", "adam"}});
    settings.space.push_back(
        {{"optim", "momentum"}, Distribution::uniform, {0, 1}, {{{"optim", "kind"}, Json::array({"sgd"})}}});
    settings.num_samples /= 2;
  }
  settings.metric = "loss";
  settings.mode = dice.one_of({Mode::min, Mode::max});
  auto& stop = settings.stop;
  if (dice.chance(0.15))
    stop.thresholds = {{"training_iteration", static_cast<double>(dice.between(1, habits.steps))}};
  if (dice.chance(0.1)) stop.trial_time = habits.step_time * 2 + 1s;
  if (dice.chance(0.1)) stop.time_budget = habits.step_time * 20 + 20s;
  if (dice.chance(0.1)) stop.target = settings.mode == Mode::min ? 0.25 : 1.35;
}

void draw_policies(Dice& dice, Settings& settings) {
  if (dice.chance(0.3)) settings.max_concurrent_trials = dice.between(1, 3);
  settings.resources.milli_cpus = dice.one_of({500U, 1000U, 1000U});
  settings.failure = {.max_failures = dice.one_of({0, 1, 3, 3}),
                      .fail_fast = dice.chance(0.05),
                      .shutdown_grace = dice.one_of<Duration>({1s, 5min}),
                      .hang_timeout = 15s};
  auto& checkpoints = settings.checkpoints;
  checkpoints = {.every_reports = dice.one_of({1U, 1U, 2U, 3U}),
                 .score_attribute = "loss",
                 .score_order = settings.mode};
  if (dice.chance(0.1)) checkpoints.every_time = 500ms;
  if (dice.chance(0.5)) checkpoints.num_to_keep = dice.between(1, 2);
  if (dice.chance(0.3)) checkpoints.keep_trials = dice.between(1, 4);
  checkpoints.at_end = dice.chance(0.85);
}

void draw_faults(Dice& dice, Scenario& scenario) {
  scenario.plan.seed = dice.next();
  const auto maybe_at_rate = [&](Fault fault, std::initializer_list<double> rates) {
    if (dice.chance(0.45)) scenario.plan.rules.push_back({.what = fault, .rate = dice.one_of(rates)});
  };
  maybe_at_rate(Fault::trial_crash, {0.02, 0.15});
  maybe_at_rate(Fault::trial_hang, {0.01, 0.05});
  maybe_at_rate(Fault::bad_checkpoint, {0.1, 0.6});
  maybe_at_rate(Fault::commit_failure, {0.02, 0.1});
  for (const auto fault : {Fault::link_delay, Fault::link_drop, Fault::link_repeat})
    maybe_at_rate(fault, {0.01, 0.1});

  for (const auto fault : {Fault::trial_crash, Fault::runtime_crash, Fault::interrupt, Fault::power_loss,
                           Fault::write_failure, Fault::sync_failure, Fault::disk_full}) {
    if (dice.chance(0.4)) scenario.sudden_faults.push_back(fault);
  }
  // Once for each role that it may strike.
  if (dice.chance(0.7)) scenario.sudden_faults.insert(scenario.sudden_faults.end(), 5, Fault::actor_crash);
  scenario.sudden_rate = dice.one_of({0.001, 0.003, 0.01});
  scenario.bursts = dice.chance(0.4);
  scenario.faulty_steps = dice.between(1000, 6000);
  maybe_at_rate(Fault::warm_start_failure, {0.02, 0.2});
}

}  // namespace

Scenario draw_scenario(std::uint64_t seed) {
  Dice dice(seed, 0, "scenario");
  Scenario scenario;
  auto habits = draw_habits(dice);
  const bool about_memory = seed % 3 == 2;
  const bool about_clusters = seed % 5 >= 3;
  // A leak takes some steps to show.
  if (about_memory) habits.steps *= 2;
  auto& settings = scenario.experiment.settings;
  settings.name = fmt::format("seed-{}", seed);
  draw_search(dice, habits, settings);
  draw_policies(dice, settings);
  draw_algorithms(settings, habits.steps, habits.step_time, seed);
  // Such a program ends the run at once.
  if (needs_checkpoints(settings) && dice.chance(0.8)) habits.unable_to_save = 0;
  // In a cluster, a program with no SDK is also pinned to its node.
  if (dice.chance(about_clusters ? 0.3 : 0.1) && !needs_checkpoints(settings)) {
    settings.parse = {{"loss", "loss=(.*)"}};
    habits.logging = 0;
  }
  scenario.experiment.trial = [habits](const TrialStep& at) { return train(habits, at); };
  scenario.experiment.keep_open = dice.chance(0.15);
  scenario.cluster = {.nodes = dice.between(1, 3),
                      .cpus_per_node = static_cast<double>(dice.between(1, 3)),
                      .start_time = dice.one_of<Duration>({5ms, 1s}),
                      .save_time = dice.one_of<Duration>({1ms, 200ms}),
                      .exit_time = dice.one_of<Duration>({1ms, 2s}),
                      .disk_time = dice.one_of<Duration>({0ms, 1ms, 50ms}),
                      .search_time = dice.one_of<Duration>({0ms, 10ms, 2s})};
  draw_faults(dice, scenario);
  if (about_memory) {
    settings.num_samples -= settings.num_samples / 3;
    add_memory_and_gpus(scenario, seed);
  }
  if (about_clusters) add_agents_and_gangs(scenario, seed);
  scenario.is_steered = seed % 7 >= 5;
  // A simulated checkpoint takes a few bytes.
  if (dice.chance(0.25)) settings.checkpoints.disk_budget = dice.one_of({8U, 16U, 60U});
  return scenario;
}

}  // namespace perdure::sim

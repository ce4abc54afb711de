#include "sim/memory_scenario.hpp"

#include "messages/bytes.hpp"
#include "policy/offer.hpp"
#include "sim/dice.hpp"

namespace perdure::sim {
namespace {

struct Appetite {
  std::uint64_t host;  // Of a trial whose `x` is 1.
  std::uint64_t gpu;
  double giant;  // These are shares of the trials.
  double leaking;
  double heavy_when_restored;
  double spiking;
};

/// How much more than its parameters suggest a trial needs in this step.
double swelling(const Appetite& appetite, const TrialStep& at) {
  Dice nature(at.seed, at.trial, "appetite");
  const double own = 0.9 + nature.unit() / 5;
  if (nature.chance(appetite.giant)) return 30;
  if (nature.chance(appetite.leaking)) return own * (1 + 0.2 * static_cast<double>(at.step - at.from_step));
  if (nature.chance(appetite.heavy_when_restored)) return at.from_step > 0 ? nature.one_of({1.5, 30.0}) : own;
  return nature.chance(appetite.spiking) && at.step == 4 ? 2 : own;
}

StepFunction with_appetite(const Appetite& appetite, StepFunction train) {
  return [appetite, train = std::move(train)](const TrialStep& at) {
    auto step = train(at);
    const double size = (0.15 + 0.85 * at.params.at("x").get<double>()) * swelling(appetite, at);
    step.memory = scaled(appetite.host, size);
    step.gpu_memory = scaled(appetite.gpu, size);
    step.gpu_load = 0.4;
    return step;
  };
}

void draw_gpus(Dice& dice, Scenario& scenario) {
  auto& cluster = scenario.cluster;
  const SimulatedGpu model{.exclusive = dice.chance(0.12),
                           .hides_processes = dice.chance(0.4),
                           .release_time = std::chrono::milliseconds(dice.one_of({0, 0, 30, 700}))};
  cluster.nodes = dice.one_of({1U, 1U, 2U});
  cluster.gpus.assign(dice.between(1, 3), model);
  if (dice.chance(0.3)) cluster.gpus.front().memory = 12 * gibibyte;
  cluster.gpu_look_interval = std::chrono::seconds(2);

  auto& resources = scenario.experiment.settings.resources;
  resources.gpus = cluster.gpus.size() > 1 && dice.chance(0.2) ? 2 : 1;
  resources.max_trials_per_gpu = dice.one_of({1U, 2U, 8U, 8U, 8U});
  using enum GpuMemoryKind;
  const auto kind = dice.one_of({measured, measured, measured, measured, bytes, share, all});
  resources.gpu_memory = {kind, kind == bytes ? 7 * gibibyte : 0,
                          kind == share ? dice.one_of({0.25, 0.5, 1.0}) : 0};
  if (kind == measured && dice.chance(0.25)) resources.gpu_memory_guess = dice.one_of({0.1, 0.25, 0.5});

  for (const auto fault : {Fault::gpu_late_release, Fault::gpu_leak, Fault::gpu_intruder}) {
    if (dice.chance(0.45)) scenario.plan.rules.push_back({.what = fault, .rate = dice.one_of({0.02, 0.1})});
  }
  if (dice.chance(0.3)) scenario.sudden_faults.push_back(Fault::gpu_intruder);
  if (dice.chance(0.25)) scenario.plan.rules.push_back({.what = Fault::gpu_lost, .rate = 0.02, .times = 3});
  scenario.has_rival = dice.chance(0.2);
  if (scenario.has_rival) cluster.name = "shared";
}

/// Left to chance, a trial hardly ever runs out well within its own limit and with no new checkpoint.
void squeeze_growing_trials(Scenario& scenario, Appetite& appetite) {
  scenario.plan.rules.push_back({.what = Fault::gpu_intruder, .rate = 0.7});
  scenario.experiment.settings.checkpoints.every_reports = 6;
  appetite.gpu = 6 * gibibyte;
  appetite.leaking = 0.8;
}

}  // namespace

void add_memory_and_gpus(Scenario& scenario, std::uint64_t seed) {
  Dice dice(seed, 0, "memory");
  const auto share = [&](double size) { return dice.chance(0.4) ? size : 0; };
  Appetite appetite{0, 0, share(0.08), share(0.4), share(0.2), share(0.3)};
  scenario.cluster.cpus_per_node += 2;
  if (dice.chance(0.8)) {
    appetite.gpu = dice.one_of({6U, 12U, 20U}) * gibibyte;
    draw_gpus(dice, scenario);
    if (is_limit(scenario.experiment.settings.resources.gpu_memory) && dice.chance(0.3))
      squeeze_growing_trials(scenario, appetite);
  }
  if (appetite.gpu == 0 || dice.chance(0.15)) {
    appetite.host = dice.one_of({4U, 12U}) * gibibyte;
    scenario.cluster.memory_per_node = 16 * gibibyte;
    if (dice.chance(0.4)) scenario.experiment.settings.resources.memory = 5 * gibibyte;
  }
  scenario.experiment.trial = with_appetite(appetite, std::move(scenario.experiment.trial));
  // Looks at the devices take up most steps.
  scenario.sudden_rate /= 3;
  scenario.faulty_steps *= 3;
}

}  // namespace perdure::sim

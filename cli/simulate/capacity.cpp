#include <iostream>

#include "cli/simulate/commands.hpp"
#include "cli/simulate/default_model.hpp"
#include "cli/simulate/forecast_report.hpp"
#include "cli/simulate/model_file.hpp"
#include "cli/standard_output.hpp"
#include "cli/views/text.hpp"
#include "experiment_file/experiment_file.hpp"
#include "experiment_file/fault_plan_file.hpp"
#include "experiment_file/file_text.hpp"
#include "sim/fault_injector.hpp"

namespace perdure {
namespace {

TrialModel load_model(const std::optional<std::filesystem::path>& file, const Settings& settings) {
  if (!file) return default_model(settings, default_steps(settings));
  if (std::error_code ignored; std::filesystem::is_directory(*file, ignored))
    throw InputError(file->string() + ": is a folder. Name a file that holds a model.");
  return read_model(read_file_text(*file), file->string(), settings);
}

Assumptions gather_assumptions(const SimulateOptions& options, Settings settings) {
  const auto cards = options.gpus.value_or(settings.resources.gpus);
  settings.resources = resources_on(cards, settings.resources);
  const auto model = load_model(options.model, settings);
  Assumptions assumed{.settings = settings,
                      .cluster = plan_cluster(options.nodes, cards, options.cpus, settings.resources, model),
                      .model = model,
                      .seed = options.seed.value_or(0)};
  if (options.faults) {
    assumed.faults = load_fault_plan(*options.faults,
                                     [&](const FaultRule& rule) { sim::check_fault_rule(rule, settings); });
    // So that a few seeds show the spread that chance gives.
    assumed.faults.seed += assumed.seed;
  }
  return assumed;
}

}  // namespace

int simulate_file(const SimulateOptions& options) {
  const auto loaded = load_experiment_file(options.file.value(), options.sets, nullptr);
  for (const auto& note : loaded.notes) std::cerr << "Note: " << printable(note) << '\n';
  const auto assumed = gather_assumptions(options, loaded.definition.settings);

  const auto forecast = forecast_search(assumed);
  if (options.json) {
    std::cout << json_text(forecast_json(assumed, forecast)) << '\n';
  } else if (forecast.violations.empty()) {
    if (!options.model) std::cout << assumed_model_text(assumed.model) << '\n';
    std::cout << forecast_text(assumed, forecast);
  }
  finish_output();
  if (forecast.violations.empty()) return 0;
  std::cerr << "perdure: the runtime broke a promise in this simulation: "
            << printable(forecast.violations.front())
            << "\nThat is a bug in Perdure, and the same command replays it.\n";
  return 1;
}

}  // namespace perdure

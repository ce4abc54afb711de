#include "host/program_order.hpp"

#include <algorithm>
#include <iterator>

#include "messages/json.hpp"
#include "messages/layout.hpp"

namespace perdure::host {

Order order_for(const ProcessSpec& spec, const LauncherOptions& options) {
  Order order{
      .command = spec.command,
      .env = {},
      .directory = spec.directory,
      .log_file = spec.log_file,
      .trial_dir = spec.trial_dir,
      .params_file = spec.params_file,
      .params = spec.params_file.empty() ? "" : dump(spec.params) + "\n",
      .patterns = {},
      .metric = spec.metric,
      .lockstep = options.lockstep && !spec.parse.empty(),
      .watch_memory_closely = options.watch_memory_closely,
      .memory_limit = spec.memory_is_limit ? spec.memory : 0,
  };
  for (const auto& [name, value] : spec.env) order.env.emplace_back(name, value);
  std::ranges::move(own_variables_of(spec), std::back_inserter(order.env));
  for (const auto& [key, regex] : spec.parse) order.patterns.emplace_back(key, regex);
  return order;
}

NamedTexts own_variables_of(const ProcessSpec& spec) {
  NamedTexts variables{{"PERDURE_TRIAL_ID", std::to_string(spec.key.trial)},
                       {"PERDURE_ATTEMPT", std::to_string(spec.key.attempt)},
                       {"PERDURE_SEED", std::to_string(spec.seed)},
                       {"PERDURE_TRIAL_DIR", spec.trial_dir}};
  if (spec.gpu_allowance.lease > 0)
    variables.emplace_back("PERDURE_GPU_MEMORY", std::to_string(spec.gpu_allowance.lease));
  // With no GPU it is the same for all, and a program may do with it what it likes.
  const auto devices =
      std::ranges::find(spec.env.rbegin(), spec.env.rend(), visible_devices_variable, &Variable::name);
  if (!spec.gpus.empty() && devices != spec.env.rend()) variables.emplace_back(devices->name, devices->value);
  return variables;
}

ProcessSpec with_own_checkpoint(ProcessSpec spec) {
  if (spec.checkpoint.empty()) return spec;
  const auto view = RunLayout::rank_in(spec.checkpoint, spec.key.rank);
  // If it cannot be told, failing to read the view is better than restoring another rank's state.
  if (std::error_code unknown; std::filesystem::exists(view, unknown) || unknown) spec.checkpoint = view;
  return spec;
}

}  // namespace perdure::host

#include <algorithm>
#include <iostream>
#include <limits>
#include <perdure/input_error.hpp>

#include "cli/simulate/campaign_report.hpp"
#include "cli/simulate/commands.hpp"
#include "cli/standard_output.hpp"
#include "cli/views/text.hpp"
#include "host/cpus.hpp"

namespace perdure {
namespace {

sim::CampaignResult play_seeds(const SimulateOptions& options, std::uint64_t first, std::uint64_t count) {
  if (options.trace) {
    if (count > 1)
      throw InputError("--trace follows one seed. Choose it with --seed, and leave out --seeds.");
    auto& out = options.json ? std::cerr : std::cout;
    // Flushed, so that the trace is whole up to a crash.
    return sim::run_seed(first, [&out](const std::string& line) {
      out << printable(line) << '\n' << std::flush;
    });
  }
  const auto cpus = std::max(available_milli_cpus() / 1000, 1U);
  return sim::run_campaign(first, count, options.jobs.value_or(cpus));
}

}  // namespace

int simulate_seeds(const SimulateOptions& options) {
  if (!options.seeds && !options.seed) {
    throw InputError(
        "simulate needs an experiment file, as in `simulate FILE --nodes 4 --gpus 8`, or seeds to test "
        "Perdure itself with, as in `simulate --seeds 1000`.");
  }
  const auto first = options.seed.value_or(0);
  const auto count = options.seeds.value_or(1);
  if (count - 1 > std::numeric_limits<std::uint64_t>::max() - first)
    throw InputError("the last seed would not fit in 64 bits. Lower --seed or --seeds.");

  const auto result = play_seeds(options, first, count);
  const auto problems = campaign_problems_text(result);
  if (options.json) {
    std::cerr << problems;
    std::cout << json_text(campaign_json(result, first)) << '\n';
  } else {
    std::cout << problems << campaign_text(result, first);
  }
  finish_output();
  return problems.empty() ? 0 : 1;
}

}  // namespace perdure

#include "cli/simulate/campaign_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/views/fault_counts.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

constexpr std::size_t violations_in_text = 10;
constexpr std::size_t longest_violation = 300;

std::string replay_command(std::uint64_t seed) {
  return fmt::format("perdure simulate --seed {} --trace", seed);
}

std::string hash_text(std::uint64_t hash) {
  return fmt::format("{:016x}", hash);
}

}  // namespace

std::string campaign_text(const sim::CampaignResult& result, std::uint64_t first_seed) {
  const auto taken =
      std::ranges::count_if(result.recoveries, [](const auto& path) { return path.second > 0; });
  return fmt::format(
      "Simulated {} from {}, with {}: {}.\n"
      "  faults: {}\n"
      "  recovery paths taken: {} of {}\n"
      "  trace hash: {}\n",
      counted(result.seeds, "seed"), first_seed, counted(result.trials, "trial"),
      counted(result.violations.size(), "violation"), faults_text(result.faults), taken,
      result.recoveries.size(), hash_text(result.trace_hash));
}

std::string campaign_problems_text(const sim::CampaignResult& result) {
  std::string text;
  for (const auto& [seed, what] : result.violations | std::views::take(violations_in_text)) {
    text += fmt::format("Seed {}: {}\n  {}\n", seed, shorten(printable(what), longest_violation),
                        replay_command(seed));
  }
  if (result.violations.size() > violations_in_text) {
    text += fmt::format("And {} more; the JSON output lists them all.\n",
                        result.violations.size() - violations_in_text);
  }
  if (const auto unreached = result.unreached(); !unreached.empty()) {
    text += fmt::format("No seed took these recovery paths: {}.\n", fmt::join(unreached, ", "));
  }
  return text;
}

Json campaign_json(const sim::CampaignResult& result, std::uint64_t first_seed) {
  auto failures = Json::array();
  for (const auto& [seed, what] : result.violations) {
    failures.push_back({{"seed", seed}, {"what", what}, {"replay", replay_command(seed)}});
  }
  return {{"seeds", result.seeds},
          {"first_seed", first_seed},
          {"trials", result.trials},
          {"violations", result.violations.size()},
          {"faults", faults_json(result.faults)},
          {"recoveries", result.recoveries},
          {"unreached", result.unreached()},
          {"trace_hash", hash_text(result.trace_hash)},
          {"failures", std::move(failures)}};
}

}  // namespace perdure

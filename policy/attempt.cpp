#include "policy/attempt.hpp"

#include <ranges>

#include "policy/probation.hpp"
#include "search/placeholders.hpp"

namespace perdure {
namespace {

std::vector<std::string> homes_under(const std::vector<RankLease>& ranks) {
  std::vector<std::string> homes;
  homes.reserve(ranks.size());
  for (const auto& rank : ranks) homes.push_back(rank.own_disk ? rank.node : "");
  return homes;
}

bool leaves_home(const Settings& settings, const TrialRecord& trial, const std::vector<RankLease>& ranks) {
  const auto homes = homes_of(settings, trial);
  return !homes.empty() && !ranks.empty() && homes != homes_under(ranks);
}

}  // namespace

bool keeps_own_checkpoints(const Settings& settings) {
  return !settings.parse.empty() && mentions_placeholder("trial_dir", settings.command, settings.env);
}

std::vector<std::string> homes_of(const Settings& settings, const TrialRecord& trial) {
  for (const auto& attempt : trial.attempts | std::views::reverse) {
    const bool could_not_start = may_blame_its_node(attempt) && !attempt.charged &&
                                 attempt.outcome >= Outcome::error && attempt.outcome <= Outcome::hung;
    if (attempt.ranks.empty() || could_not_start) continue;
    const bool is_bound = attempt.ranks.size() == settings.resources.num_workers &&
                          mentions_placeholder("trial_dir", settings.command, settings.env);
    return is_bound ? homes_under(attempt.ranks) : std::vector<std::string>();
  }
  return {};
}

AttemptStarted next_attempt(const Settings& settings, const TrialEntry& trial, std::vector<RankLease> ranks,
                            std::uint32_t session) {
  AttemptStarted started{.trial = trial.record.id,
                         .attempt = static_cast<std::uint32_t>(trial.record.attempts.size() + 1),
                         .ranks = std::move(ranks),
                         .session = session};
  if (!trial.checkpoints.empty()) {
    started.source = trial.checkpoints.back().id;
    started.from_step = trial.checkpoints.back().step;
  } else if (!settings.parse.empty() && !leaves_home(settings, trial.record, started.ranks)) {
    // A program with no SDK keeps its own checkpoints, so its steps count on.
    started.from_step = trial.record.step;
  }
  return started;
}

}  // namespace perdure

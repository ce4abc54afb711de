#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <vector>

// What comes of a user's `pause`, `stop` or `retry`. Giving the same order twice does no harm.
namespace perdure {

struct TrialRuling {
  OrderAnswer answer;
  std::vector<Event> events{};
};

struct RunRuling {
  OrderAnswer answer;
  std::optional<Ending> ending{};
};

TrialRuling rule_on_trial_order(const Settings& settings, const std::optional<Ending>& ending,
                                const TrialEntry& entry, const UserOrder& order, Time now);

RunRuling rule_on_run_order(const Settings& settings, const std::optional<Ending>& ending,
                            const UserOrder& order, Time now);

/// If the runtime died while it was stopping the run, the same order for each trial that it had yet to stop.
std::vector<Event> finish_stopping(const RunState& state);

/// Whether the running trial would lose all its work by leaving.
bool cannot_save(const Settings& settings, const TrialRecord& trial);

OrderAnswer refusal_of(const UserOrder& order, std::string reason);

/// Takes back the user's pause.
TrialSteered release_of(const TrialRecord& trial);

Stop stop_by_user(std::uint64_t step);

}  // namespace perdure

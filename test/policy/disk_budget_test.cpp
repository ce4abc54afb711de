#include "policy/disk_budget.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <set>

#include "messages/keys.hpp"
#include "policy/pruning.hpp"
#include "search/random.hpp"

namespace perdure::test {
namespace {

RunState random_run(RandomStream& random) {
  RunState state;
  auto& settings = state.definition.settings;
  settings.mode = random.up_to(1) == 0 ? Mode::min : Mode::max;
  settings.checkpoints = {.score_attribute = "loss", .score_order = settings.mode};
  for (TrialId id = 0, trials = random.up_to(12); id < trials; ++id) {
    auto& [trial, checkpoints] = state.trials.emplace_back();
    trial.id = id;
    trial.state = static_cast<TrialState>(random.up_to(names_of(TrialState{}).size() - 1));
    trial.attempts.push_back({.number = 1});
    for (std::uint64_t step = 1, steps = random.up_to(5); step <= steps; ++step) {
      trial.score = static_cast<double>(random.up_to(1'000'000));
      checkpoints.push_back({{id, 1, step}, step, {{"loss", *trial.score}}, {.bytes = 1 + random.up_to(99)}});
    }
    if (!checkpoints.empty())
      trial.attempts.back().source = checkpoints[random.up_to(checkpoints.size() - 1)].id;
  }
  return state;
}

std::set<CheckpointId> ids_held_in(const RunState& state) {
  std::set<CheckpointId> ids;
  for (const auto& trial : state.trials) {
    for (const auto& checkpoint : trial.checkpoints) ids.insert(checkpoint.id);
  }
  return ids;
}

std::set<CheckpointId> ids_needed_to_continue(const RunState& state) {
  std::set<CheckpointId> ids;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (checkpoints.empty() || has_succeeded(trial.state)) continue;
    ids.insert(checkpoints.back().id);
    if (trial.state == TrialState::running) ids.insert(trial.attempts.back().source.value());
  }
  return ids;
}

std::optional<CheckpointId> best_id_in(const RunState& state) {
  const double sign = state.definition.settings.mode == Mode::min ? 1 : -1;
  std::map<double, CheckpointId> by_loss;
  for (const auto& trial : state.trials) {
    for (const auto& each : trial.checkpoints) by_loss[sign * each.metrics["loss"].get<double>()] = each.id;
  }
  return by_loss.empty() ? std::nullopt : std::optional(by_loss.begin()->second);
}

/// Each checkpoint takes ten bytes, and a lower loss is better.
struct BudgetedRun {
  RunState state;

  TrialEntry& add(TrialState fate, const std::vector<double>& losses = {}) {
    const TrialId id = state.trials.size();
    auto& entry =
        state.trials.emplace_back(TrialEntry{{.id = id, .state = fate, .attempts = {{.number = 1}}}});
    for (const double loss : losses) {
      const auto step = ++entry.record.step;
      entry.record.score = loss;
      entry.checkpoints.push_back({{id, 1, step}, step, {{"loss", loss}}, {.bytes = 10}});
    }
    return entry;
  }

  static CheckpointPolicy limit(std::uint64_t bytes) {
    return {.score_attribute = "loss", .disk_budget = bytes};
  }

  /// As "holder:loss", in order.
  [[nodiscard]] std::string drops_for(std::uint64_t budget) const {
    std::string text;
    for (const auto& [holder, id, reason] : drops_for_disk_budget(limit(budget), state)) {
      const auto& loss = state.trials.at(id.trial).checkpoints.at(id.sequence - 1).metrics.at("loss");
      text += fmt::format("{}{}:{}", text.empty() ? "" : " ", holder, loss.get<double>());
    }
    return text;
  }

  [[nodiscard]] std::uint64_t room_in(std::uint64_t budget) const {
    return room_for_new_trials(limit(budget), state).value();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(the_disk_budget, BudgetedRun)

BOOST_AUTO_TEST_CASE(spare_ones_go_first_then_last_ones_then_best_ones_and_each_time_the_worst) {
  add(TrialState::completed, {5, 1, 6});  // Has the best checkpoint.
  add(TrialState::completed, {4, 7, 3});  // The best trial.
  add(TrialState::completed, {9, 2, 8});
  add(TrialState::completed, {2.5, 10});
  BOOST_TEST(drops_for(110) == "");
  BOOST_TEST(drops_for(109) == "2:9");
  BOOST_TEST(drops_for(0) == "2:9 1:7 0:5 1:4 3:10 2:8 0:6 3:2.5 2:2");
}

BOOST_AUTO_TEST_CASE(the_best_finished_trial_keeps_its_best_while_another_leads) {
  add(TrialState::completed, {1, 9});
  add(TrialState::completed, {3, 4});
  add(TrialState::running, {2, 2.5});
  add(TrialState::errored, {7, 8});
  BOOST_TEST(drops_for(0) == "0:9 1:4 3:7");
}

BOOST_AUTO_TEST_CASE(one_that_a_clone_holds_counts_once_and_goes_only_when_neither_needs_it) {
  add(TrialState::completed, {1});
  const auto shared = add(TrialState::completed, {5, 6}).checkpoints.back();
  auto& clone = add(TrialState::pending);
  clone.checkpoints = {shared};
  BOOST_TEST(checkpoint_bytes(state) == 30U);
  BOOST_TEST(drops_for(20) == "1:5");
  clone.record.state = TrialState::completed;
  BOOST_TEST(drops_for(20) == "1:6 2:6");
}

BOOST_AUTO_TEST_CASE(room_is_what_is_left_by_those_that_stay_and_by_trials_that_have_yet_to_save) {
  auto& newcomer = add(TrialState::running).record;
  BOOST_TEST(!room_for_new_trials(limit(1), state));
  add(TrialState::completed, {3, 2, 1});
  add(TrialState::errored, {4, 5});
  BOOST_TEST(room_in(39) == 0U);
  BOOST_TEST(room_in(40) == 1U);
  newcomer.save_support = SaveSupport::absent;
  BOOST_TEST(room_in(40) == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(retention_properties)

BOOST_AUTO_TEST_CASE(no_rule_takes_what_a_trial_needs_and_pruning_twice_changes_nothing) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    RandomStream random(seed, 0, "retention");
    auto state = random_run(random);
    auto policy = state.definition.settings.checkpoints;
    if (random.up_to(1) == 0) policy.num_to_keep = 1 + random.up_to(2);
    if (random.up_to(1) == 0) policy.keep_trials = random.up_to(3);
    if (random.up_to(1) == 0) policy.disk_budget = random.up_to(1000);
    const auto needed = ids_needed_to_continue(state);
    prune_checkpoints(policy, state);
    BOOST_TEST(std::ranges::includes(ids_held_in(state), needed));
    BOOST_TEST(prune_checkpoints(policy, state).empty());
  }
}

BOOST_AUTO_TEST_CASE(a_budget_keeps_the_best_and_takes_no_more_than_it_must) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    RandomStream random(seed, 0, "budget");
    auto state = random_run(random);
    auto policy = state.definition.settings.checkpoints;
    const auto budget = random.up_to(1500);
    policy.disk_budget = budget;
    const auto best = best_id_in(state);
    for (const auto& drop : drops_for_disk_budget(policy, state)) {
      BOOST_TEST(checkpoint_bytes(state) > budget);
      apply(state, Event{.body = drop});
    }
    BOOST_TEST((best_id_in(state) == best));
    if (checkpoint_bytes(state) <= budget) continue;
    BOOST_TEST(ids_held_in(state).size() <= ids_needed_to_continue(state).size() + 3);
    BOOST_TEST((room_for_new_trials(policy, state) == 0U));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "cli/simulate/campaign_report.hpp"
#include "cli/simulate/cluster.hpp"
#include "cli/simulate/commands.hpp"
#include "cli/simulate/default_model.hpp"
#include "cli/simulate/end_watch.hpp"
#include "cli/simulate/model_file.hpp"
#include "cli/simulate/occupancy.hpp"
#include "cli/simulate/work_ledger.hpp"
#include "test/cli/diverted_output.hpp"
#include "test/support/temp_directory.hpp"

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): the inner one is the suite.
namespace perdure::test {

BOOST_AUTO_TEST_SUITE(simulate)

using std::chrono::seconds;

constexpr std::string_view modelled_search = R"(
metric: loss
space:
  lr: {loguniform: [1e-4, 1]}
  net: {width: {choice: [64, 256]}}
  kind: {choice: [a, b]}
  layers: {constant: 3, when: {kind: a}}
  epochs: 3
)";

TrialModel model_from(const std::string& text) {
  return read_model(text, "m.yaml", parse_settings(modelled_search));
}

/// The result of a trial's step, after those before it.
StepResult step_of(const std::string& model, const Json& params, std::uint64_t step = 1) {
  const ModelledTrials trials(model_from(model), parse_settings(modelled_search), 0);
  Json state;
  StepResult result;
  for (std::uint64_t done = 0; done < step; ++done) result = trials.step({0, 1, 0, params, done + 1, state});
  return result;
}

BOOST_AUTO_TEST_CASE(a_failed_campaign_names_a_few_replays_in_text_and_all_in_json) {
  sim::CampaignResult result{
      .seeds = 12, .violations = {}, .faults = {}, .recoveries = {}, .trace_hash = 255};
  BOOST_TEST(campaign_problems_text(result).empty());
  for (std::uint64_t seed = 5; seed < 17; ++seed) result.violations.push_back({seed, "it\nbroke"});

  const auto text = campaign_problems_text(result);
  BOOST_TEST(text.starts_with("Seed 5: it\\nbroke\n  perdure simulate --seed 5 --trace\n"));
  BOOST_TEST(text.find("--seed 14 --trace\nAnd 2 more") != std::string::npos);
  const auto json = campaign_json(result, 5);
  BOOST_TEST(json["violations"] == 12);
  BOOST_TEST(json["trace_hash"] == "00000000000000ff");
  BOOST_TEST(json["failures"][11]["replay"] == "perdure simulate --seed 16 --trace");
}

BOOST_AUTO_TEST_CASE(a_recovery_path_that_a_large_campaign_never_takes_is_a_problem) {
  sim::CampaignResult result;
  result.seeds = sim::seeds_that_reach_every_path;
  result.recoveries = {{"often", 9}, {"never", 0}};
  BOOST_TEST(campaign_problems_text(result) == "No seed took these recovery paths: never.\n");
}

BOOST_AUTO_TEST_CASE(a_result_that_cannot_be_written_is_no_success) {
  const TempDirectory folder;
  const auto file = folder.path() / "search.yaml";
  write_file(file, "command: [train]");
  for (const auto command : {simulate_seeds, simulate_file}) {
    const SimulateOptions options{.seed = 0, .json = true, .file = file};
    BOOST_TEST(Json::parse(standard_output_of(command, options))["violations"] == 0);
    BOOST_CHECK_THROW(standard_output_of(command, options, std::stringbuf(std::ios::in)), std::runtime_error);
  }
}

BOOST_AUTO_TEST_CASE(a_node_runs_as_many_trials_as_its_cards_and_cpus_allow) {
  struct Case {
    std::uint32_t cards;
    std::optional<double> cpus;
    std::uint32_t trial_milli_cpus, trials;
  };
  for (const auto& [cards, cpus, milli_cpus, trials] : {Case{4, 64, 1000, 4},
                                                        {4, 5, 2000, 2},
                                                        {8, {}, 6000, 8},
                                                        {0, {}, 1000, 8},
                                                        {0, {}, 32000, 1},
                                                        {0, 0.3, 100, 3}}) {
    const auto trial = resources_on(cards, {milli_cpus});
    BOOST_TEST(plan_cluster(2, cards, cpus, trial, model_from("{}")).ranks_per_node == trials);
  }
  BOOST_CHECK_THROW(plan_cluster(2, 1, 0.5, resources_on(1, {1000}), model_from("{}")), InputError);
}

BOOST_AUTO_TEST_CASE(a_gang_takes_room_for_each_rank_on_any_node) {
  const auto gangs_at_once = [](std::uint32_t nodes, std::uint32_t cards, std::uint32_t ranks) {
    const auto trial = resources_on(cards, {.num_workers = ranks});
    return plan_cluster(nodes, cards, {}, trial, model_from("{}")).trials_at_once();
  };
  BOOST_TEST(gangs_at_once(3, 4, 6) == 2U);
  BOOST_TEST(gangs_at_once(2, 0, 40) == 1U);
}

BOOST_AUTO_TEST_CASE(cards_are_looked_at_about_once_a_step_and_more_often_under_faults) {
  const auto interval = [](const std::string& model, const FaultPlan& faults = {}) {
    return machines_for({}, model_from(model), parse_settings(modelled_search), faults).gpu_look_interval /
           seconds(1);
  };
  BOOST_TEST(interval("step_time: 10ms") == 1);
  BOOST_TEST(interval("step_time: 1h") == 3600);
  BOOST_TEST(interval("step_time: 1h", {.rules = {{.what = Fault::gpu_leak}}}) == 900);
  BOOST_TEST(interval("step_time: {base: 1s, scale: {net.width: {reference: 1}}}") == (64 + 256) / 2);
}

BOOST_AUTO_TEST_CASE(time_that_attempts_share_is_held_once) {
  Occupancy card;
  for (const auto& [start, end] : {std::pair{30, 40}, {0, 10}, {5, 20}, {10, 12}, {7, 7}})
    card.add(Time(seconds(start)), Time(seconds(end)));
  BOOST_TEST(card.sum_up().held / seconds(1) == 30);
  BOOST_TEST(card.sum_up().most_at_once == 2U);
}

BOOST_AUTO_TEST_CASE(default_steps_follow_the_settings) {
  for (const auto& [settings, steps] : std::initializer_list<std::pair<std::string, Json>>{
           {"space: {warmup_epochs: 1, fit: {max_epochs: 5}}", "fit.max_epochs"},
           {"{metric: m, scheduler: {type: asha, max_t: 27}}", 27},
           {"stop: {training_iteration: 4}", 4},
           {"stop: {trial_time: 1h}", -1},
           {"stop: {tokens: 1e9}", -1},
           {"stop: {time_budget: 1h}", 10},
           {"space: {epochs: many}", 10}}) {
    const auto parsed = parse_settings(settings);
    BOOST_TEST(model_json(default_model(parsed, default_steps(parsed)))["steps"] == steps, settings);
  }
}

BOOST_AUTO_TEST_CASE(step_time_scales_with_active_parameters) {
  const std::string model =
      "step_time: {base: 10s, noise: 0, scale: {net.width: {reference: 64, power: 0.5}, layers: {reference: "
      "1}}}";
  Json params{{"net", {{"width", 256}}}, {"epochs", 3}};
  BOOST_TEST((step_of(model, params).duration == seconds(20)));
  params["layers"] = 3;
  BOOST_TEST((step_of(model, params).duration == seconds(60)));
}

BOOST_AUTO_TEST_CASE(noise_keeps_the_mean) {
  const ModelledTrials trials(model_from("memory: {base: 1GiB, noise: 0.5}"), {}, 0);
  double sum = 0;
  for (TrialId trial = 0; trial < 10'000; ++trial) sum += trials.memory(trial, {}) / gibibyte;
  BOOST_TEST(trials.memory(0, {}) != trials.memory(1, {}));
  BOOST_TEST(std::abs((sum / 10'000) - 1) < 0.02);
}

BOOST_AUTO_TEST_CASE(the_curve_converges_by_the_distance_from_the_optimum,
                     *boost::unit_test::tolerance(1e-9)) {
  const std::string model = "curve: {start: 9, best: 1, half_life: 1, noise: 0, optimum: {lr: 1e-4}}";
  const auto loss = [&](double lr, std::uint64_t step) {
    return step_of(model, {{"lr", lr}, {"epochs", 3}}, step).metrics.at("loss").get<double>();
  };
  BOOST_TEST(loss(1e-4, 1) == 5.0);
  BOOST_TEST(loss(1e-4, 3) == 2.0);
  BOOST_TEST(loss(1e-2, 1) == 7.0);
  BOOST_TEST(loss(1, 3) == 9.0);
}

BOOST_AUTO_TEST_CASE(a_model_reads_back_from_its_yaml) {
  const auto model = model_from(
      "{steps: 7, step_time: {base: 90s, scale: {net.width: {reference: 64, power: -2}}}, memory: 1.5 GB,"
      " gpu_load: 0.25,"
      " curve: {optimum: {kind: b, lr: 1e-4}}, per_step: {'a: b': 1e6}}");
  BOOST_TEST(model.memory.base == 1.5e9);
  BOOST_TEST(model.gpu_load == 0.25);
  BOOST_TEST(model_json(model_from(model_yaml(model, "  "))) == model_json(model));
}

BOOST_AUTO_TEST_CASE(a_wrong_model_is_refused_with_its_place) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"[1]", "holds no model"},
           {"step_tme: 1s", "Did you mean `step_time`"},
           {"steps: epoch", "Did you mean `epochs`"},
           {"steps: 0", "at least 1"},
           {"steps: -1", "no scheduler or stop rule"},
           {"steps: layers", "some trials lack it"},
           {"step_time: 0s", "longer than 0s"},
           {"memory: 16", "a size"},
           {"memory: -1GiB", "a size"},
           {"memory: {noise: 2}", "from 0 to 1"},
           {"memory: {scale: {kind: {reference: 1}}}", "not always a number"},
           {"memory: {scale: {lr: {power: 1}}}", "needs a `reference`"},
           {"gpu_load: 0", "above 0 and at most 1"},
           {"gpu_load: 30%", "such as 0.3"},
           {"curve: {best: 2}", "must be below `start`"},
           {"curve: {optimum: {lr: 5}}", "a value that the search can give"},
           {"per_step: {loss: 1}", "follows `curve`"}}) {
    std::string refusal = "(accepted)";
    try {
      model_from(text);
    } catch (const InputError& error) {
      refusal = error.what();
    }
    BOOST_TEST((refusal.starts_with("m.yaml:1") && refusal.find(message) != std::string::npos), refusal);
  }
}

/// One trial's events, at times in seconds.
struct LedgerStory {
  TrialEntry entry;
  WorkLedger ledger;
  std::uint32_t attempt = 0;

  template <class Body>
  void add(int at, const Body& body) {
    const Event event{.time = Time(seconds(at)), .body = body};
    apply(entry, event);
    ledger.observe(event);
  }
  void start(int at, std::optional<CheckpointId> source = {}, std::uint64_t from_step = 0) {
    add(at, AttemptStarted{.attempt = ++attempt, .source = source, .from_step = from_step});
  }
  CheckpointId save(int at) {
    const CheckpointId id{0, attempt, static_cast<std::uint64_t>(at)};
    add(at, CheckpointCommitted{.checkpoint = {.id = id}});
    return id;
  }
  void end(int at) { add(at, AttemptEnded{.attempt = attempt}); }
  void pause(int at, std::uint64_t step) {
    add(at, Reported{.attempt = attempt, .step = step});
    add(at, AttemptEnded{.attempt = attempt, .outcome = Outcome::paused});
  }

  void check(int running, int lost) const {
    const auto work = ledger.work_of(entry.record);
    BOOST_TEST(work.running / seconds(1) == running);
    BOOST_TEST(work.lost / seconds(1) == lost);
  }
};

BOOST_FIXTURE_TEST_CASE(work_since_the_checkpoint_that_a_retry_uses_is_lost, LedgerStory) {
  start(0);
  const auto sound = save(10);
  save(20);
  end(25);
  start(30, sound);
  end(33);
  start(40, sound);
  end(100);
  check(25 + 3 + 60, 15 + 3);
}

BOOST_FIXTURE_TEST_CASE(an_attempt_runs_until_the_crash_and_not_until_the_last_event, LedgerStory) {
  start(0);
  const auto saved = save(10);
  ledger.end_session(Time(seconds(18)));
  end(10);
  start(50, saved);
  end(60);
  check(18 + 10, 8);
}

BOOST_FIXTURE_TEST_CASE(a_pause_loses_no_work_even_before_a_cloning, LedgerStory) {
  start(0);
  const auto own = save(10);
  pause(11, 1);
  start(20, own, 1);
  save(30);
  pause(31, 2);
  const CheckpointId borrowed{7, 3, 1};  // Its attempt's number is also that of the one that fails.
  start(40, borrowed, 2);
  end(44);
  start(50, borrowed, 2);
  end(60);
  check(11 + 11 + 4 + 10, 4);
}

BOOST_FIXTURE_TEST_CASE(work_before_a_pause_is_lost_with_its_checkpoint, LedgerStory) {
  start(0);
  const auto sound = save(10);
  save(20);
  pause(21, 2);
  start(30, sound, 1);
  end(40);
  check(21 + 10, 11);
}

BOOST_AUTO_TEST_CASE(the_default_model_reports_any_schedulers_time_attr) {
  auto settings = parse_settings(modelled_search);
  const auto growth = [&](const char* key) {
    return default_model(settings, {.count = 10}).per_step.at(key);
  };
  settings.scheduler = Median{.time_attr = "epoch", .grace_period = 3};
  BOOST_TEST(growth("epoch") == 1);
  settings.scheduler = Pbt{.time_attr = "tokens", .perturbation_interval = 1e6};
  BOOST_TEST(growth("tokens") == 1e6);
}

BOOST_AUTO_TEST_CASE(only_a_checkpoint_of_a_later_step_counts_as_headway) {
  EndWatch watch;
  const auto fail_after_saving = [&](std::uint64_t step) {
    watch.observe({.body = CheckpointCommitted{.checkpoint = {.step = step}}});
    watch.observe({.body = AttemptEnded{.outcome = Outcome::crashed}});
  };
  for (std::uint64_t step = 1; step <= 500; ++step) fail_after_saving(step);
  BOOST_TEST(!watch.problem());
  for (std::uint32_t again = 1; again < EndWatch::most_futile_attempts; ++again) fail_after_saving(500);
  BOOST_TEST(watch.problem().value_or("").starts_with("trial 0 got no further"));
}

BOOST_AUTO_TEST_CASE(a_search_is_given_up_past_each_limit) {
  EndWatch busy;
  const Event report{.body = Reported{}};
  for (std::uint64_t count = 0; count < EndWatch::most_reports; ++count) busy.observe(report);
  BOOST_TEST(!busy.problem());
  busy.observe(report);
  BOOST_TEST(busy.problem().has_value());

  EndWatch silent;
  for (std::uint64_t count = 0; count < EndWatch::most_silent_steps; ++count) silent.count_step({});
  BOOST_TEST(!silent.problem());
  silent.count_step({});
  BOOST_TEST(silent.problem().has_value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include <boost/test/unit_test.hpp>

#include "test/support/run_builder.hpp"

using namespace perdure;
using namespace std::chrono_literals;
using test::RunBuilder;

BOOST_AUTO_TEST_SUITE(verdicts)

BOOST_AUTO_TEST_CASE(every_counts_multiples_of_steps_across_attempts) {
  RunBuilder run({.checkpoints = {.every_reports = 3}});
  run.start();
  BOOST_TEST(run.report(1, SaveOffer::now).verdict.save);
  run.saved();
  run.fail();
  BOOST_TEST(run.start().from_step == 1U);
  BOOST_TEST(!run.report(1).verdict.save);
  BOOST_TEST(!run.report(1, SaveOffer::no).verdict.save);
  BOOST_TEST(run.report(1).verdict.save, "the save that step 3 could not make is still due");
}

BOOST_AUTO_TEST_CASE(a_log_saves_on_a_timer_and_its_checkpoint_has_no_score) {
  RunBuilder run;
  run.start();
  run.report_and_save(1);
  run.now += 14min;
  BOOST_TEST(!run.log().verdict.save);
  run.now += 1min;
  BOOST_TEST(run.log().verdict.save);
  const auto checkpoint = run.saved().checkpoint;
  BOOST_TEST(checkpoint.step == 1U);
  BOOST_TEST(checkpoint.metrics.empty());
}

BOOST_AUTO_TEST_CASE(a_repeated_step_keeps_its_first_mark_and_verdict) {
  RunBuilder run({.checkpoints = {.every_reports = 100}});
  run.start();
  run.report(5);
  BOOST_TEST((run.report(-1).verdict == Verdict{true, Leave::stop}));
  BOOST_TEST((run.fail().state == TrialState::pending), "the stop waits for its checkpoint");
  run.start();
  BOOST_TEST((run.report(-7).verdict == Verdict{}));
  BOOST_TEST((run.report(9).verdict == Verdict{true, Leave::stop}));
  BOOST_TEST((run.trial().marks == std::vector<Mark>{{1, 5, 1}, {2, -1, 2}}));
  run.saved();
  BOOST_TEST((run.fail().state == TrialState::stopped), "once it has committed, the exit status is moot");
}

BOOST_AUTO_TEST_CASE(without_at_end_a_stop_saves_only_if_a_checkpoint_is_due) {
  for (const std::uint64_t every : {1U, 2U}) {
    RunBuilder run({.checkpoints = {.every_reports = every, .at_end = false}});
    run.start();
    BOOST_TEST((run.report(-1).verdict == Verdict{every == 1, Leave::stop}));
  }
}

BOOST_AUTO_TEST_CASE(stop_rules) {
  const struct {
    const char* why;
    StopRules rules;
    Json loss;
    std::optional<StopReason> want;
  } rows[] = {
      {"iterations", {.thresholds = {{"training_iteration", 1}}}, 1, StopReason::threshold},
      {"a key at its value", {.thresholds = {{"loss", 2}}}, 2, StopReason::threshold},
      {"a key below it", {.thresholds = {{"loss", 2}}}, 1.9, std::nullopt},
      {"target met", {.target = 0.5}, 0.5, StopReason::target},
      {"target missed", {.target = 0.5}, 0.6, std::nullopt},
      {"NaN meets no target", {.target = 0.5}, "NaN", std::nullopt},
      {"time is up", {.trial_time = 10s}, 1, StopReason::trial_time},
      {"time is left", {.trial_time = 11s}, 1, std::nullopt},
  };
  for (const auto& row : rows) {
    RunBuilder run({.stop = row.rules});
    run.start();
    run.now += 10s;
    const auto stop = run.report(row.loss).stop;
    BOOST_TEST(((stop ? std::optional(stop->reason) : std::nullopt) == row.want), row.why);
  }
}

BOOST_AUTO_TEST_CASE(a_report_without_the_metric_is_not_judged) {
  RunBuilder run;
  run.start();
  run.report(3);
  BOOST_TEST(run.report("warming up").marks.empty());
  BOOST_TEST((run.trial().score == 3));
}

BOOST_AUTO_TEST_CASE(an_interruption_waits_for_a_point_that_can_save) {
  RunBuilder run;
  run.start();
  run.begin_ending(EndReason::interrupted);
  BOOST_TEST((run.log(SaveOffer::no).verdict == Verdict{}));
  BOOST_TEST((run.log().verdict == Verdict{true, Leave::interrupt}));
  BOOST_TEST((run.saved().leave == Leave::interrupt));
  const auto end = run.exit();
  BOOST_TEST((end.outcome == Outcome::interrupted && end.state == TrialState::pending && !end.charged));
}

BOOST_AUTO_TEST_CASE(an_ending_during_a_save_uses_that_checkpoint) {
  RunBuilder run;
  run.start();
  run.report(1);
  run.begin_ending(EndReason::time_budget);
  BOOST_TEST((run.saved().leave == Leave::stop));
  BOOST_TEST((run.exit().stop.value().reason == StopReason::time_budget));
}

BOOST_AUTO_TEST_CASE(a_shutdown_waits_only_for_those_that_may_save) {
  const struct {
    const char* why;
    bool ready;
    std::optional<SaveOffer> reported;
    Duration waited;
    std::optional<Duration> grace;
  } rows[] = {
      {"still starting, or no SDK", false, {}, 0s, 3s},
      {"in its first step", true, {}, 0s, std::nullopt},
      {"reports without save", true, SaveOffer::no, 0s, 3s},
      {"can save", true, SaveOffer::able, 299s, std::nullopt},
      {"out of time", true, SaveOffer::able, 300s, 0s},
  };
  for (const auto& row : rows) {
    RunBuilder run;
    run.start();
    if (row.reported) run.report(1, *row.reported);
    run.begin_ending(EndReason::interrupted);
    const auto steering =
        steer(run.settings(), run.state.run.ending, run.trial(), row.ready, run.now + row.waited);
    BOOST_TEST((steering.terminate_with_grace == row.grace), row.why);
  }
}

BOOST_AUTO_TEST_SUITE_END()

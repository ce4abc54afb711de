#include "policy/session.hpp"

#include <boost/test/unit_test.hpp>

#include "test/support/run_builder.hpp"

using namespace perdure;
using namespace std::chrono_literals;
using test::RunBuilder;

namespace {

void resume(RunBuilder& run, const Settings& settings, const Resume& how = {}) {
  run.play(close_open_attempts(run.state));
  run.play(open_session(run.state, {.settings = settings}, how, run.now));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sessions)

BOOST_AUTO_TEST_CASE(a_crash_is_free_and_its_downtime_does_not_count) {
  RunBuilder run;
  run.start();
  run.now += 10s;
  run.report_and_save(1);
  run.now += 5h;
  resume(run, run.settings());
  BOOST_TEST((run.trial().state == TrialState::pending));
  BOOST_TEST(run.trial().failures == 0U);
  BOOST_TEST((run.trial().running_time == 10s));
  BOOST_TEST((run.state.run.running_time == 10s));
}

BOOST_AUTO_TEST_CASE(a_committed_stop_holds_though_the_exit_was_never_seen) {
  RunBuilder run;
  run.start();
  run.report_and_save(-1);
  resume(run, run.settings());
  BOOST_TEST((run.trial().state == TrialState::stopped));
}

BOOST_AUTO_TEST_CASE(errored_trials) {
  using enum Resume::Errored;
  const struct {
    Resume how;
    std::optional<std::uint64_t> from_step;
  } rows[] = {{{leave}, {}}, {{retry}, 1}, {{retry, {0}}, 1}, {{retry, {7}}, {}}, {{restart}, 0}};
  for (const auto& row : rows) {
    RunBuilder run({.failure = {.max_failures = 0}});
    run.start();
    run.report_and_save(1);
    run.fail();
    resume(run, run.settings(), row.how);
    BOOST_TEST_REQUIRE((run.trial().state == (row.from_step ? TrialState::pending : TrialState::errored)));
    if (!row.from_step) continue;
    BOOST_TEST(run.trial().failures == 0U);
    BOOST_TEST(run.start().from_step == *row.from_step);
  }
}

BOOST_AUTO_TEST_CASE(an_unfinished_trial_that_was_skipped_stays_stopped) {
  RunBuilder run;
  run.start();
  run.report_and_save(1);
  resume(run, run.settings(), {.skip_unfinished = true});
  resume(run, run.settings());
  BOOST_TEST((run.trial().state == TrialState::stopped));
  BOOST_TEST((run.trial().stop.value().reason == StopReason::user));
}

BOOST_AUTO_TEST_CASE(a_raised_limit_lets_a_trial_train_on) {
  const struct {
    const char* why;
    double loss;
    SaveOffer save;
    double new_limit;
    TrialState want;
  } rows[] = {{"raised", 1, SaveOffer::able, 2, TrialState::pending},
              {"unchanged", 1, SaveOffer::able, 1, TrialState::stopped},
              {"no checkpoint to train on from", 1, SaveOffer::no, 2, TrialState::stopped},
              {"the scheduler stopped it too", -1, SaveOffer::able, 2, TrialState::stopped}};
  for (const auto& row : rows) {
    RunBuilder run({.stop = {.thresholds = {{"training_iteration", 1}}}});
    run.start();
    if (run.report(row.loss, row.save).verdict.save) run.saved();
    run.exit();
    auto settings = run.settings();
    settings.stop.thresholds[0].value = row.new_limit;
    resume(run, settings);
    BOOST_TEST((run.trial().state == row.want), row.why);
  }
}

BOOST_AUTO_TEST_CASE(a_trial_cut_short_by_the_budget_goes_on_even_without_a_checkpoint) {
  RunBuilder run({.stop = {.time_budget = 5s}});
  run.start();
  run.now += 5s;
  run.begin_ending(EndReason::time_budget);
  run.exit({.terminated = true});
  resume(run, run.settings());
  BOOST_TEST((run.trial().state == TrialState::stopped));
  resume(run, {.stop = {.time_budget = 6s}});
  BOOST_TEST((run.trial().state == TrialState::pending));
}

BOOST_AUTO_TEST_CASE(a_trial_that_starts_over_is_judged_anew) {
  RunBuilder run({.failure = {.max_failures = 0}});
  run.start();
  run.report(-1);
  run.fail();
  resume(run, run.settings(), {Resume::Errored::restart});
  run.start();
  BOOST_TEST(!run.report(2).stop);
  BOOST_TEST((run.trial().marks == std::vector<Mark>{{1, 2, 1}}));
}

BOOST_AUTO_TEST_CASE(a_program_with_no_sdk_counts_its_steps_on) {
  RunBuilder run({.parse = {{"loss", "(.*)"}}});
  run.start();
  run.report(1, SaveOffer::no);
  resume(run, run.settings());
  run.start();
  BOOST_TEST(run.report(1, SaveOffer::no).step == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

#include <boost/test/unit_test.hpp>

#include "policy/ending.hpp"
#include "policy/restart.hpp"
#include "test/support/run_builder.hpp"

using namespace perdure;
using namespace std::chrono_literals;
using test::RunBuilder;

BOOST_AUTO_TEST_SUITE(failures)

BOOST_AUTO_TEST_CASE(who_pays_for_an_exit) {
  const Exit sigterm{.kind = ExitKind::signalled, .code = 15};
  const struct {
    const char* why;
    Exit exit;
    bool hung;
    bool run_is_ending;
    Outcome outcome;
    bool charged;
  } rows[] = {
      {"clean", {}, false, false, Outcome::completed, false},
      {"clean during a shutdown", {}, false, true, Outcome::completed, false},
      {"status 1", {.code = 1}, false, false, Outcome::error, true},
      {"its own error during a shutdown", {.code = 1}, false, true, Outcome::error, true},
      {"a signal", sigterm, false, false, Outcome::crashed, true},
      {"the signal that ends the run", sigterm, false, true, Outcome::interrupted, false},
      {"passes that signal on as 143", {.code = 143}, false, true, Outcome::interrupted, false},
      {"passes SIGUSR1 on as 138", {.code = 138}, false, true, Outcome::interrupted, false},
      {"exits 0 on our SIGTERM", {.terminated = true}, false, true, Outcome::interrupted, false},
      {"hung",
       {.kind = ExitKind::signalled, .code = 9, .terminated = true},
       true,
       false,
       Outcome::hung,
       true},
      {"full disk", {.code = 1, .disk_full = true}, false, false, Outcome::disk_full, false},
      {"no such program", {.kind = ExitKind::not_started}, false, false, Outcome::error, true},
      {"keeper killed", {.kind = ExitKind::keeper_lost}, false, false, Outcome::interrupted, false},
  };
  for (const auto& row : rows) {
    RunBuilder run;
    run.start();
    if (row.run_is_ending) run.begin_ending(EndReason::fail_fast);
    const auto end = run.exit(row.exit, row.hung);
    BOOST_TEST((end.outcome == row.outcome), row.why << ": " << name_of(end.outcome));
    BOOST_TEST(end.charged == row.charged, row.why);
  }
}

BOOST_AUTO_TEST_CASE(exiting_inside_a_save_is_an_error) {
  RunBuilder run;
  run.start();
  run.report(1);
  BOOST_TEST((run.exit().outcome == Outcome::error));
}

BOOST_AUTO_TEST_CASE(max_failures_allows_one_attempt_more) {
  for (const auto& [budget, attempts] : {std::pair{0, 1U}, {3, 4U}, {-1, 50U}}) {
    RunBuilder run({.failure = {.max_failures = budget}});
    while (run.trial().state == TrialState::pending && run.trial().attempts.size() < 50) {
      run.start();
      run.fail();
    }
    BOOST_TEST(run.trial().attempts.size() == attempts);
  }
}

BOOST_AUTO_TEST_CASE(backoff_starts_at_nothing_and_a_checkpoint_resets_it) {
  RunBuilder run({.failure = {.max_failures = -1}});
  for (const Duration want : {0ms, 500ms, 1000ms, 2000ms}) {
    run.start();
    BOOST_TEST((run.fail().backoff == want));
  }
  run.start();
  run.report_and_save(1);
  BOOST_TEST((run.fail().backoff == 0s));
}

BOOST_AUTO_TEST_CASE(five_free_failures_without_a_checkpoint_end_the_trial) {
  RunBuilder run({.failure = {.max_failures = 0}});
  const auto spoil = [&] { return run.end({Outcome::bad_checkpoint, true}).state; };
  for (int attempt = 1; attempt <= 9; ++attempt) {
    run.start();
    if (attempt == 5) run.report_and_save(1);
    BOOST_TEST((spoil() == (attempt < 9 ? TrialState::pending : TrialState::errored)), attempt);
  }
  BOOST_TEST(run.trial().failures == 0U);
}

BOOST_AUTO_TEST_CASE(the_startup_guard_needs_the_whole_first_wave_to_fail) {
  // One letter a trial: errored, stuck retrying, still open, or reported and then errored.
  const struct {
    std::string_view trials;
    std::uint64_t width;
    bool trips;
  } rows[] = {{"eee", 1, true},   {"ee", 1, false},   {"oeee", 2, false}, {"eeeo", 2, true},
              {"eeeo", 4, false}, {"reee", 1, false}, {"s", 1, true},     {"so", 2, false}};
  for (const auto& row : rows) {
    RunBuilder run;
    StartupGuard guard(run.settings().failure, run.state.run.session);
    for (const char fate : row.trials) {
      run.settings().failure.max_failures = fate == 's' ? -1 : 3;
      for (int attempt = 0; attempt < (fate == 'o' ? 1 : 4); ++attempt) {
        run.start();
        if (fate == 'r') run.report(1, SaveOffer::no);
        run.fail();
      }
      guard.observe(run.trial());
      run.create();
    }
    BOOST_TEST(guard.proof(row.width).empty() != row.trips, row.trials << " at width " << row.width);
  }
}

BOOST_AUTO_TEST_CASE(an_actor_is_restarted_within_its_intensity) {
  const RestartPolicy policy{.intensity = 3, .period = 10s, .backoff = {1s, 1500ms}};
  RestartHistory history;
  const Time start{};
  BOOST_TEST((history.on_failure(policy, start) == 0s));
  BOOST_TEST((history.on_failure(policy, start + 1s) == 1s));
  BOOST_TEST((history.on_failure(policy, start + 2s) == 1500ms));
  BOOST_TEST(!history.on_failure(policy, start + 9s));
  BOOST_TEST((history.on_failure(policy, start + 12s) == 0s));
}

BOOST_AUTO_TEST_SUITE_END()

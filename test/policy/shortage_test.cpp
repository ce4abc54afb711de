#include "policy/shortage.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/bytes.hpp"
#include "test/support/run_builder.hpp"

using namespace perdure;
using namespace std::chrono_literals;

namespace {

constexpr auto card_bytes = 24 * gibibyte;

struct GpuRun : test::RunBuilder {
  explicit GpuRun(GpuMemory setting = {}) : RunBuilder({.resources = {.gpus = 1, .gpu_memory = setting}}) {}

  void start_on(std::uint64_t bytes, std::uint64_t capacity = card_bytes) {
    lease = bytes;
    start({"node",
           1000,
           gibibyte,
           {{"card", bytes, bytes == capacity, capacity}},
           {},
           64 * gibibyte,
           card_bytes});
  }

  Verdict step(std::uint64_t peak) {
    now += 1s;
    const auto verdict = report(1, SaveOffer::able, {.gpu = {peak, lease}}).verdict;
    if (verdict.save) saved();
    return verdict;
  }

  /// `room` is what it had of a card to itself.
  AttemptEnded run_out(std::uint64_t peak, Exit how = {}, std::uint64_t room = 0) {
    how.code = 1;
    how.symptom = Symptom::gpu_oom;
    return exited({.exit = how, .memory = {.gpu = {peak, lease}}, .gpu_room = room});
  }

  std::uint64_t lease = 0;
};

bool mentions(const AttemptEnded& ended, std::string_view text) {
  return ended.detail.find(text) != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(shortage)

BOOST_AUTO_TEST_CASE(an_auto_lease_grows_and_doubt_gives_a_card_alone) {
  struct Row {
    std::uint64_t peak;
    Exit how;
    bool alone;
  };
  for (const auto& [peak, how, alone] :
       {Row{4 * gibibyte, {.at_limit = true}, false}, Row{7 * gibibyte, {}, false},
        Row{gibibyte, {.requested = mebibyte}, false}, Row{gibibyte, {}, true},
        Row{0, {.requested = mebibyte}, true}}) {
    GpuRun run;
    run.start_on(4 * gibibyte);
    const auto ended = run.run_out(peak, how);
    BOOST_TEST(!ended.charged);
    BOOST_TEST((ended.state == TrialState::pending));
    BOOST_TEST(run.trial().need.gpu > std::max(peak, 4 * gibibyte));
    BOOST_TEST(run.trial().need.alone == alone);
  }
}

BOOST_AUTO_TEST_CASE(the_whole_of_the_largest_card_is_tried_before_retries_run_out) {
  GpuRun run;
  auto lease = gibibyte / 2;
  for (; lease < card_bytes; lease = run.trial().need.gpu) {
    run.start_on(lease);
    BOOST_TEST_REQUIRE((run.run_out(lease, {.at_limit = true}).state == TrialState::pending));
  }
  run.start_on(card_bytes);
  const auto ended = run.run_out(23 * gibibyte, {.requested = 2 * gibibyte}, card_bytes);
  BOOST_TEST((ended.state == TrialState::infeasible));
  BOOST_TEST(!ended.charged);
  for (const auto* figure : {"23.0 GiB", "2.0 GiB", "24.0 GiB"})
    BOOST_TEST(mentions(ended, figure), ended.detail);
}

BOOST_AUTO_TEST_CASE(a_smaller_or_crowded_card_proves_nothing) {
  for (const auto& [capacity, room] :
       {std::pair{12 * gibibyte, 12 * gibibyte}, {card_bytes, 15 * gibibyte}}) {
    GpuRun run;
    run.start_on(capacity, capacity);
    BOOST_TEST((run.run_out(room - gibibyte, {}, room).state == TrialState::pending));
    BOOST_TEST(run.trial().need.gpu_floor > room);
  }
}

BOOST_AUTO_TEST_CASE(an_oom_that_its_own_figures_do_not_explain_is_tried_once_more) {
  for (const auto held : {4 * gibibyte, 20 * gibibyte}) {
    GpuRun run;
    for (const auto state : {TrialState::pending, TrialState::infeasible}) {
      run.start_on(card_bytes);
      BOOST_TEST((run.run_out(held, {.requested = gibibyte}, card_bytes).state == state));
    }
  }
}

BOOST_AUTO_TEST_CASE(ooms_are_free_for_ever_with_progress_and_five_times_without) {
  GpuRun run;
  for (int attempt = 0; attempt < 20; ++attempt) {
    run.start_on(card_bytes);
    run.step(gibibyte);
    BOOST_TEST_REQUIRE((run.run_out(card_bytes, {}, card_bytes).state == TrialState::pending));
  }
  run.start_on(card_bytes);
  run.step(gibibyte);
  run.run_out(15 * gibibyte, {}, 15 * gibibyte);
  BOOST_TEST(run.trial().need.gpu_floor == 0U);
  for (int attempt = 1; attempt <= 5; ++attempt) {
    run.start_on(card_bytes);
    BOOST_TEST((run.run_out(gibibyte, {}, 2 * gibibyte).state ==
                (attempt < 5 ? TrialState::pending : TrialState::errored)));
  }
  BOOST_TEST(run.trial().failures == 0U);
}

BOOST_AUTO_TEST_CASE(running_out_only_when_restored_is_an_error_with_both_peaks) {
  GpuRun run;
  run.start_on(card_bytes);
  run.step(14 * gibibyte);
  run.exit({.terminated = true});
  run.start_on(card_bytes);
  const auto ended = run.run_out(23 * gibibyte, {.requested = 2 * gibibyte}, card_bytes);
  BOOST_TEST((ended.state == TrialState::errored));
  BOOST_TEST(mentions(ended, "fresh it peaked at 14.0 GiB"), ended.detail);
  BOOST_TEST(mentions(ended, "needed 25.0 GiB or more"), ended.detail);
}

BOOST_AUTO_TEST_CASE(a_users_limit_is_charged_only_when_it_was_reached_with_no_new_checkpoint) {
  GpuRun run({.kind = GpuMemoryKind::bytes, .bytes = 4 * gibibyte});
  run.settings().failure.max_failures = -1;
  run.start_on(4 * gibibyte);
  BOOST_TEST(!run.run_out(gibibyte).charged);
  BOOST_TEST(run.trial().need.alone);
  run.start_on(4 * gibibyte);
  run.step(gibibyte);
  BOOST_TEST(!run.run_out(4 * gibibyte, {.at_limit = true}).charged);
  for (int attempt = 1; attempt <= 5; ++attempt) {
    run.start_on(4 * gibibyte);
    const auto ended = run.run_out(4 * gibibyte, {.at_limit = true});
    BOOST_TEST(ended.charged);
    BOOST_TEST((ended.state == TrialState::errored) == (attempt == 5));
  }
}

BOOST_AUTO_TEST_CASE(figures_within_a_limit_clear_a_trial_though_no_stranger_was_seen) {
  struct Row {
    std::uint64_t limit;
    std::uint64_t peak;
    std::uint64_t requested;
    bool blamed;
  };
  for (const auto& [limit, peak, requested, blamed] :
       {Row{7 * gibibyte, 5 * gibibyte, gibibyte, false},
        Row{7 * gibibyte, 5 * gibibyte, 30 * gibibyte, true}, Row{7 * gibibyte, 5 * gibibyte, 0, true},
        Row{card_bytes, 12 * gibibyte, gibibyte, false},
        Row{card_bytes, 23 * gibibyte, 100 * mebibyte, true}}) {
    GpuRun run({.kind = GpuMemoryKind::bytes, .bytes = limit});
    run.start_on(limit);
    const auto ended = run.run_out(peak, {.requested = requested}, card_bytes);
    BOOST_TEST((ended.charged || ended.state == TrialState::infeasible) == blamed);
  }
}

BOOST_AUTO_TEST_CASE(a_limit_is_taken_for_the_cards_size_only_if_it_is_all_of_it) {
  for (const auto limit : {23 * gibibyte, card_bytes}) {
    GpuRun run({.kind = GpuMemoryKind::bytes, .bytes = limit});
    run.start_on(limit);
    const auto ended = run.run_out(limit, {.at_limit = true});
    BOOST_TEST((ended.state == TrialState::infeasible) == (limit == card_bytes));
    BOOST_TEST(ended.charged == (limit < card_bytes));
  }
}

BOOST_AUTO_TEST_CASE(a_share_of_a_small_card_moves_to_a_larger_one) {
  GpuRun run({.kind = GpuMemoryKind::share, .share = 0.5});
  run.start_on(4 * gibibyte, 8 * gibibyte);
  BOOST_TEST(!run.run_out(4 * gibibyte, {.at_limit = true}).charged);
  BOOST_TEST(run.trial().need.gpu_floor > 8 * gibibyte);
  run.start_on(12 * gibibyte);
  BOOST_TEST(run.run_out(12 * gibibyte, {.at_limit = true}).charged);
}

BOOST_AUTO_TEST_CASE(a_trial_waits_for_room_that_it_has_had_before) {
  GpuRun run;
  run.start_on(card_bytes);
  run.step(23 * gibibyte + gibibyte / 2);
  run.exit({.terminated = true});
  run.start_on(card_bytes);
  BOOST_TEST(
      (run.run_out(22 * gibibyte, {.requested = gibibyte}, 23 * gibibyte).state == TrialState::pending));
  BOOST_TEST(run.trial().need.gpu_floor == 23 * gibibyte + gibibyte / 2);
  run.start_on(8 * gibibyte, 8 * gibibyte);
  BOOST_TEST(mentions(run.run_out(7 * gibibyte, {}, 8 * gibibyte), "a GPU of 8.0 GiB was too small"));
}

BOOST_AUTO_TEST_CASE(a_doubtful_message_is_an_error_once_memory_is_seen_to_be_plentiful) {
  GpuRun run;
  run.start_on(4 * gibibyte);
  BOOST_TEST((run.run_out(gibibyte, {.doubtful = true}).outcome == Outcome::gpu_oom));
  BOOST_TEST(run.trial().need.alone);
  run.start_on(card_bytes);
  BOOST_TEST((run.run_out(gibibyte, {.doubtful = true}, card_bytes).outcome == Outcome::error));
  run.start_on(card_bytes);
  BOOST_TEST((run.run_out(23 * gibibyte, {.doubtful = true}, card_bytes).outcome == Outcome::gpu_oom));
}

BOOST_AUTO_TEST_CASE(a_host_allocation_that_is_always_refused_is_infeasible_but_a_kill_is_not) {
  for (const bool killed : {false, true}) {
    test::RunBuilder run;
    while (!is_finished(run.trial().state)) {
      run.start({.memory = std::max(run.trial().need.host, gibibyte), .most_memory = 64 * gibibyte});
      run.exit({.kind = killed ? ExitKind::signalled : ExitKind::exited,
                .code = killed ? 9 : 1,
                .symptom = Symptom::host_oom});
    }
    BOOST_TEST((run.trial().state == (killed ? TrialState::errored : TrialState::infeasible)));
    BOOST_TEST(run.trial().attempts.size() == (killed ? 5U : 3U));
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_the_attempt_before_did_not_have_is_retried_like_any_other) {
  test::RunBuilder run;
  const RankLease all{.memory = 64 * gibibyte, .most_memory = 64 * gibibyte};
  const Exit refused{.code = 1, .symptom = Symptom::host_oom};
  run.start(all);
  run.exit(refused);
  run.add(next_attempt(run.settings(), run.entry(), {all, all}, 1));
  const auto ended = run.exited({.key = {0, 2, 1}, .exit = refused});
  BOOST_TEST((ended.outcome == Outcome::host_oom && ended.state == TrialState::pending));
}

BOOST_AUTO_TEST_CASE(a_busy_card_is_free_and_bounded_unless_the_cause_shows) {
  GpuRun run;
  const auto meet_busy = [&](const GpuStatus& card) {
    run.start_on(card_bytes);
    return run.exited({.exit = {.code = 1, .symptom = Symptom::gpu_busy}, .gpus = {card}}).state;
  };
  for (int attempt = 0; attempt < 50; ++attempt)
    BOOST_TEST_REQUIRE((meet_busy({.exclusive = true, .outside = gibibyte}) == TrialState::pending));
  for (std::uint32_t attempt = 1; attempt <= max_device_setbacks; ++attempt)
    BOOST_TEST((meet_busy({}) == TrialState::errored) == (attempt == max_device_setbacks));
  BOOST_TEST(run.trial().failures == 0U);
}

BOOST_AUTO_TEST_CASE(a_gpu_that_was_never_leased_is_the_programs_own_affair) {
  test::RunBuilder run;
  run.start();
  const auto ended = run.exit({.code = 1, .symptom = Symptom::gpu_oom});
  BOOST_TEST((ended.outcome == Outcome::error));
  BOOST_TEST(ended.charged);
}

BOOST_AUTO_TEST_CASE(only_steady_growth_towards_the_ceiling_is_recycled) {
  const std::pair<std::vector<double>, std::size_t> rows[] = {
      {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 8},        // A leak.
      {{6, 6, 7, 7, 7, 8, 8, 8, 9, 9}, 9},         // One that shows in blocks.
      {{2, 5, 9.5, 9.5, 9.5, 9.5, 9.5}, 0},        // A warm-up.
      {{5, 5.01, 5.02, 5.03, 9.5, 9.5, 9.5}, 0},   // A first validation.
      {{1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7}, 0}  // A leak with a long way to go.
  };
  for (const auto& [peaks, recycled_at] : rows) {
    GpuRun run;
    run.start_on(10 * gibibyte);
    std::size_t steps = 0;
    while (steps < peaks.size() && run.step(scaled(gibibyte, peaks[steps])).leave == Leave::no) ++steps;
    BOOST_TEST((steps == peaks.size() ? 0 : steps + 1) == recycled_at);
    if (recycled_at == 0) continue;
    const auto ended = run.exit();
    BOOST_TEST((ended.outcome == Outcome::recycled && !ended.setback && ended.state == TrialState::pending));
    BOOST_TEST(run.trial().need.grows);
  }
}

BOOST_AUTO_TEST_SUITE_END()

#include "policy/mending.hpp"

#include <boost/test/unit_test.hpp>

#include "policy/demand.hpp"
#include "policy/session.hpp"
#include "test/support/run_builder.hpp"

namespace perdure::test {
namespace {

using namespace std::chrono_literals;

struct DamagedRun : RunBuilder {
  /// The number that the next event will have.
  [[nodiscard]] std::uint64_t next_event() const { return events.size() + 1; }

  /// Every record, and every event but those from `first` to `last`.
  [[nodiscard]] JournalRemains without_events(std::uint64_t first, std::uint64_t last) const {
    JournalRemains remains{.events_written = events.size(), .definition = state.definition};
    for (std::uint64_t number = 1; number <= events.size(); ++number) {
      if (number < first || number > last) remains.events[number] = events[number - 1];
    }
    for (const auto& [record, checkpoints] : state.trials) {
      remains.trials[record.id] = record;
      for (const auto& checkpoint : checkpoints) remains.checkpoints[record.id][checkpoint.id] = checkpoint;
    }
    return remains;
  }

  static RunState mended(JournalRemains remains) {
    RunState replayed;
    const auto journal = mend_journal(std::move(remains), [](const CheckpointId&) { return true; });
    for (const auto& event : journal.events) apply(replayed, event);
    return replayed;
  }

  void save_in_a_log() {
    log(SaveOffer::now);
    saved();
  }

  void resume_days_later() {
    now += 72h;
    play(close_open_attempts(state));
    play(open_session(state, state.definition, {}, now));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(mending, DamagedRun)

BOOST_AUTO_TEST_CASE(records_stand_in_for_any_stretch_of_events) {
  start();
  report_and_save(3);
  save_in_a_log();
  resume_days_later();
  start();
  report_and_save(2);
  exit();
  const auto source = entry().checkpoints.back();

  // A clone, which has three checkpoints of one step.
  create();
  start();
  report_and_save(5);
  add(AttemptEnded{.trial = 1, .attempt = 1, .outcome = Outcome::paused, .state = TrialState::paused});
  add(TrialWoken{1, Clone{source, {{"lr", 2}}}});
  start();
  save_in_a_log();
  fail();

  for (std::uint64_t first = 1; first <= events.size(); ++first) {
    for (auto last = first; last <= events.size(); ++last) {
      const auto after = mended(without_events(first, last));
      BOOST_TEST((after.trials == state.trials), "without events " << first << " to " << last);
      BOOST_TEST(after.run.session == 2U, "without events " << first << " to " << last);
      // Or the source's checkpoint would be deleted once only the clone held it.
      BOOST_TEST(after.run.shares_checkpoints, "without events " << first << " to " << last);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_time_before_a_session_whose_start_is_lost_is_not_running_time) {
  start();
  now += 10s;
  exit();
  const auto after_a_crash = next_event();
  resume_days_later();
  create();
  start();
  now += 10s;
  exit();
  add(RunEnded{EndReason::exhausted});
  const auto with_no_attempt = next_event();
  resume_days_later();
  create();
  for (const auto lost : {after_a_crash, with_no_attempt}) {
    const auto run = mended(without_events(lost, lost)).run;
    BOOST_TEST(run.running_time / 1s == 20);
    BOOST_TEST(run.session == 3U);
  }
}

BOOST_AUTO_TEST_CASE(an_old_record_does_not_undo_the_events_after_it) {
  start();
  fail();
  const auto old = trial();
  add(TrialStopped{0, {StopReason::user}});
  create();
  auto remains = without_events(events.size(), events.size());
  remains.trials[0] = old;
  BOOST_TEST((mended(remains).trials == state.trials));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_needs_no_record_of_its_trial_but_one_of_its_attempt) {
  start();
  report_and_save(2);
  const auto first_commit = events.size();
  fail();
  const auto second_attempt = next_event();
  start();
  report_and_save(1);

  auto remains = without_events(first_commit, first_commit);
  remains.trials.clear();
  BOOST_TEST((mended(remains).trials.at(0).checkpoints == entry().checkpoints));

  remains = without_events(second_attempt, events.size());
  remains.trials[0].attempts.pop_back();
  remains.trials[0].state = TrialState::pending;
  BOOST_TEST((mended(remains).trials.at(0).checkpoints == std::vector{entry().checkpoints.front()}));
}

BOOST_AUTO_TEST_CASE(an_infeasible_trial_whose_lease_is_lost_says_nothing_of_memory) {
  const auto lease = next_event();
  start({.most_memory = 1000});
  BOOST_TEST_REQUIRE(
      (exit({.code = 1, .symptom = Symptom::host_oom, .requested = 2000}).state == TrialState::infeasible));
  auto remains = without_events(lease, lease);
  remains.trials.clear();
  BOOST_TEST(!measurement_of(mended(remains).trials.at(0).record));
}

BOOST_AUTO_TEST_CASE(a_trial_of_which_nothing_is_left_keeps_its_id_and_is_listed_as_lost) {
  create();
  auto remains = without_events(2, 2);
  remains.trials.erase(0);
  const auto losses = mend_journal(remains, [](const CheckpointId&) { return true; }).losses;
  BOOST_TEST(losses == (std::vector<std::string>{"event 2", "trial 0, with its parameters and results"}));
  const auto after = mended(remains);
  BOOST_TEST((after.trials.at(0).record.state == TrialState::stopped));
  BOOST_TEST((after.trials.at(1) == entry()));
}

BOOST_AUTO_TEST_CASE(nothing_can_be_mended_without_the_settings) {
  auto remains = without_events(1, 1);
  remains.definition.reset();
  BOOST_CHECK_THROW(mended(remains), std::runtime_error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

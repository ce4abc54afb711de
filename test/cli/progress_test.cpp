#include "cli/views/progress.hpp"

#include <fmt/format.h>

#include "messages/bytes.hpp"
#include "test/cli/story.hpp"

namespace perdure::test {
namespace {

using namespace std::chrono_literals;

/// Commits the events in batches. Those before `first` belong to an earlier session.
std::string progress_of(const Story& story, std::size_t batch = 1, std::size_t first = 0) {
  ProgressLog log({.directory = "my runs/demo", .free_bytes = [] { return 100 * mebibyte; }});
  RunState state;
  const std::span events(story.events);
  for (const auto& event : events.first(first)) apply(state, event);
  std::string text;
  for (auto rest = events.subspan(first); !rest.empty();) {
    const auto commit = rest.first(text.empty() ? 1 : std::min(batch, rest.size()));
    for (const auto& event : commit) apply(state, event);
    for (const auto& line : log.on_commit(commit, state)) text += line + "\n";
    rest = rest.subspan(commit.size());
  }
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(progress)

BOOST_AUTO_TEST_CASE(tells_a_run_the_same_way_however_it_is_batched) {
  Story story;
  story.run_trial(R"({"lr": 0.1, "net": {"act": "re\u001blu"}})", {R"({"loss": 0.5})"});
  story.now += 65s;
  story.begin();
  story.fail(1, "boom", TrialState::pending);
  story.start(1);
  story.fail(1, "boom");
  story.run_trial("{}", {R"({"loss": 0.7})"});
  for (const std::size_t batch : {1U, 3U, 100U}) {
    BOOST_TEST(progress_of(story, batch) == R"([0:00:00] running demo in my runs/demo (0/3 done)
[0:00:00] trial 0 started: lr=0.1 net.act=re\x1blu
[0:00:00] trial 0 completed at step 1, loss 0.5, new best (1/3 done)
[0:01:05] trial 1 started
[0:01:05] trial 1 attempt 1 failed (error), retrying: boom
[0:01:05] trial 1 started attempt 2 from step 0
[0:01:05] trial 1 attempt 2 failed (error), giving up (2/3 done): boom
[0:01:05] trial 2 started
[0:01:05] trial 2 completed at step 1, loss 0.7 (3/3 done)
)");
  }
}

BOOST_AUTO_TEST_CASE(a_resume_keeps_the_count_and_the_best) {
  Story story;
  story.run_trial("{}", {R"({"loss": 0.1})"});
  const auto first = story.events.size();
  story.add(SessionStarted{.definition = story.state.definition});
  story.run_trial("{}", {R"({"loss": 0.2})"});
  const auto text = progress_of(story, 1, first);
  BOOST_TEST(contains(text, "running demo in my runs/demo (1/3 done)"));
  BOOST_TEST(contains(text, "loss 0.2 (2/3 done)"));
}

BOOST_AUTO_TEST_CASE(tells_of_pauses_wakings_and_clonings_however_they_are_batched) {
  Story story;
  for (const auto* params : {R"({"lr": 0.1})", R"({"lr": 0.9})"}) {
    const auto id = story.begin(params);
    story.report(id, R"({"loss": 0.5})");
    story.save(id);
    story.pause(id);
  }
  story.clone(1, 0, R"({"lr": 0.12})");
  story.add(TrialWoken{.trial = 0, .detail = "it is\nnext"});
  story.start(1);
  for (const std::size_t batch : {1U, 100U}) {
    BOOST_TEST(progress_of(story, batch) == R"([0:00:00] running demo in my runs/demo (0/3 done)
[0:00:00] trial 0 started: lr=0.1
[0:00:00] trial 0 paused at step 1, loss 0.5
[0:00:00] trial 1 started: lr=0.9
[0:00:00] trial 1 paused at step 1, loss 0.5
[0:00:00] trial 1 woken as a clone of trial 0 at step 1: lr 0.1 -> 0.12
[0:00:00] trial 0 woken: it is\nnext
[0:00:00] trial 1 started attempt 2 from step 1: lr=0.12
)");
  }
}

BOOST_AUTO_TEST_CASE(any_schedulers_missing_time_attr_is_noticed) {
  using Choice = decltype(Settings::scheduler);
  for (const auto& scheduler : {Choice(Median{.time_attr = "epoch"}), Choice(Pbt{.time_attr = "epoch"})}) {
    auto settings = ranked_by_loss();
    settings.scheduler = scheduler;
    Story story(settings);
    story.run_trial("{}", {R"({"loss": 0.5, "epochs": 1})"});
    BOOST_TEST(contains(progress_of(story), "'epoch' as a number, so the scheduler"));
  }
}

BOOST_AUTO_TEST_CASE(the_disk_forecast_knows_how_long_a_schedulers_trials_are) {
  const auto warns = [](decltype(Settings::scheduler) scheduler) {
    auto settings = ranked_by_loss(20);
    settings.scheduler = std::move(scheduler);
    settings.stop.thresholds = {{"training_iteration", 10}};
    Story story(settings);
    for (TrialId id = 0; id < 4; ++id) {
      story.report(story.begin(), R"({"loss": 1})");
      story.save(id, mebibyte);
      story.pause(id);
    }
    story.add(TrialWoken{.trial = 0});
    story.start(0);
    for (int step = 2; step <= 10; ++step) {
      story.report(0, R"({"loss": 1})");
      story.save(0, mebibyte);
    }
    story.complete(0);
    story.report(story.begin(), R"({"loss": 1})");
    story.save(4, mebibyte);
    return static_cast<bool>(contains(progress_of(story), "every checkpoint is kept"));
  };
  BOOST_TEST(warns(Pbt{}));
  BOOST_TEST(!warns(Asha{.promote = true}));
}

BOOST_AUTO_TEST_CASE(tells_of_trouble_and_of_an_interruption) {
  Story story;
  story.begin();
  story.report(0, R"({"loss": 1})");
  story.save(0);
  story.add(CheckpointDropped{0, {0, 1, 1}, DropReason::damaged});
  story.add(ActorRestarted{"placement", "bug"});
  story.add(RunEnding{{.reason = EndReason::interrupted, .deadline = story.now + 5min}});
  const auto text = progress_of(story);
  BOOST_TEST(contains(text, "checkpoint 0.1.1 is damaged"));
  BOOST_TEST(contains(text, "restarted the placement actor from the journal: bug"));
  BOOST_TEST(contains(text, "trials are checkpointing, for up to 5m 0s. Press Ctrl-C again to stop at once"));
}

BOOST_AUTO_TEST_CASE(a_long_trial_gets_a_line_now_and_then) {
  Story story;
  story.begin();
  for (int step = 0; step < 100; ++step) {
    story.now += 1s;
    story.report(0, R"({"loss": 1})");
  }
  const auto text = progress_of(story);
  BOOST_TEST(occurrences(text, "at step") == 3U);
  BOOST_TEST(contains(text, "trial 0 at step 30: loss=1"));
}

BOOST_AUTO_TEST_CASE(fast_trials_do_not_flood_or_hide_a_failure) {
  Story story(ranked_by_loss(2001));
  for (int trial = 0; trial < 2000; ++trial) {
    story.now += 5ms;
    story.run_trial("{}", {fmt::format(R"({{"loss": {}}})", -trial)});
  }
  story.fail(story.begin(), "rare");
  const auto text = progress_of(story);
  BOOST_TEST(occurrences(text, "\n") < 120U);
  BOOST_TEST(contains(text, "rare"));
}

BOOST_AUTO_TEST_CASE(above_a_board_only_trouble_and_nodes_get_lines) {
  Story story;
  ProgressLog log({.directory = "run", .free_bytes = [] { return gibibyte; }, .above_a_board = true});
  log.on_commit(story.events, story.state);
  story.run_trial("{}", {R"({"loss": 0.5})"});
  story.add(NodeChanged{{.name = "n1", .state = NodeState::left}});
  story.fail(story.begin(), "boom");
  const auto lines = log.on_commit(std::span(story.events).subspan(1), story.state);
  BOOST_TEST_REQUIRE(lines.size() == 2U);
  BOOST_TEST(lines[0] == "[0:00:00] node n1 has left");
  BOOST_TEST(contains(lines[1], "trial 1 attempt 1 failed (error), giving up (2/3 done): boom"));
}

BOOST_AUTO_TEST_CASE(a_missing_metric_is_explained_once) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"({"acc": 1, "val": {"loss": 1}})", "Keys seen: acc, val.loss. Did you mean 'val.loss'?"},
      {R"({"Loss": 1})", "Did you mean 'Loss'?"},
      {R"({"accuracy": 1})", "Keys seen: accuracy.\n"},
      {R"({"loss": "0.5"})", "The value of 'loss' is not a number."}};
  for (const auto& [metrics, explanation] : cases) {
    Story story;
    story.run_trial("{}", {metrics});
    story.run_trial("{}", {metrics});
    const auto text = progress_of(story);
    BOOST_TEST(contains(text, explanation));
    BOOST_TEST(occurrences(text, "warning") == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_metric_may_come_late_but_not_very_late) {
  Story story;
  story.begin();
  for (int step = 0; step < 10; ++step) story.report(0, R"({"acc": 1})");
  Story late = story;
  late.report(0, R"({"loss": 1})");
  late.complete(0);
  BOOST_TEST(!contains(progress_of(late), "warning"));
  for (int step = 0; step < 50; ++step) story.report(0, R"({"acc": 1})");
  BOOST_TEST(occurrences(progress_of(story), "no report so far has held 'loss'") == 1U);
}

BOOST_AUTO_TEST_CASE(a_program_that_matches_nothing_is_shown_the_pattern) {
  auto settings = ranked_by_loss();
  settings.parse = {{"loss", "loss=(.+)"}};
  Story story(settings);
  story.run_trial("{}", {});
  BOOST_TEST(
      contains(progress_of(story), "No line of output matched the `parse` pattern for 'loss': loss=(.+)"));
}

BOOST_AUTO_TEST_CASE(rules_on_keys_that_never_come_are_pointed_out) {
  auto settings = ranked_by_loss();
  settings.stop.thresholds = {{"training_iteration", 5}, {"loss", 9}, {"acc", 1}};
  settings.scheduler = Asha{.time_attr = "epochs"};
  Story story(settings);
  story.run_trial("{}", {R"({"loss": 1, "epoch": 1})"});
  const auto text = progress_of(story);
  BOOST_TEST(occurrences(text, "warning") == 2U);
  BOOST_TEST(contains(text, "'acc' as a number, so its stop rule cannot fire"));
  BOOST_TEST(contains(text, "Did you mean 'epoch'?"));
}

BOOST_AUTO_TEST_CASE(warns_once_when_checkpoints_will_not_fit) {
  const auto progress_with = [](std::int64_t trials, std::optional<std::uint64_t> num_to_keep) {
    auto settings = ranked_by_loss(trials);
    settings.stop.thresholds = {{"training_iteration", 10}};
    settings.checkpoints.num_to_keep = num_to_keep;
    Story story(settings);
    story.begin();
    for (int step = 0; step < 3; ++step) {
      story.report(0, R"({"loss": 1})");
      story.save(0, mebibyte);
    }
    return progress_of(story);
  };
  const auto text = progress_with(20, std::nullopt);
  BOOST_TEST(occurrences(text, "warning") == 1U);
  BOOST_TEST(contains(text, "about 199.0 MiB, and 100.0 MiB is free"));
  BOOST_TEST(contains(text, "perdure resume 'my runs/demo' --set checkpoints.num_to_keep="));
  BOOST_TEST(!contains(progress_with(9, std::nullopt), "warning"));
  BOOST_TEST(!contains(progress_with(20, 2), "warning"));
}

BOOST_AUTO_TEST_CASE(the_way_to_keep_fewer_checkpoints_brings_back_the_agents) {
  Story story;
  story.state.definition.source.cluster_flags = " --slurm";
  story.report(story.begin(), R"({"loss": 1})");
  story.save(0, gibibyte);
  ProgressLog log({.directory = "run", .free_bytes = [] { return mebibyte; }, .in_a_job = true});
  BOOST_TEST(contains(log.on_commit(story.events, story.state).back(),
                      "end this job and run in another: perdure resume run --slurm --set checkpoints."));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

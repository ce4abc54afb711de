#include "cli/board/board.hpp"

#include <fmt/format.h>

#include "cli/views/text.hpp"
#include "cli/views/time_left.hpp"
#include "test/cli/story.hpp"

namespace perdure::test {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> board_of(const Story& story, const Screen& screen) {
  return draw_board({story.state, {}, story.now, "run"}, screen);
}

/// A fiftieth of the trials are running on a GPU each; a seventh have failed.
Story crowded_story(int trials) {
  Story story(ranked_by_loss(trials));
  const auto params = parse(R"({"名前": "漢字漢字漢字漢字漢字漢字", "lr": 0.001})").dump();
  for (int trial = 0; trial < trials; ++trial) {
    story.now += 1s;
    const auto id = static_cast<TrialId>(trial);
    if (trial % 50 == 1) {
      const auto uuid = fmt::format("GPU-{}", trial);
      story.add(GpuChanged{
          {.node = "n1", .uuid = uuid, .index = static_cast<std::uint32_t>(trial / 50), .capacity = 4096}});
      story.leases = {{.uuid = uuid, .bytes = 1024}};
    }
    story.report(story.begin(params), fmt::format(R"({{"loss": {}}})", trials - trial));
    if (trial % 50 == 1) continue;
    if (trial % 7 == 0) {
      story.fail(id, std::string(500, 'x'));
    } else {
      story.complete(id);
    }
  }
  return story;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(board)

BOOST_AUTO_TEST_CASE(it_fits_any_window_with_few_trials_or_many) {
  for (const int trials : {0, 10, 10'000}) {
    const auto story = crowded_story(trials);
    for (const auto& screen : {Screen{1, 1}, Screen{3, 3, false, true}, Screen{41, 9},
                               Screen{80, 24, false, true}, Screen{300, 90}}) {
      const auto lines = board_of(story, screen);
      BOOST_TEST(lines.size() < screen.rows);
      for (const auto& line : lines) BOOST_TEST(width_of(line) < screen.columns, line);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_ordinary_window_has_some_of_each_section) {
  const auto text = fmt::to_string(fmt::join(board_of(crowded_story(10'000), {}), "\n"));
  for (const auto* part :
       {"9800/10000 done", "200 running", "Best\n", "9999   completed", "Running (4 of 200)", "GPU 0",
        "###.......  1.0 KiB of 4.0 KiB  #1 1.0 KiB", "trial 9996  3s ago"})
    BOOST_TEST(contains(text, part));
}

BOOST_AUTO_TEST_CASE(wide_characters_take_two_columns) {
  BOOST_TEST(width_of("a漢é") == 4U);
  BOOST_TEST(clip("a漢字", 4) == "a漢");
}

BOOST_AUTO_TEST_CASE(time_left_follows_the_pace_so_far) {
  Story story(ranked_by_loss(4));
  const auto first = story.begin();
  story.now += 60s;
  BOOST_TEST(headway_text(headway_of(story.state, story.now)) == "0/4 done");
  story.complete(first);
  story.begin();
  BOOST_TEST(headway_text(headway_of(story.state, story.now + 30s)) == "1/4 done, about 2m 30s left");
  story.end(EndReason::interrupted);
  BOOST_TEST(!headway_of(story.state, story.now).left);
}

BOOST_AUTO_TEST_CASE(a_budget_or_a_last_step_gives_it_before_any_trial_ends) {
  auto settings = ranked_by_loss(-1);
  settings.stop.time_budget = 100s;
  const Story endless(settings);
  BOOST_TEST(headway_text(headway_of(endless.state, endless.now + 25s)) == "0 done, about 1m 15s left");

  settings = ranked_by_loss(1);
  settings.stop.thresholds = {{"training_iteration", 4}};
  Story story(settings);
  story.report(story.begin(), "{}");
  BOOST_TEST(headway_text(headway_of(story.state, story.now + 10s)) == "0/1 done, about 30s left");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include <deque>
#include <functional>

#include "cli/queries/commands.hpp"
#include "test/cli/run_on_disk.hpp"

namespace perdure::test {
namespace {

/// Plays the runtime beside a follower: takes the next step whenever the follower has shown what it was to.
class FollowedOutput : public std::stringbuf {
 public:
  void after(std::string shown, std::function<void()> step) {
    steps_.emplace_back(std::move(shown), std::move(step));
  }

 protected:
  int sync() override {
    if (!steps_.empty() && view().ends_with(steps_.front().first)) {
      steps_.front().second();
      steps_.pop_front();
    }
    return 0;
  }

 private:
  std::deque<std::pair<std::string, std::function<void()>>> steps_;
};

void rotate_log(const RunOnDisk& run, std::uint32_t attempt) {
  const auto log = run.layout.log({0, attempt});
  rename(log, std::filesystem::path(log.string() + ".1"));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(logs, RunOnDisk)

BOOST_AUTO_TEST_CASE(are_raw_in_a_pipe_and_harmless_on_a_terminal) {
  print(begin(), 1, "\x1b[31mred\x1b]0;\xff");
  BOOST_TEST(output(show_logs) == "\x1b[31mred\x1b]0;\xff");
  BOOST_TEST(output(show_logs, {.terminal = true}) == R"(red\x1b]0;\xff)");
}

BOOST_AUTO_TEST_CASE(several_attempts_get_headings) {
  print(begin(), 1, "old ");
  rotate_log(*this, 1);
  print(0, 1, "first");
  fail(0, "boom", TrialState::pending);
  start(0);
  print(0, 2, "second\n");
  BOOST_TEST(output(show_logs) ==
             "==> attempt 1, from step 0 <==\nold first\n==> attempt 2, from step 0 <==\nsecond\n");
  BOOST_TEST(output(show_logs, {.attempt = 2}) == "second\n");
  BOOST_TEST(contains(refusal(show_logs, {.attempt = 3}), "trial 0 has no attempt 3"));
  BOOST_TEST(contains(refusal(show_logs, {.trial = 7}), "no trial 7; ids go from 0 to 0"));
}

BOOST_AUTO_TEST_CASE(each_rank_has_its_own) {
  add(TrialCreated{.params = Json::object(), .grid_point = Json::object()});
  add(AttemptStarted{.attempt = 1, .ranks = {{.node = "n1"}, {.node = "n2"}}});
  print(0, 1, "zero");
  std::ofstream(layout.log({0, 1, 1})) << "one";
  BOOST_TEST(output(show_logs) == "zero");
  BOOST_TEST(output(show_logs, {.rank = 1}) == "one");
  BOOST_TEST(contains(refusal(show_logs, {.rank = 2}), "trial 0 has no rank 2; it has 2 ranks"));
}

BOOST_AUTO_TEST_CASE(following_crosses_rotations_and_attempts_until_the_trial_finishes) {
  const auto lock = RunLock::try_acquire(layout.lock());
  print(begin(), 1, "a");
  commit();
  FollowedOutput shown;
  shown.after("a", [&] {
    print(0, 1, "b");
    rotate_log(*this, 1);
    print(0, 1, "c");
  });
  shown.after("c", [&] {
    fail(0, "boom", TrialState::pending);
    start(0);
    print(0, 2, "d");
    complete(0);
    commit();
  });
  std::ostream out(&shown);
  show_logs({.directory = layout.root(), .follow = true}, out);
  BOOST_TEST(shown.str() == "abc\n==> attempt 2, from step 0 <==\nd");
}

BOOST_AUTO_TEST_CASE(following_ends_when_the_runtime_dies) {
  auto lock = RunLock::try_acquire(layout.lock());
  print(begin(), 1, "a");
  commit();
  FollowedOutput shown;
  shown.after("a", [&] {
    print(0, 1, "b");
    lock.reset();
  });
  std::ostream out(&shown);
  show_logs({.directory = layout.root(), .follow = true}, out);
  BOOST_TEST(shown.str() == "ab");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include "cli/replay/referee.hpp"

#include <boost/test/unit_test.hpp>

namespace perdure::test {
namespace {

/// A character for each of six steps of two seconds, as told to a rank that asks only after the last.
std::string saves_under(const CheckpointPolicy& policy) {
  const Settings settings{.checkpoints = policy};
  ReplayReferee referee(settings, 0);
  for (int step = 1; step <= 6; ++step)
    referee.judge({.metrics = Json::object(), .save = SaveOffer::able}, std::chrono::seconds(2 * step));
  std::string saves;
  for (std::uint64_t step = 1; step <= 6; ++step)
    saves += referee.verdict_on(step, SaveOffer::able).value().save ? 's' : '-';
  return saves;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(replay_referee)

BOOST_AUTO_TEST_CASE(a_replay_saves_as_often_as_a_run) {
  BOOST_TEST(saves_under({}) == "ssssss");
  BOOST_TEST(saves_under({.every_reports = 2}) == "-s-s-s");
  BOOST_TEST(saves_under({.every_time = std::chrono::seconds(5)}) == "--s--s");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include "sim/campaign.hpp"

#include <boost/test/unit_test.hpp>

using namespace perdure;

namespace {

std::string trace_of(std::uint64_t seed) {
  std::string trace;
  sim::run_seed(seed, [&](const std::string& line) { trace.append(line).push_back('\n'); });
  return trace;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(campaigns)

BOOST_AUTO_TEST_CASE(a_seed_gives_the_same_trace_byte_for_byte) {
  std::string previous;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const auto trace = trace_of(seed);
    BOOST_TEST(trace.find("run_ended") != std::string::npos);
    BOOST_TEST((trace == trace_of(seed)), "seed " << seed);
    BOOST_TEST((trace != previous), "seed " << seed);
    previous = trace;
  }
}

BOOST_AUTO_TEST_CASE(threads_do_not_change_the_result) {
  const auto alone = sim::run_campaign(5000, 40, 1);
  const auto together = sim::run_campaign(5000, 40, 3);
  for (const auto& [seed, what] : alone.violations)
    BOOST_ERROR("perdure simulate --seed " << seed << ": " << what);
  BOOST_TEST(alone.seeds == 40U);
  BOOST_TEST(alone.trace_hash == together.trace_hash);
  BOOST_TEST((alone.recoveries == together.recoveries));
}

BOOST_AUTO_TEST_CASE(a_path_never_taken_fails_only_a_long_campaign) {
  sim::CampaignResult result;
  result.recoveries = {{"taken", 3}, {"never", 0}};
  result.seeds = sim::seeds_that_reach_every_path - 1;
  BOOST_TEST(result.unreached().empty());
  ++result.seeds;
  BOOST_TEST(result.unreached() == std::vector<std::string>{"never"});
}

BOOST_AUTO_TEST_SUITE_END()

#include "sim/campaign.hpp"

#include <boost/test/unit_test.hpp>

using namespace perdure;

namespace {

std::string trace_of(std::uint64_t seed) {
  std::string trace;
  sim::run_seed(seed, [&](const std::string& line) { trace.append(line).push_back('\n'); });
  return trace;
}

void require_clean(const sim::CampaignResult& result) {
  for (const auto& [seed, what] : result.violations)
    BOOST_ERROR("perdure simulate --seed " << seed << ": " << what);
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

BOOST_AUTO_TEST_CASE(seeds_that_once_failed) {
  // A restart was journalled after the run's end, and left unsynced.
  for (const std::uint64_t seed : {10062U, 14040U, 16272U, 18094U}) require_clean(sim::run_seed(seed));
  // Late memory hid in the lease of a trial that was starting.
  for (const std::uint64_t seed : {2810U, 3512U}) require_clean(sim::run_seed(seed));
  // A trial within its limit was charged for a stranger who came and went between two readings.
  for (const std::uint64_t seed : {29U, 713U}) require_clean(sim::run_seed(seed));
  // A member cloned the one checkpoint of a member that could not run, for ever.
  require_clean(sim::run_seed(81656));
  // Trials were started and refused without pause on a node whose drain the head had not heard of.
  require_clean(sim::run_seed(31354));
  // Trials that were stopped in one batch with the run's end kept checkpoints over the budget.
  require_clean(sim::run_seed(956));
  // The checker took an answer that was on its way for the result of a later order.
  for (const std::uint64_t seed : {6571U, 22847U, 27011U, 33458U}) require_clean(sim::run_seed(seed));
}

BOOST_AUTO_TEST_CASE(threads_do_not_change_the_result) {
  const auto alone = sim::run_campaign(5000, 40, 1);
  const auto together = sim::run_campaign(5000, 40, 3);
  require_clean(alone);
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

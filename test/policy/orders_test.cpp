#include "policy/orders.hpp"

#include <boost/test/unit_test.hpp>

#include "policy/wind_down.hpp"
#include "test/support/run_builder.hpp"

using namespace perdure;
using test::RunBuilder;

namespace {

void order(RunBuilder& run, OrderVerb verb) {
  const auto ruling =
      rule_on_trial_order(run.settings(), {}, run.state.trials[0], {.verb = verb, .trial = 0}, run.now);
  BOOST_REQUIRE(ruling.answer.accepted);
  run.play(ruling.events);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(orders)

BOOST_AUTO_TEST_CASE(a_pause_that_is_taken_back_leaves_no_deadline_but_a_drains) {
  RunBuilder run;
  run.start();
  run.report_and_save(1);
  order(run, OrderVerb::pause);
  BOOST_TEST((deadline_to_leave(run.trial()) == run.now + run.settings().failure.shutdown_grace));
  order(run, OrderVerb::retry);
  BOOST_TEST(!wind_down(run.settings(), {}, run.trial(), run.now));

  const auto drained_by = run.now + std::chrono::hours(1);
  order(run, OrderVerb::pause);
  run.play(std::vector{Event{.time = run.now, .body = AttemptRecalled{0, 1, drained_by}}});
  order(run, OrderVerb::retry);
  BOOST_TEST((deadline_to_leave(run.trial()) == drained_by));
}

BOOST_AUTO_TEST_SUITE_END()

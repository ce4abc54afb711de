#include "policy/probation.hpp"

#include <boost/test/unit_test.hpp>

#include "policy/failure.hpp"

using namespace perdure;

namespace {

using Names = std::vector<std::string>;

struct NewNodes {
  Probation probation;

  void fail(const std::string& node, TrialId trial, Exit how = {.code = 1}) {
    probation.hear_exit(node, {.key = {trial, 1}, .exit = std::move(how)});
  }

  [[nodiscard]] bool is_spared(const std::string& node, TrialId id, std::size_t nodes,
                               std::uint64_t requests = 0) const {
    TrialRecord trial{.id = id, .attempts = {{.ranks = {{node}}, .sequence = requests}}};
    probation.mark(id, trial.attempts.back().ranks, nodes);
    return !rule_on({}, {trial, Outcome::error}).charged;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(probation_of_nodes, NewNodes)

BOOST_AUTO_TEST_CASE(a_failure_to_start_is_free_only_on_a_new_node_with_another_left_to_try) {
  BOOST_TEST(is_spared("a", 0, 2));
  BOOST_TEST(!is_spared("a", 0, 1));
  BOOST_TEST(!is_spared("a", 0, 2, /*requests=*/1));
  fail("a", 0);
  BOOST_TEST(probation.nodes_to_avoid(0) == Names{"a"});
  BOOST_TEST(!is_spared("a", 0, 3));
  BOOST_TEST(!is_spared("b", 0, 2));
  BOOST_TEST(is_spared("b", 0, 3));
  probation.hear_life("b", 1);
  BOOST_TEST(!is_spared("b", 0, 3));
}

BOOST_AUTO_TEST_CASE(a_node_is_unfit_once_two_trials_that_failed_there_have_run_elsewhere) {
  for (const TrialId trial : {0U, 1U, 2U}) fail("a", trial);
  BOOST_TEST(probation.hear_life("b", 7).unfit_nodes.empty());
  BOOST_TEST(probation.hear_life("b", 0).unfit_nodes.empty());
  BOOST_TEST(probation.hear_life("b", 0).unfit_nodes.empty());
  BOOST_TEST(probation.hear_life("b", 1).unfit_nodes == Names{"a"});
}

BOOST_AUTO_TEST_CASE(a_node_on_which_anything_has_run_is_neither_avoided_nor_unfit) {
  for (const TrialId trial : {0U, 1U}) fail("a", trial);
  probation.hear_life("a", 2);
  BOOST_TEST(probation.nodes_to_avoid(0).empty());
  for (const TrialId trial : {0U, 1U}) BOOST_TEST(probation.hear_life("b", trial).unfit_nodes.empty());
}

BOOST_AUTO_TEST_CASE(a_rank_that_was_ended_or_only_lost_another_says_nothing_of_its_node) {
  fail("a", 0, {.kind = ExitKind::signalled, .code = 15, .terminated = true});
  fail("b", 0, {.code = 1, .secondary = true});
  BOOST_TEST(probation.nodes_to_avoid(0).empty());
}

BOOST_AUTO_TEST_SUITE_END()

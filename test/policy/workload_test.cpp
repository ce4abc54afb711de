#include "policy/workload.hpp"

#include <boost/test/unit_test.hpp>

namespace perdure {

BOOST_AUTO_TEST_SUITE(workload)

BOOST_AUTO_TEST_CASE(new_trials_get_the_places_that_are_left_and_the_disk_allows) {
  const struct {
    const char* why;
    Workload work;
    std::uint64_t places;
  } rows[] = {
      {"ready trials come first", {.width = 4, .active = 1, .ready = 1, .searcher_has_more = true}, 2},
      {"the cluster has shrunk", {.width = 2, .active = 3, .searcher_has_more = true}, 0},
      {"the disk is the limit", {.width = 4, .room_on_disk = 1, .searcher_has_more = true}, 1},
      {"nothing is left to suggest", {.width = 4}, 0},
  };
  for (const auto& row : rows) BOOST_TEST(row.work.places_for_new_trials() == row.places, row.why);
}

BOOST_AUTO_TEST_CASE(an_impasse_is_declared_only_when_nothing_could_still_move) {
  const struct {
    const char* why;
    Workload work;
    std::optional<EndReason> reason;
  } rows[] = {
      {"all need a broken card", {.capacity = {.orphans = 2}, .active = 2}, EndReason::no_device},
      {"one does not", {.capacity = {.orphans = 1}, .active = 2}, std::nullopt},
      {"one is leaving", {.capacity = {.orphans = 2}, .active = 2, .pausing = 1}, std::nullopt},
      {"the budget is full", {.room_on_disk = 0, .searcher_has_more = true}, EndReason::disk_budget},
      {"a trial may free some", {.room_on_disk = 0, .active = 1, .searcher_has_more = true}, std::nullopt},
      {"the figure is old", {.room_on_disk = 0, .searcher_has_more = true, .round_due = true}, std::nullopt},
      {"only the user's pauses are left", {.width = 1, .paused = 1, .held = 1}, EndReason::paused},
      {"the scheduler had no place to give", {.paused = 1, .held = 1}, std::nullopt},
      {"the host may add more", {.held = 1, .kept_open = true}, std::nullopt},
      {"the search is done", {.width = 1}, std::nullopt},
  };
  for (const auto& row : rows) BOOST_TEST((row.work.impasse() == row.reason), row.why);
}

BOOST_AUTO_TEST_CASE(an_interruption_that_left_nothing_undone_is_a_finish) {
  const Ending interrupted{.reason = EndReason::interrupted};
  BOOST_TEST((Workload{}.last_word(interrupted) == EndReason::exhausted));
  BOOST_TEST((Workload{.ready = 1}.last_word(interrupted) == EndReason::interrupted));
  BOOST_TEST((Workload{}.last_word(Ending{.reason = EndReason::time_budget}) == EndReason::time_budget));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure

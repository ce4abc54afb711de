#include <boost/test/unit_test.hpp>
#include <csignal>

#include "policy/gang_faults.hpp"
#include "policy/lease_queue.hpp"

using namespace perdure;
using namespace std::chrono_literals;

namespace {

/// A running attempt of three ranks, whose leader has had its second report journalled.
struct Gang {
  Settings settings;
  TrialRecord trial{.state = TrialState::running,
                    .attempts = {{.number = 1, .ranks = {{"a"}, {"b"}, {"c"}}, .step = 2, .sequence = 2}}};
  AttemptRecord& attempt = trial.attempts.back();
  Time now{1h};
  Crew crew{attempt, now};

  static Request report(std::uint32_t rank, std::uint64_t step) {
    return {.key = {0, 1, rank}, .sequence = step, .body = Report{}, .reports = step};
  }

  static Request saved(std::uint32_t rank, std::uint64_t step) {
    return {.key = {0, 1, rank}, .sequence = step + 1, .body = Saved{}, .reports = step};
  }

  [[nodiscard]] std::string_view told(const Request& request) const {
    const auto instruction = instruction_for_follower(attempt, request);
    return instruction ? name_of(*instruction) : "wait";
  }

  void exit(std::uint32_t rank, Exit how, Duration age = {}) {
    crew.note(Exited{.key = {0, 1, rank}, .exit = std::move(how), .age = age}, now);
  }

  [[nodiscard]] Diagnosis diagnosis() const {
    return hold_inquest(settings, trial, crew, {}, {}, now + 1min).diagnosis.value();
  }
};

const Exit killed_with_the_rest{.kind = ExitKind::signalled, .code = SIGKILL, .terminated = true};

/// The node of each rank, or "none".
std::string place(const LeaseTable& table, const Demand& demand) {
  const auto ranks = table.find_room(demand, {}, {});
  if (!ranks) return "none";
  std::string nodes;
  for (const auto& rank : *ranks) nodes += rank.node;
  return nodes;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gangs, Gang)

BOOST_AUTO_TEST_CASE(a_follower_gets_the_leaders_verdict_at_the_same_step) {
  attempt.verdict = {.leave = Leave::stop};
  BOOST_TEST(told(report(1, 1)) == "proceed");
  BOOST_TEST(told(report(1, 2)) == "stop");
  attempt.verdict = {.save = true, .leave = Leave::stop};
  BOOST_TEST(told(report(1, 2)) == "save");
  BOOST_TEST(told(saved(1, 2)) == "wait");
  attempt.verdict = {};
  BOOST_TEST(told(report(1, 3)) == "wait");
}

BOOST_AUTO_TEST_CASE(a_leader_that_ended_with_the_head_is_not_launched_again) {
  attempt.ranks[1].incarnation = attempt.ranks[2].incarnation = 1;
  BOOST_TEST(Crew(attempt, now).ranks_to_launch() == std::vector{0U});
  attempt.adopted = true;
  BOOST_TEST(Crew(attempt, now).ranks_to_launch().empty());
}

BOOST_AUTO_TEST_CASE(a_follower_may_log_alone_until_a_log_offers_to_save) {
  const Request log{.key = {0, 1, 1}, .sequence = 3, .body = Log{}, .reports = 2, .logs = 1};
  crew.note(log, now);
  BOOST_TEST(crew.take_answers_for_followers(0, attempt, now).size() == 1U);
  BOOST_TEST(crew.has_a_follower_passed({2, 1}));
  BOOST_TEST(!crew.has_a_follower_passed({2, 2}));
  attempt.saves_in_logs = true;
  BOOST_TEST(told(log) == "wait");
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_rank_that_may_be_at_work_is_told_of_but_ends_nothing) {
  crew.note(report(1, 3), now);
  BOOST_TEST(find_stall(attempt, crew).value().detail.starts_with("rank 0 on a"));
  BOOST_TEST(!find_discord(settings, attempt, crew, now + 10h));
}

BOOST_AUTO_TEST_CASE(of_several_silent_ranks_none_is_singled_out) {
  settings.failure.hang_timeout = 1s;
  for (const auto rank : {0U, 2U}) crew.note(Launched{.key = {0, 1, rank}, .silent_after = 0}, now);
  crew.note(report(1, 3), now);
  BOOST_TEST(find_discord(settings, attempt, crew, now + 1s).value().detail.starts_with("ranks 0, 2 sent"));
}

BOOST_AUTO_TEST_CASE(a_rank_that_ended_early_is_the_cause_of_the_others_lost_connections) {
  exit(0, {.code = 1, .detail = "connection reset", .secondary = true});
  exit(1, {});
  exit(2, killed_with_the_rest);
  BOOST_TEST(diagnosis().detail.starts_with("rank 1 on b: it ended while rank 0 still needed it"));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_commits_only_when_every_rank_has_saved) {
  attempt.verdict.save = true;
  crew.note(saved(0, 2), now);
  crew.note(saved(2, 2), now);
  BOOST_TEST(!crew.take_leaders_request(attempt, now));
  crew.note(saved(1, 2), now);
  BOOST_TEST(crew.take_leaders_request(attempt, now).has_value());
}

BOOST_AUTO_TEST_CASE(the_first_cause_is_shown_though_it_is_heard_of_last) {
  exit(0, {.code = 1, .detail = "connection reset", .secondary = true}, 9s);
  exit(1, {.code = 1, .detail = "a later error"}, 1s);
  exit(2, {.code = 1, .detail = "the cause"}, 2s);
  BOOST_TEST(diagnosis().detail == "rank 2 on c: the cause");
}

BOOST_AUTO_TEST_CASE(a_rank_that_an_earlier_session_killed_excuses_those_that_lost_it) {
  exit(0, killed_with_the_rest, 14s);
  exit(1, {.code = 1, .detail = "connection reset", .secondary = true}, 13s);
  exit(2, killed_with_the_rest);
  BOOST_TEST((diagnosis().outcome == Outcome::interrupted));
}

BOOST_AUTO_TEST_CASE(a_lost_node_excuses_what_the_other_ranks_made_of_it) {
  attempt.ranks.at(1).incarnation = 7;
  exit(0, {.code = 1, .detail = "a timeout in a collective"});
  exit(2, killed_with_the_rest);
  BOOST_TEST(!crew.has_ended());
  crew.note(NodeRecord{.name = "b", .incarnation = 7, .state = NodeState::lost}, attempt);
  BOOST_TEST((diagnosis().outcome == Outcome::node_lost));
  BOOST_TEST(!diagnosis().setback);
}

BOOST_AUTO_TEST_CASE(ranks_share_a_node_if_they_fit_and_else_use_the_fewest) {
  LeaseTable table;
  for (const auto& [name, cpus] : {std::pair{"a", 1000U}, {"b", 3000U}, {"c", 2000U}})
    table.add_node({name, cpus});
  const auto gang_of = [&](std::uint32_t ranks) { return place(table, {{.num_workers = ranks}}); };
  BOOST_TEST(gang_of(3) == "bbb");
  BOOST_TEST(gang_of(5) == "bbbcc");
  BOOST_TEST(gang_of(7) == "none");
}

BOOST_AUTO_TEST_CASE(ranks_never_share_a_gpu_though_trials_may) {
  LeaseTable table;
  table.add_node({"a", 8000, gibibyte, {{.uuid = "0", .capacity = 80 * gibibyte}}});
  table.update("a", {.uuid = "0", .serial = 1});
  Demand small{{.gpus = 1, .gpu_memory = {.kind = GpuMemoryKind::bytes, .bytes = gibibyte}}};
  BOOST_TEST(table.extent(small.resources).trials > 1U);
  small.resources.num_workers = 2;
  BOOST_TEST(place(table, small) == "none");
  BOOST_TEST(table.extent(small.resources).trials == 0U);
}

BOOST_AUTO_TEST_CASE(a_rank_with_files_on_a_node_goes_back_there) {
  LeaseTable table;
  for (const auto* name : {"a", "b", "c"})
    table.add_node({.name = name, .milli_cpus = 2000, .own_disk = true});
  Demand pinned{{.num_workers = 3}};
  pinned.homes = {"c", "a", "c"};
  BOOST_TEST(place(table, pinned) == "cac");
  table.withdraw_node("a");
  BOOST_TEST(place(table, pinned) == "none");
}

BOOST_AUTO_TEST_SUITE_END()

#include <fmt/format.h>

#include "cli/views/status.hpp"
#include "messages/bytes.hpp"
#include "test/cli/told_story.hpp"

namespace perdure::test {
namespace {

struct NodeStory : ToldStory {
  void node(std::string name, NodeState now_is = NodeState::present, std::string detail = "",
            std::uint64_t incarnation = 1) {
    add(NodeChanged{{.name = std::move(name),
                     .incarnation = incarnation,
                     .state = now_is,
                     .since = now,
                     .milli_cpus = 8000,
                     .memory = 32 * gibibyte,
                     .gpus = 2,
                     .address = "10.0.0.1",
                     .detail = std::move(detail)}});
  }

  TrialId begin_on(std::vector<RankLease> ranks) {
    const TrialId id = state.trials.size();
    add(TrialCreated{.trial = id, .params = Json::object(), .grid_point = Json::object()});
    add(AttemptStarted{.trial = id, .attempt = 1, .ranks = std::move(ranks)});
    return id;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(node_views, NodeStory)

BOOST_AUTO_TEST_CASE(nodes_come_and_go) {
  node("n1");
  node("n\x1b", NodeState::present, "no trial fits: it has too few GPUs");
  node("n1", NodeState::lost, "silent for 30s");
  node("n1", NodeState::present, "", 2);
  node("n1", NodeState::draining, "", 2);
  node("n1", NodeState::left, "", 2);
  BOOST_TEST(news() ==
             "node n1 joined with 8 CPUs, 32.0 GiB, 2 GPUs\n"
             "node n\\x1b joined with 8 CPUs, 32.0 GiB, 2 GPUs; no trial fits: it has too few GPUs\n"
             "node n1 is lost: silent for 30s\n"
             "node n1 joined again with 8 CPUs, 32.0 GiB, 2 GPUs\n"
             "node n1 is draining, and takes no more trials\n"
             "node n1 has left\n");
}

BOOST_AUTO_TEST_CASE(attempts_are_told_with_their_nodes) {
  begin_on({{.node = "here"}, {.node = "here"}});
  BOOST_TEST(news() == "trial 0 started as 2 ranks\n");
  node("n1");
  news();
  add(GpuChanged{{.node = "n1", .uuid = "GPU-a", .index = 0, .name = "A10", .capacity = gibibyte}});
  add(GpuChanged{{.node = "n2", .uuid = "GPU-a", .index = 1, .name = "A10", .capacity = gibibyte}});
  const std::vector<GpuLease> lease{{"GPU-a", gibibyte}};
  begin_on({{.node = "n1", .gpus = lease}});
  begin_on({{.node = "n1", .gpus = lease}, {.node = "n2", .gpus = lease}});
  add(AttemptAdopted{.trial = 1, .attempt = 1});
  add(AttemptRecalled{.trial = 1, .attempt = 1, .deadline = now + std::chrono::seconds(45)});
  add(AttemptStalled{.trial = 2, .attempt = 1, .detail = "rank 1 has not reported"});
  add(AttemptEnded{.trial = 2, .attempt = 1, .outcome = Outcome::node_lost, .detail = "n2 was silent"});
  BOOST_TEST(news() ==
             "GPU 0 of n1: A10, 1.0 GiB\nGPU 1 of n2: A10, 1.0 GiB\n"
             "trial 1 started on n1 with GPU 0 (1.0 GiB)\n"
             "trial 2 started on n1 (1 rank), n2 (1 rank) with GPU 0 of n1 (1.0 GiB), GPU 1 of n2 (1.0 GiB)\n"
             "trial 1 is taken back at step 0, if it is still alive on n1\n"
             "trial 1 has 45s to checkpoint and leave a draining node\n"
             "warning: trial 2 is stalled: rank 1 has not reported\n"
             "trial 2 attempt 1 lost its node (node_lost, not charged), retrying: n2 was silent\n");
  BOOST_TEST(status_json(true)["trials"][2]["attempts"][0]["ranks"][1] ==
             parse(R"({"node": "n2", "gpus": [{"uuid": "GPU-a", "bytes": 1073741824, "alone": false}]})"));
}

BOOST_AUTO_TEST_CASE(a_thousand_nodes_fit_on_a_screen_with_the_troubled_first) {
  for (int index = 0; index < 1000; ++index) node(fmt::format("n{:03}", index));
  node("n700", NodeState::lost, "silent for 30s");
  begin_on({{.node = "n000"}});
  const auto said = news();
  BOOST_TEST(occurrences(said, "\n") < 40U);
  BOOST_TEST(contains(said, "node n700 is lost"));

  const auto status = status_text(state, true, "run");
  BOOST_TEST(occurrences(status, "\n") < 30U);
  BOOST_TEST(contains(status,
                      "1000 nodes: 999 present, 1 lost. Those present offer 7992 CPUs, 31.2 TiB, 1998 GPUs\n"
                      "  n700 (8 CPUs, 32.0 GiB, 2 GPUs): lost; silent for 30s\n"
                      "  n000 (8 CPUs, 32.0 GiB, 2 GPUs): present, running 1 trial\n"));
  BOOST_TEST(status_json(true)["nodes"].size() == 1000U);
}

BOOST_AUTO_TEST_CASE(no_agent_is_present_without_a_head) {
  node("n1");
  auto expected = parse(R"([{"name": "n1", "state": "present", "since": 1700000000.5, "cpus": 8,
    "memory": 34359738368, "gpus": 2, "address": "10.0.0.1", "own_disk": false, "detail": null}])");
  BOOST_TEST(status_json(true)["nodes"] == expected);
  expected[0]["state"] = "disconnected";
  BOOST_TEST(status_json(false)["nodes"] == expected);
  BOOST_TEST(contains(status_text(state, false, "run"), "1 node: 1 disconnected\n"));
  BOOST_TEST(occurrences(status_text(state, false, "run"), "present") == 0U);
}

BOOST_AUTO_TEST_CASE(a_gangs_failures_are_grouped_by_cause_and_lead_to_the_ranks_log) {
  const auto fail_gang = [&](const std::string& detail) {
    fail(begin_on({{.node = "a"}, {.node = "b"}}), detail);
  };
  const std::string traceback =
      "Traceback (most recent call last):\n  File \"t.py\", line 1\n    f()\nKeyError: 'lr'";
  fail_gang("rank 1 on b: " + traceback);
  BOOST_TEST(contains(news(), "giving up (1/3 done): rank 1 on b: KeyError: 'lr'\n"));
  BOOST_TEST(contains(status_text(state, false, "run"), "Trial 0 failed: rank 1 on b: KeyError: 'lr'\n"));
  fail_gang("rank 0 on a: " + traceback);
  fail_gang("rank 0 on a: exited with status 1\n[rank0]:   File \"t.py\", line 1\n[rank0]: KeyError: 'lr'");
  const auto status = status_text(state, false, "run");
  BOOST_TEST(contains(status, "Trials 0, 1 and 2 failed: KeyError: 'lr'\n"));
  BOOST_TEST(contains(status, "perdure logs run 0 --rank 1\n"));
  BOOST_TEST(contains(summary(), "trials/0/attempt-1-rank-1.log\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

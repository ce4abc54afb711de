#include <boost/test/unit_test.hpp>

#include "host/symptoms.hpp"
#include "messages/layout.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

constexpr const char* gloo_reset =
    "RuntimeError: [./gloo/transport/tcp/pair.cc:589] Read error [127.0.0.1]:54446: Connection reset by peer";

std::string raised_in(const std::string& file, const std::string& error) {
  return "Traceback (most recent call last):\n  File \"" + file + "\", line 3, in f\n    step()\n" + error +
         "\n";
}

struct RankBench : Bench {
  ProcessSpec rank(std::uint32_t number, const std::string& script) {
    auto spec = shell(script);
    spec.key.rank = number;
    spec.world_size = 3;
    return spec;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ranks, RankBench)

BOOST_AUTO_TEST_CASE(a_lost_rank_is_told_from_an_error_of_ones_own) {
  const std::string in_torch = "/usr/lib/python3/dist-packages/torch/distributed/distributed_c10d.py";
  const auto lost = raised_in(in_torch, gloo_reset);
  const auto own = raised_in("train.py", "ValueError: no");
  const std::string then = "\nDuring handling of the above exception, another exception occurred:\n\n";
  const std::string warning =
      "[rank1]:[W625 TCPStore.cpp:125] [c10d] recvValue failed: failed to recv, got 0 bytes\n";
  const std::vector<std::pair<std::string, bool>> rows{
      {lost, true},
      {raised_in(in_torch, "RuntimeError: Broken pipe"), true},
      {"RuntimeError: [./gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 3000ms for recv "
       "operation",
       true},
      {"TimeoutError: The client socket has timed out after 3s while trying to connect to (127.0.0.1, 1).",
       true},
      {"terminate called after throwing an instance of 'gloo::IoException'\n"
       "  what():  [pair.cc:598] Connection closed by peer [127.0.0.1]:1",
       true},
      {"[rank3]: torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1275, internal "
       "error\n"
       "[rank3]: ncclInternalError: Internal check failed.\n[rank3]: Last error:\n"
       "[rank3]: Net : Connection closed by remote peer n2<50260>",
       true},
      {"torch.distributed.DistNetworkError: Failed to recv, got 0 bytes. Connection was likely closed.",
       true},
      {lost + then + own, true},
      {own + then + lost, false},
      {warning + own, false},
      {own + warning, false},
      {raised_in("download.py", "ConnectionResetError: [Errno 104] Connection reset by peer"), false},
      {raised_in(in_torch, "RuntimeError: The server socket has failed to listen: Address already in use"),
       false},
      {"torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1287, invalid usage", false},
      {"", false},
  };
  for (const auto& [text, blames] : rows) BOOST_TEST(host::blames_another_rank(text) == blames, text);
}

BOOST_AUTO_TEST_CASE(a_failure_is_secondary_only_in_a_gang_and_with_no_symptom) {
  const auto printed = "echo '" + std::string(gloo_reset) + "'; ";
  const auto stated = R"(say '{"type": "failed", "traceback": ")" + std::string(gloo_reset) + R"("}'; )";
  BOOST_TEST(run(rank(1, printed + "exit 1")).secondary);
  BOOST_TEST(run(rank(1, stated + "exit 1")).secondary);
  BOOST_TEST(!run(rank(1, printed + "exit 0")).secondary);
  BOOST_TEST(!run(rank(1, printed + "echo 'CUDA out of memory'; exit 1")).secondary);
  BOOST_TEST(!run(rank(1, printed + R"(say '{"type": "failed", "error": "KeyError"}'; exit 1)")).secondary);
  BOOST_TEST(!run(shell(stated + "exit 1")).secondary);
}

BOOST_AUTO_TEST_CASE(a_rank_that_has_said_it_failed_is_not_excused_by_being_ended) {
  const auto spec = rank(1, R"(say '{"type": "failed", "traceback": "boom"}'; note said $$; exec sleep 600)");
  const auto heard = start(spec);
  BOOST_TEST(is_alive(noted("said")));
  launcher->terminate(spec.key, std::chrono::minutes(1));
  const auto exit = wait_for_exit(heard);
  BOOST_TEST((exit == Exit{.code = 1, .detail = "boom", .lingered = exit.lingered}));
  BOOST_TEST(exit.lingered.count() > 0);
}

BOOST_AUTO_TEST_CASE(a_rank_gets_its_own_view_of_a_checkpoint_if_there_is_one) {
  const auto checkpoint = folder / "checkpoint";
  std::filesystem::create_directories(RunLayout::rank_in(checkpoint, 2));
  for (const auto number : {0U, 1U, 2U}) {
    auto spec = rank(number, R"(hear; printf %s "$reply" > start)");
    spec.checkpoint = checkpoint;
    run(spec);
    const auto given = Json::parse(read_file(folder / "start")).at("checkpoint").get<std::string>();
    BOOST_TEST(given == (number == 2 ? RunLayout::rank_in(checkpoint, 2) : checkpoint));
  }
}

BOOST_AUTO_TEST_CASE(a_rank_that_never_speaks_just_runs) {
  const auto heard = start(rank(1, "echo loss=1"));
  BOOST_TEST((wait_for_exit(heard) == Exit{}));
  BOOST_TEST(heard.story() == "exit");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

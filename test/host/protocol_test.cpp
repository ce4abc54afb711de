#include <boost/test/unit_test.hpp>
#include <csignal>

#include "test/host/contracts.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

class ShellRig final : public LauncherRig {
 public:
  Launcher& launcher() override { return *bench_.launcher; }
  bool run_until(const std::function<bool()>& condition) override { return eventually(condition); }

  ProcessSpec spec_for(const AttemptKey& key, Behaviour behaviour) override {
    auto spec = bench_.shell(script_for(behaviour));
    spec.key = key;
    if (behaviour == Behaviour::cannot_start) spec.command = {"./missing"};
    return spec;
  }

 private:
  static std::string script_for(Behaviour behaviour) {
    if (behaviour == Behaviour::fails)
      return R"(begin; say '{"type": "failed", "traceback": "boom\n"}'; exit 1)";
    if (behaviour == Behaviour::hangs) return "begin; exec sleep 600";
    if (behaviour == Behaviour::hangs_ignoring_sigterm) return "trap '' TERM; begin; exec sleep 600";
    return R"(
      begin; n=0
      for type in report log report; do
        n=$((n + 1))
        ask '{"type": "'$type'", "metrics": {"n": '$n'}, "save": "able"}'
        case $reply in *'"dir":"/checkpoint"'*) ask '{"type": "saved"}';; esac
        case $reply in *stop*) exit 0;; esac
      done)";
  }

  Bench bench_;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(protocol, Bench)

BOOST_AUTO_TEST_CASE(the_process_launcher_meets_the_contract) {
  check_launcher_contract([] { return std::make_unique<ShellRig>(); });
}

BOOST_AUTO_TEST_CASE(start_describes_the_attempt) {
  auto spec = shell(R"(hear; printf %s "$reply" > start.json)");
  spec.key = {3, 2, 1};
  spec.world_size = 2;
  spec.seed = 5;
  spec.params = {{"optim", {{"lr", 0.1}}}};
  auto expected = Json::parse(R"({"type": "start", "protocol": 1, "trial": 3, "attempt": 2, "rank": 1,
      "world_size": 2, "seed": 5, "params": {"optim": {"lr": 0.1}}, "step": 0, "checkpoint": null, "dir": "",
      "gpu_memory": 0, "gpu_limit": 0, "shared": {}})");
  expected["dir"] = spec.trial_dir;
  run(spec);
  BOOST_TEST(read_file(folder / "start.json") == expected.dump());

  expected["step"] = spec.step = 4;
  expected["checkpoint"] = spec.checkpoint = "/checkpoints/3.1.7";
  run(spec);
  BOOST_TEST(read_file(folder / "start.json") == expected.dump());
}

BOOST_AUTO_TEST_CASE(nonsense_ends_only_that_attempt) {
  const std::string report = R"(say '{"type": "report", "metrics": {}}';)";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"say hello", "not a JSON object in UTF-8: hello"},
      {"say '[1]'", "not a JSON object"},
      {R"(say '{"type": "report", "metrics": {"loss": NaN}}')", "not a JSON object"},
      {R"(printf '{"type": "log", "metrics": {"a": "\377"}}\n' >&3)", "in UTF-8"},
      {R"(say '{"type": "dance"}')", R"(no known "type")"},
      {R"(say '{"type": "report", "metrics": [1]}')", R"("metrics" must be an object, not [1])"},
      {R"(say '{"type": "log"}')", R"("metrics" must be an object)"},
      {R"(say '{"type": "report", "metrics": {}, "save": true}')", R"("save" must be)"},
      {R"(say '{"type": "ready", "protocol": 2}')", "speaks version 2 and this runtime speaks version 1"},
      {R"(say '{"type": "saved"}')", "without being asked"},
      {R"(begin; say '{"type": "ready", "protocol": 1}')", "only once"},
      {report + report, "before its last request was answered"},
      {"say '" + std::string(65, '[') + "'", "64 levels"},
      {R"sh(say "{$(seq -f '"%g":0,' 30000 | tr -d '\n') \"type\": \"log\"}")sh", "30000 keys"},
      {"cat /dev/zero >&3", "16 MiB"},
  };
  const auto bystander = shell("begin; " + report + "hear");
  const auto heard = start_unanswered(bystander);
  for (const auto& [script, cause] : cases) {
    const auto exit = wait_for_exit(start_unanswered(shell(script + "\nexec sleep 600")));
    BOOST_TEST(name_of(exit.kind) == "broke_protocol", script);
    BOOST_TEST(exit.detail.find(cause) != std::string::npos, exit.detail);
    BOOST_TEST(!exit.terminated);
  }
  BOOST_TEST_REQUIRE(eventually([&] { return heard.story() == "ready report"; }));
  launcher->reply(bystander.key, {});
  BOOST_TEST((wait_for_exit(heard) == Exit{}));
}

BOOST_AUTO_TEST_CASE(a_message_at_the_limits_is_accepted) {
  Json metrics{{"deep", Json::parse(std::string(62, '[') + std::string(62, ']'))},
               {"brackets", "\"" + std::string(100, '[')},
               {"long", ""}};
  const auto message = [&] {
    return Json{{"type", "report"}, {"metrics", metrics}, {"step", 9}, {"new", 1}};
  };
  metrics["long"] = std::string((std::size_t{16} << 20) - message().dump().size(), 'x');
  write_file(folder / "message", message().dump() + "\n");
  const auto heard = start(shell("begin; cat message >&3; hear"));
  BOOST_TEST((wait_for_exit(heard) == Exit{}));
  BOOST_TEST((heard.all<Report>().at(0) == Report{metrics, SaveOffer::no, std::nullopt}));
}

BOOST_AUTO_TEST_CASE(a_trial_that_closes_its_socket_is_left_to_run) {
  const auto spec = shell(R"(
    say '{"type": "log", "metrics": {}}'; exec 3>&-; note closed $$
    until [ -e go ]; do sleep 0.01; done; exit 7)");
  const auto heard = start_unanswered(spec);
  const pid_t pid = noted("closed");
  BOOST_TEST_REQUIRE(eventually([&] { return heard.story() == "log"; }));
  launcher->reply(spec.key, {});
  run(shell("true"));
  BOOST_TEST(is_alive(pid));
  write_file(folder / "go", "");
  BOOST_TEST(wait_for_exit(heard).code == 7);
}

BOOST_AUTO_TEST_CASE(a_trial_that_does_not_read_holds_up_no_other) {
  auto deaf = shell("note deaf $$; until [ -e go ]; do sleep 0.01; done; head -n 1 <&3 > start.json");
  deaf.params = {{"bulk", std::string(4'000'000, 'x')}};
  const auto heard = start(deaf);
  BOOST_TEST(is_alive(noted("deaf")));
  BOOST_TEST((run(shell("begin")) == Exit{}));
  write_file(folder / "go", "");
  wait_for_exit(heard);
  BOOST_TEST((Json::parse(read_file(folder / "start.json"))["params"] == deaf.params));
}

BOOST_AUTO_TEST_CASE(after_stop_the_launcher_does_not_end_the_trial) {
  const auto spec = shell(R"(begin; ask '{"type": "report", "metrics": {}}'; note told $$; exec sleep 600)");
  const auto heard = start_unanswered(spec);
  BOOST_TEST_REQUIRE(eventually([&] { return heard.story() == "ready report"; }));
  launcher->reply(spec.key, {Instruction::stop, ""});
  BOOST_TEST_REQUIRE(::kill(noted("told"), SIGUSR1) == 0);
  const auto exit = wait_for_exit(heard);
  BOOST_TEST(exit.code == SIGUSR1);
  BOOST_TEST(!exit.terminated);
}

BOOST_AUTO_TEST_CASE(exit_says_how_it_ended) {
  const auto failed = [](const std::string& fields) {
    return R"(say '{"type": "failed", )" + fields + "}';";
  };
  const std::vector<std::pair<std::string, Exit>> cases{
      {"echo fine", {}},
      {"exit 3", {.code = 3, .detail = "exited with status 3"}},
      {"echo out; echo; echo err >&2; exit 1", {.code = 1, .detail = "exited with status 1\nout\nerr"}},
      {R"(printf '10%%\r20%%\r\n\033[31mred\033[0m \377'; exit 1)",
       {.code = 1, .detail = "exited with status 1\n20%\nred \uFFFD"}},
      {"kill -SEGV $$",
       {.kind = ExitKind::signalled, .code = SIGSEGV, .detail = "killed by SIGSEGV (Segmentation fault)"}},
      {failed(R"("error": "Oops", "message": "bad", "errno": 2)") + "exit 1",
       {.code = 1, .detail = "exited with status 1\nOops: bad"}},
      {failed(R"("traceback": "no room", "errno": 28)") + "exit 1",
       {.code = 1, .disk_full = true, .detail = "no room"}},
      {failed(R"("traceback": "quota", "errno": 122)") + "exit 1",
       {.code = 1, .disk_full = true, .detail = "quota"}},
      {"echo 'cp: x: Disk quota exceeded'; exit 1",
       {.code = 1, .disk_full = true, .detail = "exited with status 1\ncp: x: Disk quota exceeded"}},
      {"echo 'OSError: 400 requested and 367 written'; exit 1",
       {.code = 1,
        .disk_full = true,
        .detail = "exited with status 1\nOSError: 400 requested and 367 written"}},
      {"echo 'PytorchStreamWriter failed writing file 0'; exit 1",
       {.code = 1,
        .disk_full = true,
        .detail = "exited with status 1\nPytorchStreamWriter failed writing file 0"}},
      {"echo 'No space left on device'; echo 'KeyError: 1'; exit 1",
       {.code = 1, .detail = "exited with status 1\nNo space left on device\nKeyError: 1"}},
      {"echo '</torch_1>: No space left on device'; exit 1",
       {.code = 1, .detail = "exited with status 1\n</torch_1>: No space left on device"}},
      {R"(printf '{"type": "rep' >&3; exit 2)", {.code = 2, .detail = "exited with status 2"}},
  };
  for (const auto& [script, expected] : cases) {
    const auto exit = run(shell(script));
    BOOST_TEST((exit == expected), script << " gave " << exit.detail);
  }
}

BOOST_AUTO_TEST_CASE(detail_keeps_only_the_end_of_long_texts) {
  const auto printed = run(shell("seq 100000; exit 1")).detail;
  BOOST_TEST(printed.starts_with("exited with status 1\n99981\n"));
  BOOST_TEST(printed.ends_with("\n100000"));

  write_file(folder / "message",
             Json{{"type", "failed"}, {"traceback", std::string(1'000'000, 'x') + "end"}}.dump() + "\n");
  const auto traceback = run(shell("cat message >&3; exit 1")).detail;
  BOOST_TEST(traceback.ends_with("xend"));
  BOOST_TEST(traceback.size() < 70'000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

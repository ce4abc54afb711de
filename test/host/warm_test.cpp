// What takes a hand on the launcher to bring about. The rest is tested end to end.

#include <boost/test/unit_test.hpp>

#include "host/process_launcher.hpp"
#include "host/warm/command_files.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

constexpr const char* gated_program = R"py(
import os, time
import perdure
with open("starts", "a") as starts:
    starts.write("x")
while not os.path.exists("go"):
    time.sleep(0.005)
def train(trial):
    open(f"running-{trial.id}", "w").close()
    trial.report({"loss": 1})
perdure.main(train)
)py";

struct WarmBench : Bench {
  /// Runs `script` if it is invited to be a warm parent, and otherwise exits with 9.
  ProcessSpec if_invited(const std::string& script) {
    auto spec = shell(R"(hear; case $reply in *'"warm":'*) ;; *) exit 9;; esac;)" + script);
    spec.warm_start = true;
    return spec;
  }

  /// The first stays in its imports until the gate is opened.
  ProcessSpec with_python_sdk() {
    if (next_trial == 0) write_file(folder / "train.py", gated_program);
    auto spec = shell("");
    spec.command = {"python3", "-S", "-B", "train.py"};
    spec.env = {{"PYTHONPATH", PERDURE_PYTHON_SDK}};
    spec.warm_start = true;
    return spec;
  }

  void open_gate_once_held_back(const Recorder& heard) const {
    BOOST_TEST_REQUIRE(eventually([&] { return heard.story() == "transfer"; }));
    write_file(folder / "go", "");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(warm, WarmBench)

BOOST_AUTO_TEST_CASE(a_large_environment_does_not_end_the_warm_parent) {
  launcher.reset();  // No thread may be reading the environment.
  const ScopedVariable bulk("BULK", std::string(20'000, 'x').c_str());
  use_keeper(find_keeper());
  std::vector<Recorder> heard(6);
  for (auto& each : heard) each = start(with_python_sdk());
  open_gate_once_held_back(heard.back());
  for (const auto& each : heard) BOOST_TEST((wait_for_exit(each) == Exit{}));
  BOOST_TEST(read_file(folder / "starts") == "x");
  launcher.reset();
}

BOOST_AUTO_TEST_CASE(a_fork_that_was_ready_while_the_runtime_was_frozen_goes_on) {
  launcher = make_process_launcher(
      {.keeper = find_keeper(), .run_tag = run_tag, .patience_with_forks = Duration(1)});
  const auto first = start(with_python_sdk());
  // The second is let go just after the first has been forked, and holds up the launcher's thread.
  const Recorder second;
  launcher->start(with_python_sdk(), second.listener([&](const ProcessEvent& event) {
    const auto* transfer = std::get_if<Transfer>(&event.body);
    if (transfer != nullptr && !transfer->under_way)
      eventually([&] { return std::filesystem::exists(folder / "running-0"); });
  }));
  open_gate_once_held_back(second);
  BOOST_TEST((wait_for_exit(first) == Exit{}));
  BOOST_TEST(first.story() == "ready report exit");
}

BOOST_AUTO_TEST_CASE(an_offer_from_an_attempt_that_is_being_ended_is_not_the_programs_last) {
  const std::string script = R"(
    [ "$PERDURE_TRIAL_ID" = 0 ] || exit 0
    trap 'told=yes' TERM; note program $$
    until [ "$told" ]; do sleep 0.01; done
    ask '{"type": "warm", "pid": '$$'}'
    say '{"type": "ready", "protocol": 1}'
    ask '{"type": "report", "metrics": {}}')";
  const auto spec = if_invited(script);
  const auto heard = start(spec);
  BOOST_TEST(is_alive(noted("program")));
  launcher->terminate(spec.key, std::chrono::hours(1));
  wait_for_exit(heard);
  BOOST_TEST(heard.story() == "ready report exit");
  BOOST_TEST(run(if_invited(script)).code == 0);
}

BOOST_AUTO_TEST_CASE(edits_to_code_that_is_named_through_a_link_never_end_the_invitations) {
  std::filesystem::create_symlink("code", folder / "link");
  for (std::size_t edits = 0; edits < 6; ++edits) {
    write_file(folder / "code", std::string(edits, 'x'));
    auto spec = if_invited(R"(ask '{"type": "warm", "pid": 1, "unsafe": "no", "files": ["'"$PWD"'/code"]}')");
    spec.command.emplace_back("link");
    BOOST_TEST(run(spec).code == 0, "after " << edits << " edits");
  }
}

BOOST_AUTO_TEST_CASE(a_file_may_be_named_in_an_option) {
  std::vector<std::string> files;
  for (const char* name : {"train", "a.yaml", "lr=1", "b=c"}) {
    write_file(folder / name, "");
    files.push_back(folder / name);
  }
  const ProcessSpec spec{.command = {"./train", "--config=a.yaml", "lr=1", "--from=b=c", "--seed=7", "--to="},
                         .directory = folder};
  BOOST_TEST(host::files_named_by(spec) == files);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

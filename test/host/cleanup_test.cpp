#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <boost/test/unit_test.hpp>
#include <csignal>
#include <thread>

#include "host/process_launcher.hpp"
#include "host/survivors.hpp"
#include "host/sweep.hpp"
#include "test/host/doomed_runtime.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

void check_all_dead(const std::vector<pid_t>& pids) {
  for (const pid_t pid : pids) BOOST_TEST(!is_alive(pid), "process " << pid << " is alive");
}

/// Kills a runtime and its keeper at one stroke, as the out-of-memory killer or a job manager may.
void leave_survivors(Bench& bench, const std::string& script) {
  const DoomedRuntime runtime(bench, script + family + "note ready $$; exec sleep 600");
  const pid_t program = bench.noted("ready");
  runtime.freeze();
  ::kill(bench.noted("keeper"), SIGKILL);
  BOOST_TEST(eventually([&] { return !is_alive(program); }));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cleanup, Bench)

BOOST_AUTO_TEST_CASE(descendants_are_dead_and_the_keeper_reaped_before_exit) {
  BOOST_TEST((run(shell(std::string(family) + hopper)) == Exit{}));
  check_all_dead(noted_family());
  BOOST_TEST(!hopper_is_alive(folder));
  BOOST_TEST(::waitpid(noted("keeper"), nullptr, WNOHANG) == -1);
}

BOOST_AUTO_TEST_CASE(orphans_are_reaped_while_the_trial_runs) {
  start(shell("(true & note orphan $!); exec sleep 600"));
  BOOST_TEST(eventually([pid = noted("orphan")] { return ::kill(pid, 0) != 0; }));
}

BOOST_AUTO_TEST_CASE(sigterm_reaches_the_whole_group_even_if_stopped) {
  const auto spec = shell(R"(
    sh -c 'trap "exit 9" TERM; echo $$ > child.pid; kill -STOP $$' &
    trap '' TERM; note program $$; wait $!)");
  const auto heard = start(spec);
  const auto status = "/proc/" + std::to_string(noted("child")) + "/status";
  BOOST_TEST(is_alive(noted("program")));
  BOOST_TEST(eventually([&] { return read_file(status).find("(stopped)") != std::string::npos; }));
  launcher->terminate(spec.key, std::chrono::hours(1));
  BOOST_TEST(wait_for_exit(heard).code == 9);
}

BOOST_AUTO_TEST_CASE(an_attempt_may_be_terminated_as_it_starts) {
  const auto spec = shell("exec sleep 600");
  const auto heard = start(spec);
  launcher->terminate(spec.key, {});
  BOOST_TEST(wait_for_exit(heard).terminated);
}

BOOST_AUTO_TEST_CASE(destroying_the_launcher_ends_everything) {
  start(shell(std::string(family) + "wait"));
  const auto pids = noted_family();
  launcher.reset();
  check_all_dead(pids);
}

BOOST_AUTO_TEST_CASE(destroying_the_launcher_does_not_rely_on_the_keeper) {
  start(shell(std::string(family) + "wait"));
  const auto pids = noted_family();
  ::kill(noted("keeper"), SIGSTOP);
  launcher.reset();
  check_all_dead(pids);
}

BOOST_AUTO_TEST_CASE(the_keeper_cleans_up_after_a_killed_runtime) {
  std::vector<pid_t> pids;
  {
    const DoomedRuntime runtime(*this, std::string(family) + "wait");
    pids = noted_family();
  }
  for (const pid_t pid : pids) BOOST_TEST(eventually([&] { return !is_alive(pid); }));
}

BOOST_AUTO_TEST_CASE(a_lost_keeper_costs_only_its_own_attempt) {
  start(shell("note bystander $$; exec sleep 600"));
  const auto heard = start(shell(std::string(hopper) + family + "wait"));
  const auto pids = noted_family();
  const pid_t bystander = noted("bystander");
  ::kill(noted("keeper"), SIGKILL);
  const auto exit = wait_for_exit(heard);
  BOOST_TEST(name_of(exit.kind) == "keeper_lost");
  BOOST_TEST(exit.detail.find("SIGKILL") != std::string::npos, exit.detail);
  check_all_dead(pids);
  BOOST_TEST(!hopper_is_alive(folder));
  BOOST_TEST(is_alive(bystander));
}

BOOST_AUTO_TEST_CASE(survivors_are_killed_by_their_own_run_alone) {
  leave_survivors(*this, "");
  BOOST_TEST(kill_survivors(run_tag + 1) == 0U);
  BOOST_TEST(is_alive(noted("child")));
  BOOST_TEST(is_alive(noted("daemon")));
  BOOST_TEST(kill_survivors(run_tag) == 2U);
  check_all_dead(noted_family());
  BOOST_TEST(kill_survivors(run_tag) == 0U);
}

BOOST_AUTO_TEST_CASE(survivors_cannot_escape_by_forking) {
  leave_survivors(*this, hopper);
  BOOST_TEST(hopper_is_alive(folder));
  kill_survivors(run_tag);
  BOOST_TEST(!hopper_is_alive(folder));
}

BOOST_AUTO_TEST_CASE(a_sweep_goes_on_for_as_long_as_it_finds_new_dead_of_its_own) {
  launcher.reset();  // Only a process with one thread forks safely.
  host::Sweep sweep(host::tags_of_run(run_tag));
  // What a chain of forks looks like when it is always a step ahead.
  for (int generation = 0; generation < 60; ++generation) {
    const pid_t pid = ::fork();
    if (pid == 0) {
      host::tag_process(::getpid(), host::tag_of_attempt(run_tag, 0));
      ::_exit(0);
    }
    siginfo_t ending{};
    BOOST_TEST_REQUIRE(::waitid(P_PID, static_cast<id_t>(pid), &ending, WEXITED | WNOWAIT) == 0);
    BOOST_TEST(!sweep.step(), "it gave up at generation " << generation);
    ::waitpid(pid, nullptr, 0);
  }
  BOOST_TEST(eventually([&] { return sweep.step(); }));
  BOOST_TEST(sweep.killed() == 0U);
}

BOOST_AUTO_TEST_CASE(survivors_not_seen_dead_in_time_are_named) {
  leave_survivors(*this, "");
  const auto names_daemon = [pid = std::to_string(noted("daemon"))](const std::runtime_error& error) {
    return std::string(error.what()).find(pid) != std::string::npos;
  };
  BOOST_CHECK_EXCEPTION(kill_survivors(run_tag, {}), std::runtime_error, names_daemon);
}

BOOST_AUTO_TEST_CASE(a_host_may_ignore_sigchld) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  const auto ordinary = run(shell("exit 6"));
  const auto lost = run(shell("kill -KILL $PPID; exec sleep 600"));
  std::signal(SIGCHLD, before);
  BOOST_TEST(ordinary.code == 6);
  BOOST_TEST(name_of(lost.kind) == "keeper_lost");
}

BOOST_AUTO_TEST_CASE(an_old_kernel_will_do) {
  bool imitated = false;
  std::thread([&] {
    imitated = fail_system_calls({SYS_pidfd_open, SYS_close_range}, ENOSYS);
    use_keeper(find_keeper());
  }).join();
  BOOST_TEST_REQUIRE(imitated);
  const int stray = ::fcntl(STDERR_FILENO, F_DUPFD, 20);
  const auto spec = shell(std::string("ls /proc/$$/fd;") + family + "kill -KILL $PPID; wait");
  BOOST_TEST(name_of(run(spec).kind) == "keeper_lost");
  ::close(stray);
  BOOST_TEST(read_file(spec.log_file) == "0\n1\n2\n3\n");
  check_all_dead(noted_family());
}

BOOST_AUTO_TEST_CASE(a_hard_limit_too_low_for_the_tag_still_lets_the_keeper_work) {
  write_script(folder / "limited",
               "#!/bin/sh\nexec prlimit --locks=100:100 '" + find_keeper().string() + "' \"$@\"\n");
  use_keeper(folder / "limited");
  const auto spec = shell(std::string(family) + "prlimit --locks --output SOFT --noheadings --raw");
  BOOST_TEST((run(spec) == Exit{}));
  BOOST_TEST(read_file(spec.log_file) == "100\n");
  check_all_dead(noted_family());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include <sched.h>
#include <sys/wait.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <future>
#include <map>
#include <thread>

#include "host/cpus.hpp"
#include "host/local_machine.hpp"
#include "host/procfs.hpp"
#include "host/run_lock.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

std::string this_host() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size());
  return name.data();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(run_lock, Scratch)

BOOST_AUTO_TEST_CASE(it_has_one_holder_at_a_time) {
  const auto file = folder / "lock";
  BOOST_TEST(!RunLock::is_held(file));
  BOOST_TEST(RunLock::holder(file) == "another process");
  BOOST_TEST(!std::filesystem::exists(file));

  auto lock = RunLock::try_acquire(file);
  BOOST_TEST_REQUIRE(lock.has_value());
  BOOST_TEST(!RunLock::try_acquire(file).has_value());
  BOOST_TEST(RunLock::holder(file) == "process " + std::to_string(::getpid()) + " on " + this_host());
  BOOST_TEST(RunLock::is_held(file));

  lock.reset();
  BOOST_TEST(!RunLock::is_held(file));
  BOOST_TEST(RunLock::try_acquire(file).has_value());
}

BOOST_AUTO_TEST_CASE(a_killed_holder_needs_no_unlocking) {
  const auto file = folder / "lock";
  const pid_t holder = ::fork();
  if (holder == 0) {
    const auto lock = RunLock::try_acquire(file);
    while (true) ::pause();
  }
  BOOST_TEST(eventually([&] { return RunLock::is_held(file); }));
  ::kill(holder, SIGKILL);
  ::waitpid(holder, nullptr, 0);
  BOOST_TEST(RunLock::try_acquire(file).has_value());
}

BOOST_AUTO_TEST_CASE(the_tag_follows_a_move_and_not_a_copy) {
  const auto tag_of = [&](const char* name) { return RunLock::try_acquire(folder / name).value().run_tag(); };
  const auto original = tag_of("lock");
  std::filesystem::copy_file(folder / "lock", folder / "copy");
  std::filesystem::rename(folder / "lock", folder / "moved");
  BOOST_TEST(tag_of("moved") == original);
  BOOST_TEST(tag_of("copy") != original);
}

BOOST_AUTO_TEST_CASE(a_missing_folder_is_an_error) {
  BOOST_CHECK_THROW(RunLock::try_acquire(folder / "missing/lock"), std::system_error);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(machine)

BOOST_AUTO_TEST_CASE(the_tightest_cgroup_quota_counts) {
  struct Case {
    std::string name;
    std::string cgroup;
    std::string mounts;
    std::map<std::string, std::string> files;
    std::uint32_t milli_cpus;  // 0 for no quota.
  };
  const std::string two = "30 1 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw\n";
  const std::string one =
      "31 1 0:27 / /set rw - cgroup cgroup rw,cpuset\n32 1 0:28 / /cg\\0401 rw - cgroup cgroup "
      "rw,cpu,cpuacct\n";
  const std::string docker = "32 1 0:28 /docker/a /cg ro - cgroup cgroup rw,cpu\n";
  const std::map<std::string, std::string> half{{"cg/cpu.cfs_quota_us", "500"},
                                                {"cg/cpu.cfs_period_us", "1000"}};
  const std::vector<Case> cases{
      {"no cgroups", "", "", {}, 0},
      {"no limit", "0::/a\n", two, {{"cg/a/cpu.max", "max 100000\n"}}, 0},
      {"own", "0::/a/b:c\n", two, {{"cg/a/cpu.max", "4 1"}, {"cg/a/b:c/cpu.max", "150000 100000\n"}}, 1500},
      {"ancestor",
       "0::/a/b\n",
       two,
       {{"cg/a/cpu.max", "2 1"}, {"cg/a/b/cpu.max", "8 1"}, {"cg/c/cpu.max", "1 1"}},
       2000},
      {"namespace", "0::/\n", two, {{"cg/cpu.max", "25000 100000\n"}}, 250},
      {"outside the namespace", "0::/../a\n", two, {{"cg/cpu.max", "1 1"}}, 0},
      {"garbage", "0::/\n", "junk\n- - -\n" + two, {{"cg/cpu.max", "5 0"}}, 0},
      {"version 1 beside 2",
       "3:cpuset:/x\n2:cpu,cpuacct:/job\n0::/\n",
       two + one,
       {{"cg 1/cpu.cfs_quota_us", "-1\n"},
        {"cg 1/cpu.cfs_period_us", "100000\n"},
        {"cg 1/job/cpu.cfs_quota_us", "300000\n"},
        {"cg 1/job/cpu.cfs_period_us", "100000\n"}},
       3000},
      {"container", "2:cpu:/docker/a\n", docker, half, 500},
      {"another container's mount", "2:cpu:/docker/b\n", docker, half, 0},
  };
  for (const auto& each : cases) {
    const Scratch root;
    write_file(root.folder / "proc/self/cgroup", each.cgroup);
    write_file(root.folder / "proc/self/mountinfo", each.mounts);
    for (const auto& [path, content] : each.files) write_file(root.folder / path, content);
    BOOST_TEST_INFO(each.name);
    BOOST_TEST(cgroup_milli_cpus(root.folder).value_or(0) == each.milli_cpus);
  }
}

BOOST_AUTO_TEST_CASE(a_thread_is_not_taken_for_a_process) {
  const auto passes = [](pid_t pid) {
    return host::is_a_process(pid, host::read_kernel_file("/proc/" + std::to_string(pid) + "/status"));
  };
  BOOST_TEST(passes(::getpid()));
  BOOST_TEST(!std::async(std::launch::async, [&] { return passes(::gettid()); }).get());
}

BOOST_AUTO_TEST_CASE(cpus_follow_the_affinity_mask) {
  std::uint32_t pinned = 0;
  std::thread([&] {
    cpu_set_t mask{};
    CPU_SET(static_cast<std::size_t>(::sched_getcpu()), &mask);
    if (::sched_setaffinity(0, sizeof mask, &mask) == 0) pinned = available_milli_cpus();
  }).join();
  BOOST_TEST(pinned == std::min(1000U, cgroup_milli_cpus("/").value_or(1000)));
}

BOOST_AUTO_TEST_CASE(the_node_is_named_after_the_host) {
  BOOST_TEST(
      (open_local_machine({1500, 4096}, {}).devices->inventory() == NodeInfo{this_host(), 1500, 4096}));
}

BOOST_AUTO_TEST_CASE(the_clock_starts_at_the_wall_time_and_advances) {
  const auto before = std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  const auto clock = make_system_clock();
  const auto first = clock->now();
  BOOST_TEST((before <= first && first < before + std::chrono::hours(1)));
  BOOST_TEST(eventually([&] { return clock->now() > first; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

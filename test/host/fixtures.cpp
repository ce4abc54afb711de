#include "test/host/fixtures.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <random>
#include <thread>

#include "host/process_launcher.hpp"
#include "host/procfs.hpp"
#include "host/unique_fd.hpp"
#include "messages/layout.hpp"

namespace perdure::test {
namespace {

constexpr const char* shell_prelude = R"sh(
  say() { printf '%s\n' "$1" >&"$PERDURE_FD"; }
  hear() { read -r reply <&"$PERDURE_FD"; }
  ask() { say "$1"; hear; }
  begin() { hear; say '{"type": "ready", "protocol": 1}'; }
  note() { echo "$2" > "$1.pid"; }
)sh";

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(90);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

void write_script(const std::filesystem::path& file, const std::string& content) {
  write_file(file, content);
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
}

bool is_alive(pid_t pid) {
  const auto status = host::read_kernel_file("/proc/" + std::to_string(pid) + "/status");
  return !status.empty() && status.find("(zombie)") == std::string::npos &&
         status.find("(dead)") == std::string::npos;
}

bool fail_system_calls(const std::vector<unsigned>& numbers, int error) {
  std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const auto number : numbers) {
    rules.insert(rules.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<unsigned>(error))});
  }
  rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(rules.size()), rules.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

bool hopper_is_alive(const std::filesystem::path& folder) {
  const UniqueFd file(::open((folder / "hopper").c_str(), O_RDONLY | O_CLOEXEC));
  BOOST_TEST_REQUIRE(file.get() >= 0);
  return ::flock(file.get(), LOCK_EX | LOCK_NB) != 0;
}

Scratch::Scratch() {
  auto name = (std::filesystem::temp_directory_path() / "perdure host-XXXXXX").string();
  BOOST_TEST_REQUIRE(::mkdtemp(name.data()) != nullptr);
  folder = std::filesystem::canonical(name);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  ::setenv(name, value, 1);
}

ScopedVariable::~ScopedVariable() {
  if (before_) {
    ::setenv(name_, before_->c_str(), 1);
  } else {
    ::unsetenv(name_);
  }
}

Bench::Bench() : run_tag(std::random_device{}()) {
  use_keeper(find_keeper());
}

void Bench::use_keeper(const std::filesystem::path& keeper) {
  launcher = make_process_launcher({keeper, run_tag});
}

ProcessSpec Bench::shell(const std::string& script) {
  const RunLayout layout(folder / "run");
  const AttemptKey key{.trial = next_trial++, .attempt = 1};
  return {
      .key = key,
      .command = {"/bin/sh", "-c", shell_prelude + script},
      .directory = folder,
      .log_file = layout.log(key),
      .trial_dir = layout.trial_dir(key.trial, 0),
  };
}

Recorder Bench::start(const ProcessSpec& spec) const {
  Recorder heard;
  launcher->start(spec, heard.listener([target = launcher.get()](const ProcessEvent& event) {
    if (!std::holds_alternative<Ready>(event.body)) target->reply(event.key, {});
  }));
  return heard;
}

Recorder Bench::start_unanswered(const ProcessSpec& spec) const {
  Recorder heard;
  launcher->start(spec, heard.listener());
  return heard;
}

Exit Bench::wait_for_exit(const Recorder& heard) {
  BOOST_TEST_REQUIRE(eventually([&] { return heard.has_ended(); }));
  return heard.all<Exit>().front();
}

pid_t Bench::noted(const std::string& name) const {
  const auto file = folder / (name + ".pid");
  BOOST_TEST_REQUIRE(eventually([&] { return read_file(file).ends_with('\n'); }));
  return std::stoi(read_file(file));
}

std::vector<pid_t> Bench::noted_family() const {
  return {noted("keeper"), noted("program"), noted("child"), noted("daemon")};
}

}  // namespace perdure::test

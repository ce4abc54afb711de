#include "cluster/slurm/slurm_tools.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "host/text.hpp"
#include "host/unique_fd.hpp"
#include "host/word_pointers.hpp"

namespace perdure::cluster {
namespace {

constexpr int status_of_signal = 128;

std::string captured_in(const UniqueFd& file) {
  std::string text;
  std::array<char, 4096> piece{};
  while (true) {
    const auto length = ::pread(file.get(), piece.data(), piece.size(), std::ssize(text));
    if (length <= 0) return text;
    text.append(piece.data(), static_cast<std::size_t>(length));
  }
}

/// Without the user's defaults for these commands, which would filter or reword their answers.
std::vector<std::string> environment_for_questions() {
  auto environment = inherited_environment();
  std::erase_if(environment, [](const std::string& entry) {
    return std::ranges::any_of(std::array{"SQUEUE_", "SCANCEL_", "SCONTROL_", "SLURM_TIME_FORMAT="},
                               [&](const char* start) { return entry.starts_with(start); });
  });
  environment.emplace_back("SLURM_TIME_FORMAT=%s");
  return environment;
}

}  // namespace

std::vector<std::string> inherited_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::string slurm_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

SlurmProcess::SlurmProcess(std::vector<std::string> command, std::vector<std::string> environment,
                           const std::string& input_file, int output, int errors) {
  const auto arguments = host::pointers_to(command);
  const auto variables = host::pointers_to(environment);
  posix_spawn_file_actions_t files{};
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input_file.c_str(), O_RDONLY, 0);

  // The head blocks some signals and ignores others, and a child would inherit both.
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  ::sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error =
      ::posix_spawnp(&pid_, arguments[0], &files, &attributes, arguments.data(), variables.data());
  ::posix_spawn_file_actions_destroy(&files);
  ::posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    throw SlurmError(fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
  }
}

SlurmProcess::~SlurmProcess() {
  if (exit_status()) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

std::optional<int> SlurmProcess::exit_status() {
  int status = 0;
  if (!status_ && ::waitpid(pid_, &status, WNOHANG) != 0) {
    status_ = WIFSIGNALED(status) ? status_of_signal + WTERMSIG(status) : WEXITSTATUS(status);
  }
  return status_;
}

std::optional<int> SlurmProcess::wait_until(std::chrono::steady_clock::time_point deadline) {
  while (!exit_status() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return status_;
}

void SlurmProcess::signal(int number) {
  if (!exit_status()) ::kill(pid_, number);
}

std::string ask_slurm(const std::vector<std::string>& command, std::chrono::seconds patience) {
  const UniqueFd output(::memfd_create("output", MFD_CLOEXEC));
  const UniqueFd errors(::memfd_create("errors", MFD_CLOEXEC));
  if (!output || !errors) throw SlurmError(fmt::format("cannot start {}: too many open files", command[0]));
  SlurmProcess process(command, environment_for_questions(), "/dev/null", output.get(), errors.get());
  const auto status = process.wait_until(std::chrono::steady_clock::now() + patience);
  if (status == 0) return captured_in(output);

  const auto said = captured_in(errors);
  auto why = host::excerpt(said.substr(0, said.find('\n')));
  if (why.empty()) why = status ? fmt::format("exit status {}", *status) : "no answer";
  throw SlurmError(
      fmt::format("`{}` failed: {}", host::excerpt(fmt::to_string(fmt::join(command, " "))), why));
}

}  // namespace perdure::cluster

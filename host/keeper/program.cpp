#include "host/keeper/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "host/errors.hpp"
#include "host/keeper/files.hpp"
#include "host/text.hpp"
#include "host/word_pointers.hpp"

namespace perdure::host {
namespace {

/// In packet mode each write takes a page, and the pipe is given just one. Some sandboxes refuse either
/// call, and the program then merely runs further ahead.
void hold_one_write(const Pipe& pipe) {
  ::fcntl(pipe.write_end.get(), F_SETFL, O_DIRECT);
  ::fcntl(pipe.write_end.get(), F_SETPIPE_SZ, 1);
}

void refuse_nul(const std::string& text) {
  if (text.find('\0') == std::string::npos) return;
  throw std::runtime_error(
      fmt::format("cannot pass '{}' to a program: it holds a NUL character", excerpt(text)));
}

void set_variable(const std::string& name, const std::string& value) {
  refuse_nul(name);
  refuse_nul(value);
  const int error = ::setenv(name.c_str(), value.c_str(), 1) == 0 ? 0 : errno;
  if (error != 0) throw_system_error(error, fmt::format("cannot set the variable '{}'", excerpt(name)));
}

void enter_directory(const std::string& directory) {
  const int error = ::chdir(directory.c_str()) == 0 ? 0 : errno;
  if (error != 0) throw_system_error(error, "cannot enter the directory " + directory);
  set_variable("PWD", directory);
}

/// Asks the kernel directly, as the C library will not reset the two signals that its posix_spawn ignores.
void reset_signals() {
  const std::array<std::uint64_t, 4> default_action{};
  for (int signal = 1; signal < NSIG; ++signal) {
    ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, NSIG / 8);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// Runs in the forked child, whose standard input is the keeper's: /dev/null.
[[noreturn]] void become_program(char* const* arguments, pid_t keeper, int output, int errors) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != keeper) ::_exit(EXIT_FAILURE);
  ::dup2(output, STDOUT_FILENO);
  ::dup2(output, STDERR_FILENO);
  reset_signals();
  ::execvp(arguments[0], arguments);
  const int error = errno;
  [[maybe_unused]] const auto written = ::write(errors, &error, sizeof error);
  ::_exit(EXIT_FAILURE);
}

/// The system's own words mislead for the two commonest mistakes.
[[noreturn]] void throw_exec_error(int error, const std::string& name, const std::string& directory) {
  const auto what = fmt::format("cannot run '{}'", excerpt(name));
  const auto explain = [&](const std::string& cause) { return std::runtime_error(what + ": " + cause); };
  if (error == EACCES) throw explain("it is not executable; use `chmod +x`, or name its interpreter first");
  if (error != ENOENT) throw_system_error(error, what);

  const bool exists = ::access(name.c_str(), F_OK) == 0;
  if (name.find('/') == std::string::npos) {
    throw explain(exists ? fmt::format("it is not on PATH; write ./{} for the file in {}", name, directory)
                         : "it is not on PATH");
  }
  if (exists) throw explain("its interpreter is missing; check its #! line, also for Windows line ends");
  throw explain(name.starts_with('/') ? "there is no such file" : "there is no such file in " + directory);
}

}  // namespace

void prepare_for_program(const Order& order) {
  if (order.command.empty()) throw std::runtime_error("the command is empty");
  for (const auto& word : order.command) refuse_nul(word);
  create_folder(order.trial_dir);
  if (!order.params_file.empty()) create_file(order.params_file, order.params);
  enter_directory(order.directory);

  const bool reports_by_printing = !order.patterns.empty();
  if (reports_by_printing) set_variable("PYTHONUNBUFFERED", "1");
  // The runtime may itself be some run's trial.
  ::unsetenv("PERDURE_GPU_MEMORY");
  ::unsetenv("PERDURE_GPUS");
  for (const auto& [name, value] : order.env) set_variable(name, value);
  if (reports_by_printing) {
    ::unsetenv("PERDURE_FD");
    ::fcntl(trial_fd, F_SETFD, FD_CLOEXEC);
  } else {
    set_variable("PERDURE_FD", std::to_string(trial_fd));
  }
}

void exec_program(const Order& order) {
  auto words = order.command;
  reset_signals();
  ::execvp(words.front().c_str(), pointers_to(words).data());
  throw_exec_error(errno, order.command.front(), order.directory);
}

Program start_program(const Order& order, int cgroup_entrance) {
  auto words = order.command;
  const auto arguments = pointers_to(words);

  auto output = make_pipe();
  if (order.lockstep) hold_one_write(output);
  auto errors = make_pipe();
  const pid_t keeper = ::getpid();
  const pid_t pid = ::fork();
  int error = errno;
  if (pid < 0) throw_system_error(error, "cannot start a process");
  if (pid == 0) {
    // If this fails, the keeper's measurements still hold it to its limit.
    if (cgroup_entrance >= 0) write_all(cgroup_entrance, "0");
    become_program(arguments.data(), keeper, output.write_end.get(), errors.write_end.get());
  }

  // A successful exec closes this pipe with nothing in it.
  errors.write_end.reset();
  if (::read(errors.read_end.get(), &error, sizeof error) > 0) {
    throw_exec_error(error, order.command.front(), order.directory);
  }
  ::fcntl(output.read_end.get(), F_SETFL, O_NONBLOCK);
  return {pid, std::move(output.read_end)};
}

}  // namespace perdure::host

#include "host/sweep.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>

#include "host/procfs.hpp"
#include "host/unique_fd.hpp"

namespace perdure::host {
namespace {

/// On a busy machine some stranger ends during every step, so doubt alone must not prolong a sweep for ever.
constexpr int max_doubtful_steps = 50;

/// The tag is read after the pidfd has pinned the process, so a reused pid is never hit. Without pidfds
/// (before Linux 5.3, and in some sandboxes) the gap between the check and the signal is one system call.
void kill_if_tagged(pid_t pid, TagRange tags) {
  const UniqueFd pinned(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  if (!tags.contains(read_tag(pid).value_or(0))) return;
  if (pinned &&
      (::syscall(SYS_pidfd_send_signal, pinned.get(), SIGKILL, nullptr, 0) == 0 || errno == ESRCH)) {
    return;
  }
  ::kill(pid, SIGKILL);
}

/// The id that was given out last, perhaps to a thread; 0 if the system does not say.
pid_t newest_pid() {
  const auto text = read_kernel_file("/proc/loadavg");
  const auto last_word = std::string_view(text).substr(text.rfind(' ') + 1);
  pid_t pid = 0;
  std::from_chars(last_word.data(), last_word.data() + last_word.size(), pid);
  return pid;
}

}  // namespace

bool Sweep::step() {
  alive_.clear();
  bool certain = true;
  // Highest first: a process that keeps forking and exiting has one of the newest pids, and not for long.
  for (const pid_t pid : numbered_entries("/proc")) {
    if (pid != ::getpid() && !account_for(pid)) certain = false;
  }
  // A process that keeps forking and exiting can outrun every listing, or pass behind one as pids wrap
  // around.
  const bool is_ours_too = tags_.contains(read_tag(::getpid()).value_or(0));
  if (const pid_t newest = alive_.empty() && !is_ours_too ? newest_pid() : 0; newest > 1) {
    for (const pid_t pid : {newest, newest - 1}) account_for(pid);
  }
  if (!alive_.empty()) {
    doubtful_steps_ = 0;
    return false;
  }
  return certain || ++doubtful_steps_ >= max_doubtful_steps;
}

bool Sweep::account_for(pid_t pid) {
  const auto tag = read_tag(pid);
  if (!tag) return false;
  if (!tags_.contains(*tag)) return true;

  const bool seen_before = !seen_.insert(pid).second;
  const auto status = process_status(pid);
  kill_if_tagged(pid, tags_);
  const bool is_running = status && !status->dead;
  if (is_running) killed_.insert(pid);
  // One of ours that has ended unobserved may have forked first, so the hunt goes on however long it takes.
  if (is_running || !seen_before) alive_.push_back(pid);
  return true;
}

}  // namespace perdure::host

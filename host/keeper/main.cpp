// perdure-keeper TAG: runs one attempt for the launcher that started it, and leaves no process behind.
// perdure-keeper TAG FORKER: the same for one attempt after another, each forked by that child process.

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "host/errors.hpp"
#include "host/keeper/descendants.hpp"
#include "host/keeper/files.hpp"
#include "host/keeper/keeper.hpp"
#include "host/process_tag.hpp"
#include "host/text.hpp"

namespace perdure::host {
namespace {

void become_keeper() {
  // Signals stay blocked for good: only the launcher, or its death, ends an attempt.
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  // If the runtime ignores SIGCHLD, this process would inherit that and lose the program's exit status.
  ::signal(SIGCHLD, SIG_DFL);
  const int error = ::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? 0 : errno;
  if (error != 0) throw_system_error(error, "cannot adopt the trial's orphans");
  close_descriptors_from(control_fd + 1);
}

void wait_for(const Channel& channel, short events) {
  pollfd socket{channel.fd(), events, 0};
  ::poll(&socket, 1, -1);
}

/// What comes before the order was meant for the last attempt.
Order receive_order(Channel& control, std::vector<UniqueFd>& descriptors) {
  while (control.open()) {
    wait_for(control, POLLIN);
    control.receive(&descriptors);
    while (const auto line = control.next_line()) {
      if (is_control_line<Order>(*line)) return from_control_line<Order>(*line);
    }
  }
  throw std::runtime_error("the runtime ended before it gave an order");
}

Ending keep_attempt(Channel& control, Forker* forker) {
  std::optional<Keeper> keeper;
  try {
    if (forker == nullptr) become_keeper();
    std::vector<UniqueFd> descriptors;
    const auto order = receive_order(control, descriptors);
    if (forker != nullptr && descriptors.size() != 1) throw ForkerLost();
    keeper.emplace(order, forker != nullptr ? std::move(descriptors.front()) : UniqueFd(trial_fd), control,
                   forker);
  } catch (const std::runtime_error& error) {
    kill_descendants();
    const auto* system_error = dynamic_cast<const std::system_error*>(&error);
    Ending ending;
    ending.start_error = plain_text(error.what());
    ending.disk_full = system_error != nullptr && means_disk_full(system_error->code().value());
    return ending;
  }
  try {
    return keeper->run();
  } catch (const ForkerLost&) {
    kill_descendants();  // Before the attempt's cgroup is removed.
    throw;
  }
}

void send_ending(Channel& control, const Ending& ending) {
  control.send(to_control_line(ending));
  while (control.has_unsent()) {
    wait_for(control, POLLOUT);
    control.flush();
  }
}

/// Without its forker it ends with no `Ending`, as if it had been killed.
void keep_forked_attempts(Channel& control, pid_t forker_pid) {
  try {
    become_keeper();
    Forker forker(forker_pid, UniqueFd(trial_fd));
    for (bool again = true; again;) {
      const auto ending = keep_attempt(control, &forker);
      send_ending(control, ending);
      again = ending.reusable;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the launcher starts the attempt afresh.
  }
  kill_descendants();
}

}  // namespace
}  // namespace perdure::host

// An exception that reaches here ends the keeper, and the launcher sweeps up after it.
int main(int argc, char** argv) {
  using namespace perdure::host;
  const pid_t forker = argc == 3 ? static_cast<pid_t>(std::strtol(argv[2], nullptr, 10)) : 0;
  if ((argc != 2 && forker <= 0) || ::fcntl(control_fd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("perdure-keeper is started by perdure, to watch over a trial; run `perdure` instead\n",
               stderr);
    return 2;
  }
  const ProcessTag tag = std::strtoull(argv[1], nullptr, 10);
  tag_process(::getpid(), tag);
  Channel control{perdure::UniqueFd(control_fd)};
  if (forker > 0) {
    tag_process(forker, tag);
    keep_forked_attempts(control, forker);
  } else {
    send_ending(control, keep_attempt(control, nullptr));
  }
  // The launcher takes the closing of the socket for this process's death, so leave it to the kernel.
  std::_Exit(EXIT_SUCCESS);
}

#include "host/keeper/descendants.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "host/procfs.hpp"

namespace perdure::host {
namespace {

/// False once there is no child at all.
bool reap_dead_children() {
  pid_t reaped = 1;
  while (reaped > 0) reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL);
  return reaped == 0;
}

/// Until a child is reaped, neither its pid nor its group's can be reused. Its group holds only our
/// descendants, since groups do not span sessions, and a signal to a group cannot be outrun by forking.
bool kill_child_and_its_group(pid_t child) {
  const bool permitted = ::kill(child, SIGKILL) == 0;
  const pid_t group = ::getpgid(child);
  if (group > 1 && group != ::getpgrp()) ::kill(-group, SIGKILL);
  return permitted;
}

/// Briefly, since an orphan joins our children without any signal.
void wait_for_a_death() {
  sigset_t child_signal;
  ::sigemptyset(&child_signal);
  ::sigaddset(&child_signal, SIGCHLD);
  const timespec longest{.tv_sec = 0, .tv_nsec = 10'000'000};
  ::sigtimedwait(&child_signal, nullptr, &longest);
}

}  // namespace

bool kill_descendants(pid_t spared) {
  // A list of children can miss one that has just been adopted, so a single vain round proves nothing.
  constexpr int max_vain_rounds = 100;
  // Each round's deaths make the next generation our children.
  for (int vain_rounds = 0; vain_rounds < max_vain_rounds; ++vain_rounds) {
    if (!reap_dead_children()) return true;
    auto children = children_of(::getpid());
    // Whatever else descends from us has an ancestor in the list, which only our own reaping shortens.
    if (std::erase(children, spared) > 0 && children.empty()) return true;
    for (const pid_t child : children) {
      if (kill_child_and_its_group(child)) vain_rounds = 0;
    }
    wait_for_a_death();
  }
  return false;
}

void wait_for_children(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (reap_dead_children() && std::chrono::steady_clock::now() < deadline) wait_for_a_death();
}

}  // namespace perdure::host

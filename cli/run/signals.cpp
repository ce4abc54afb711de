#include "cli/run/signals.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <optional>
#include <system_error>

#include "cli/exit_status.hpp"

namespace perdure {
namespace {

/// `timeout` and `sudo` deliver one request twice: to the process, and to its group.
constexpr auto echo_window = std::chrono::milliseconds(20);

/// After the second signal, how long the runtime gets to journal the end before the process leaves without
/// it. That is as safe as any crash, and the keepers end the trials.
constexpr int last_wait_ms = 3000;

sigset_t stop_signals(Signallers signallers) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (signallers == Signallers::also_managers) sigaddset(&signals, SIGUSR1);
  struct sigaction hangup{};
  // Under nohup it is ignored, and stays so.
  if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

UniqueFd checked_fd(int fd) {
  if (fd < 0) throw std::system_error(errno, std::generic_category(), "cannot watch for signals");
  return UniqueFd(fd);
}

bool shows_impatience(int signal, Signallers signallers) {
  return signal == SIGINT || (signal == SIGTERM && signallers == Signallers::people);
}

UniqueFd open_signal_fd(Signallers signallers) {
  const auto signals = stop_signals(signallers);
  return checked_fd(signalfd(-1, &signals, SFD_CLOEXEC));
}

}  // namespace

void hold_stop_signals(Signallers signallers) {
  const auto signals = stop_signals(signallers);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A search goes on when nobody reads its progress any more.
  std::signal(SIGPIPE, SIG_IGN);
}

SignalWatcher::SignalWatcher(std::function<void(bool)> interrupt, Signallers signallers,
                             std::function<void(int)> on_signal)
    : interrupt_(std::move(interrupt)),
      signallers_(signallers),
      on_signal_(std::move(on_signal)),
      signals_(open_signal_fd(signallers)),
      done_(checked_fd(eventfd(0, EFD_CLOEXEC))),
      thread_([this] { watch(); }) {}

SignalWatcher::~SignalWatcher() {
  eventfd_write(done_.get(), 1);
  thread_.join();
}

void SignalWatcher::watch() {
  std::optional<std::chrono::steady_clock::time_point> first;
  int timeout_ms = -1;
  while (true) {
    std::array<pollfd, 2> fds{{{done_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
    const int ready = poll(fds.data(), fds.size(), timeout_ms);
    if (ready == 0) _exit(exit_interrupted);
    if (fds[0].revents != 0) return;
    signalfd_siginfo signal{};
    if (ready < 0 || read(signals_.get(), &signal, sizeof signal) < 0) continue;

    const auto now = std::chrono::steady_clock::now();
    const auto number = static_cast<int>(signal.ssi_signo);
    const bool at_once = first.has_value();
    if (at_once && (!shows_impatience(number, signallers_) || now - *first <= echo_window)) continue;
    if (at_once) {
      timeout_ms = last_wait_ms;
    } else {
      first = now;
    }
    if (on_signal_) on_signal_(number);
    interrupt_(at_once);
  }
}

}  // namespace perdure

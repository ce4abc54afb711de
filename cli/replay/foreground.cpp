#include "cli/replay/foreground.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <deque>
#include <iostream>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "host/channel.hpp"
#include "host/conversation.hpp"
#include "host/errors.hpp"
#include "host/keeper/program.hpp"
#include "host/program_order.hpp"
#include "policy/verdict.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

constexpr int signalled_status = 128;
constexpr int cannot_run_status = 127;
constexpr std::size_t longest_report = 300;

sigset_t replay_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) ::sigaddset(&signals, number);
  return signals;
}

[[noreturn]] void become_rank(const host::Order& order, int socket, pid_t parent) {
  try {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(cannot_run_status);
    ::dup2(socket, host::trial_fd);
    ::fcntl(host::trial_fd, F_SETFD, 0);
    host::prepare_for_program(order);
    host::exec_program(order);
  } catch (const std::exception& error) {
    say_in_replay(error.what());
  }
  ::_exit(cannot_run_status);
}

struct ForegroundRank {
  std::uint32_t number;
  pid_t pid;
  host::Channel channel;
  host::Conversation conversation;
  std::uint64_t step;
  /// Of a report that has no answer yet.
  std::optional<SaveOffer> offer{};
  Leave after_saving = Leave::no;
};

class Foreground {
 public:
  Foreground(ReplayReferee referee, std::filesystem::path saves)
      : referee_(std::move(referee)), saves_(std::move(saves)) {
    const auto signals = replay_signals();
    signals_ = UniqueFd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!signals_) host::throw_system_error(errno, "cannot watch for signals");
  }

  int run(const std::vector<ProcessSpec>& specs) {
    // One that came while files were being copied had no program to go to.
    if (const auto number = next_signal()) return signalled_status + static_cast<int>(number->ssi_signo);
    for (const auto& spec : specs) start(spec);
    while (std::ranges::any_of(ranks_, [](const ForegroundRank& rank) { return rank.pid > 0; })) {
      wait_for_news();
      for (auto& rank : ranks_) hear(rank);
      for (auto& rank : ranks_) answer_report(rank);
      while (const auto signal = next_signal()) handle(*signal);
    }
    return status_;
  }

 private:
  void start(const ProcessSpec& spec) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      host::throw_system_error(errno, "cannot create a socket");
    host::Channel channel{UniqueFd(ends[0])};
    const UniqueFd theirs(ends[1]);
    const auto order = host::order_for(spec, {});
    const auto parent = ::getpid();
    const auto pid = ::fork();
    if (pid < 0) host::throw_system_error(errno, "cannot start a process");
    if (pid == 0) become_rank(order, theirs.get(), parent);
    channel.send(host::start_message(host::with_own_checkpoint(spec)));
    ranks_.push_back({spec.key.rank, pid, std::move(channel), host::Conversation(spec), spec.step});
  }

  void wait_for_news() {
    std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
    for (const auto& rank : ranks_) {
      const auto events = static_cast<short>(rank.channel.has_unsent() ? POLLIN | POLLOUT : POLLIN);
      if (rank.channel.open()) watched.push_back({rank.channel.fd(), events, 0});
    }
    ::poll(watched.data(), watched.size(), -1);
  }

  void hear(ForegroundRank& rank) {
    rank.channel.flush();
    rank.channel.receive();
    try {
      while (const auto line = rank.channel.next_line()) {
        if (const auto body = rank.conversation.hear(*line))
          std::visit([&](const auto& each) { on(rank, each); }, *body);
      }
      host::check_message_size(rank.channel.partial_size());
    } catch (const host::ProtocolError& error) {
      say_in_replay(fmt::format("the trial broke the protocol: {}", error.what()));
      if (status_ == 0) status_ = EXIT_FAILURE;
      signal_ranks(SIGKILL);
    }
  }

  template <class Other>
  void on(ForegroundRank&, const Other&) {}

  void on(ForegroundRank& rank, const Report& report) {
    ++rank.step;
    rank.offer = report.save;
    if (rank.number != 0) return;
    referee_.judge(report, std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - began_));
    say_in_replay(fmt::format("step {}: {}", rank.step, pairs_text(report.metrics, longest_report)));
    if (const auto& stop = referee_.stop()) say_in_replay("told to stop: " + stop->detail);
  }

  void on(ForegroundRank& rank, const Log& log) { tell(rank, {.save = log.save == SaveOffer::now}); }
  void on(ForegroundRank& rank, const Saved&) { tell(rank, {.leave = rank.after_saving}); }

  void answer_report(ForegroundRank& rank) {
    if (!rank.offer) return;
    auto verdict = referee_.verdict_on(rank.step, *rank.offer);
    if (!verdict && !ranks_.front().channel.open()) verdict = Verdict{};
    if (!verdict) return;
    rank.offer.reset();
    tell(rank, *verdict);
  }

  void tell(ForegroundRank& rank, Verdict verdict) {
    rank.after_saving = verdict.leave;
    const auto folder = saves_ / std::to_string(rank.number);
    if (verdict.save) {
      remove_all(folder);
      make_folders(folder);
    }
    if (const auto line = rank.conversation.answer({instruction_for(verdict), folder}))
      rank.channel.send(*line);
  }

  std::optional<signalfd_siginfo> next_signal() {
    signalfd_siginfo signal{};
    return ::read(signals_.get(), &signal, sizeof signal) > 0 ? std::optional(signal) : std::nullopt;
  }

  void handle(const signalfd_siginfo& signal) {
    if (signal.ssi_signo == SIGCHLD) return reap();
    // What the terminal sends has reached the ranks already.
    if (signal.ssi_code != SI_KERNEL || signal.ssi_signo == SIGHUP)
      signal_ranks(static_cast<int>(signal.ssi_signo));
  }

  void reap() {
    for (auto& rank : ranks_) {
      int wait_status = 0;
      if (rank.pid <= 0 || ::waitpid(rank.pid, &wait_status, WNOHANG) != rank.pid) continue;
      rank.pid = 0;
      const int status =
          WIFSIGNALED(wait_status) ? signalled_status + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
      if (status == 0 || status_ != 0) continue;
      status_ = status;
      signal_ranks(SIGTERM);
    }
  }

  void signal_ranks(int number) const {
    for (const auto& rank : ranks_) {
      if (rank.pid > 0) ::kill(rank.pid, number);
    }
  }

  ReplayReferee referee_;
  std::filesystem::path saves_;
  UniqueFd signals_;
  std::deque<ForegroundRank> ranks_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  int status_ = 0;
};

}  // namespace

void hold_replay_signals() {
  // If whoever started this process ignores SIGCHLD, no child could be waited for.
  std::signal(SIGCHLD, SIG_DFL);
  const auto signals = replay_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void say_in_replay(std::string_view line) {
  std::cerr << fmt::format("perdure: {}\n", printable(line));
}

int run_in_foreground(const std::vector<ProcessSpec>& ranks, ReplayReferee referee,
                      const std::filesystem::path& saves) {
  return Foreground(std::move(referee), saves).run(ranks);
}

}  // namespace perdure

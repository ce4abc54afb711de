#include "host/keeper/keeper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <stdexcept>

#include "host/errors.hpp"
#include "host/keeper/descendants.hpp"
#include "host/keeper/files.hpp"

namespace perdure::host {
namespace {

using namespace std::chrono_literals;

constexpr auto grace_after_stop = 3s;
/// Reports still flow when a grace has run out, unless one goes unanswered for this long.
constexpr auto patience_after_grace = 5s;
constexpr auto patience_with_warm_keepers = 2s;
/// Keeps the arithmetic on deadlines from overflowing.
constexpr std::chrono::microseconds longest_grace = std::chrono::years(100);

UniqueFd watch_child_signals() {
  sigset_t child_signal;
  ::sigemptyset(&child_signal);
  ::sigaddset(&child_signal, SIGCHLD);
  UniqueFd signals(::signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK));
  const int error = errno;
  if (!signals) throw_system_error(error, "cannot watch the trial's processes");
  return signals;
}

bool has_children() {
  siginfo_t child{};
  return ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool has_hung_up(const Channel& channel) {
  pollfd socket{channel.fd(), POLLRDHUP, 0};
  return ::poll(&socket, 1, 0) > 0;
}

}  // namespace

Keeper::Keeper(const Order& order, UniqueFd trial_socket, Channel& control, Forker* forker)
    : control_(control),
      forker_(forker),
      log_(order.log_file),
      memory_(order, forker != nullptr ? forker->pid() : 0),
      child_signals_(watch_child_signals()) {
  try {
    // This process is tagged by now. So either a later runtime's sweep finds it, or it starts nothing.
    if (has_hung_up(control)) throw std::runtime_error("the runtime ended before this attempt began");
    if (forker != nullptr) {
      create_folder(order.trial_dir);
      program_ = forker->start(order, std::move(trial_socket), memory_.cgroup_entrance(), control);
    } else {
      prepare_for_program(order);
      if (!order.patterns.empty()) reporter_.emplace(std::move(trial_socket), order);
      program_ = start_program(order, memory_.cgroup_entrance());
    }
  } catch (const std::runtime_error& error) {
    log_.append(std::string("perdure: ") + error.what() + "\n");
    throw;
  }
}

Ending Keeper::run() {
  memory_.begin();
  obey_launcher();
  hear_forker();
  while (!finished()) {
    wait_for_news();
    if (wants_output()) copy_output();
    reap_children();
    hear_forker();
    if (reporter_ && reporter_->converse()) end_program(grace_after_stop);
    obey_launcher();
    if (Clock::now() >= memory_.next_look()) watch_memory(/*asked=*/false);
    enforce_deadline();
  }
  if (promoted_) see_keepers_off();
  if (running_) clean_up(0);
  // Many libraries do not say why a write failed, torch.save among them.
  const bool failed = ending_.wait_status != 0 && !ending_.terminated;
  ending_.disk_full = log_.met_full_disk() || (failed && has_no_room(log_.folder()));
  ending_.output_tail = tail_.lines();
  ending_.peak_memory = memory_.reading().peak;
  return ending_;
}

bool Keeper::finished() const {
  // The keepers that a warm parent has forked outlive it, and are then adopted here.
  if (promoted_) return !control_.open() || !has_children();
  return !control_.open() || (!running_ && (!reporter_ || reporter_->idle()));
}

bool Keeper::wants_output() const {
  return program_.output && !(reporter_ && reporter_->full());
}

int Keeper::timeout_milliseconds() const {
  const auto due = std::min(deadline_.value_or(Clock::time_point::max()), memory_.next_look());
  if (due == Clock::time_point::max()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
  // Past the deadline, only `patience_after_grace` is being timed.
  return static_cast<int>(std::clamp<std::chrono::milliseconds>(left, 10ms, 1h).count());
}

void Keeper::wait_for_news() {
  std::array<pollfd, 5> sources{
      control_.poll_entry(),
      pollfd{child_signals_.get(), POLLIN, 0},
      pollfd{wants_output() ? program_.output.get() : -1, POLLIN, 0},
      reporter_ ? reporter_->channel().poll_entry() : pollfd{-1, 0, 0},
      forker_ != nullptr ? forker_->channel().poll_entry() : pollfd{-1, 0, 0},
  };
  ::poll(sources.data(), sources.size(), timeout_milliseconds());
}

std::size_t Keeper::copy_output() {
  std::array<char, 65536> buffer;
  const auto count = ::read(program_.output.get(), buffer.data(), buffer.size());
  if (count == 0) program_.output.reset();
  if (count <= 0) return 0;
  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(count));
  log_.append(bytes);
  tail_.append(bytes, Clock::now());
  if (reporter_) reporter_->read_output(bytes);
  return bytes.size();
}

/// Orphans are reaped along the way, so that a long trial gathers no zombies.
void Keeper::reap_children() {
  signalfd_siginfo signal{};
  if (::read(child_signals_.get(), &signal, sizeof signal) <= 0) return;
  int status = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
    // A program that is forked becomes a child only by its forker's death.
    if (forker_ != nullptr && (pid == forker_->pid() || pid == program_.pid)) throw ForkerLost();
    if (pid != program_.pid) continue;
    ending_.wait_status = status;
    if (promoted_) {
      running_ = false;
    } else {
      clean_up(0);
    }
  }
}

void Keeper::hear_forker() {
  const auto end = forker_ != nullptr && running_ ? forker_->hear_end() : std::nullopt;
  if (!end) return;
  ending_.wait_status = end->wait_status;
  clean_up(end->most_resident);
}

/// Each has an attempt to clean up after, which may include a cgroup.
void Keeper::see_keepers_off() {
  if (running_) kill_program();
  wait_for_children(patience_with_warm_keepers);
  clean_up(0);
}

void Keeper::clean_up(std::uint64_t most_resident) {
  // The forker may be spared only if it has reaped the program.
  const bool spares_forker = forker_ != nullptr && control_.open();
  running_ = false;
  const auto ended = Clock::now();
  ending_.reusable = kill_descendants(spares_forker ? forker_->pid() : 0) && spares_forker;
  if (const auto kill = memory_.close(most_resident); kill != MemoryKill::none) ending_.memory_kill = kill;
  // No more than the pipe holds, in case a process that could not be killed is still writing.
  for (long room = ::fcntl(program_.output.get(), F_GETPIPE_SZ); room > 0;) {
    const auto copied = copy_output();
    room = copied == 0 ? 0 : room - static_cast<long>(copied);
  }
  program_.output.reset();
  if (reporter_) reporter_->read_output("\n");  // The last line may have no end of its own.
  if (reporter_ && !reporter_->idle()) watch_memory(/*asked=*/false);
  if (ending_.wait_status == 0) return;
  ending_.last_words = tail_.last_words(ended);
  ending_.oom_killer_struck = memory_.oom_killer_struck_lately();
}

void Keeper::obey_launcher() {
  control_.flush();
  control_.receive();
  while (const auto line = control_.next_line()) {
    if (is_control_line<MemoryQuery>(*line)) {
      watch_memory(/*asked=*/true);
      continue;
    }
    if (is_control_line<Promotion>(*line)) {
      promoted_ = running_;
      memory_.stand_down();
      continue;
    }
    const auto termination = from_control_line<Termination>(*line);
    if (termination.evict) {
      kill_for_memory(MemoryKill::evicted);
      continue;
    }
    const std::chrono::microseconds grace(termination.grace_microseconds);
    if (termination.after_failure) {
      kill_after(grace);
      continue;
    }
    end_program(std::clamp(grace, 0us, longest_grace));
    if (grace <= 0us) discard_reports();
  }
}

void Keeper::end_program(std::chrono::microseconds grace) {
  if (running_ && !deadline_ && grace > 0us) {
    ::kill(-program_.pid, SIGTERM);
    ::kill(-program_.pid, SIGCONT);  // A stopped process would not act on it.
  }
  if (running_) ending_.terminated = true;
  kill_after(grace);
}

void Keeper::kill_after(std::chrono::microseconds grace) {
  deadline_ = std::min<Clock::time_point>(deadline_.value_or(Clock::time_point::max()), Clock::now() + grace);
}

void Keeper::watch_memory(bool asked) {
  if (running_) kill_for_memory(memory_.look());
  auto reading = memory_.reading();
  const auto [less, more] = std::minmax(reading.now, memory_told_);
  if (!asked && (more - less < notable_memory_change || control_.has_unsent())) return;
  reading.answers_query = asked;
  control_.send(to_control_line(reading));
  memory_told_ = reading.now;
}

void Keeper::kill_for_memory(MemoryKill reason) {
  if (reason == MemoryKill::none || !running_ || ending_.killed) return;
  ending_.memory_kill = reason;
  kill_program();
}

void Keeper::kill_program() {
  ending_.killed = true;
  ::kill(-program_.pid, SIGKILL);
  ::kill(program_.pid, SIGKILL);  // It may have left its group.
}

void Keeper::enforce_deadline() {
  const auto now = Clock::now();
  if (!deadline_ || now < *deadline_) return;
  if (running_) kill_program();
  if (promoted_) deadline_.reset();
  if (reporter_ && now >= std::max(*deadline_, reporter_->last_sent()) + patience_after_grace)
    discard_reports();
}

/// An attempt whose last reports are lost must not pass for one that ran to its end.
void Keeper::discard_reports() {
  if (reporter_ && reporter_->discard()) ending_.terminated = true;
}

}  // namespace perdure::host

#include "host/attempt.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <system_error>

#include "host/attempt_cgroup.hpp"
#include "host/program_order.hpp"

namespace perdure::host {
namespace {

/// A keeper's socket closes only as it dies, so this does not wait for long.
std::optional<int> reap_keeper(pid_t pid) {
  int status = 0;
  if (::waitpid(pid, &status, 0) != pid) return std::nullopt;
  return status;
}

}  // namespace

Attempt::Attempt(const ProcessSpec& spec, const LauncherOptions& options, SpawnedKeeper keeper,
                 Poller& poller, Launcher::Listener listener)
    : key_(spec.key),
      options_(options),
      keeper_(std::move(keeper)),
      poller_(poller),
      listener_(std::move(listener)),
      conversation_(spec) {
  evidence_.memory_lease = spec.memory;
  evidence_.in_gang = spec.world_size > 1;
}

Attempt::~Attempt() {
  poller_.watch(keeper_.trial.fd(), {}, keeper_.tag);
  poller_.watch(keeper_.control.fd(), {}, keeper_.tag);
}

void Attempt::begin(const ProcessSpec& spec, const std::optional<DelegatedCgroup>& cgroups,
                    const std::filesystem::path& oom_kill_counter) {
  auto order = order_for(spec, options_);
  order.oom_kill_counter = oom_kill_counter;
  if (order.memory_limit > 0 && cgroups) {
    order.cgroup = cgroup_ = cgroups->folder / attempt_cgroup_name(keeper_.tag);
    order.cgroup_version = cgroups->version;
  }
  watch_sockets();  // First, so that nothing is started if it fails.
  keeper_.trial.send(start_message(with_own_checkpoint(spec)));
  keeper_.control.send(to_control_line(order));
  watch_sockets();
}

bool Attempt::advance() {
  keeper_.trial.flush();
  keeper_.control.flush();
  if (!evidence_.protocol_error && keeper_.trial.receive()) hear_trial();
  if (keeper_.control.open()) hear_keeper();
  if (!sweep_is_done() || keeper_.control.open()) {
    watch_sockets();
    return false;
  }
  finish();
  return true;
}

void Attempt::reply(const ProcessReply& reply) {
  // A quick program could otherwise run on, even to its end, before its keeper gets to kill it.
  if (doomed_) return;
  if (const auto line = conversation_.answer(reply)) keeper_.trial.send(*line);
  watch_sockets();
}

void Attempt::terminate(Duration grace) {
  // A failure that is stated already, though not yet read, is its own.
  if (!evidence_.protocol_error && keeper_.trial.receive()) hear_trial();
  evidence_.asked_to_end = true;
  doomed_ = doomed_ || grace <= Duration::zero();
  order_termination(grace);
}

void Attempt::evict(std::uint64_t held_by_all) {
  evidence_.eviction = {held_, held_by_all, options_.memory_budget};
  keeper_.control.send(to_control_line(Termination{.evict = true}));
  watch_sockets();
}

void Attempt::abandon() {
  listener_ = nullptr;
  order_termination(Duration::zero());
}

void Attempt::overrule_keeper() {
  sweep_.emplace(TagRange{keeper_.tag, keeper_.tag});
}

void Attempt::hear_trial() {
  try {
    while (const auto line = keeper_.trial.next_line()) {
      if (auto body = conversation_.hear(*line)) tell_when_measured(std::move(*body));
    }
    if (conversation_.failure()) hear_failure();
    check_message_size(keeper_.trial.partial_size());
  } catch (const ProtocolError& error) {
    evidence_.protocol_error = error.what();
    order_termination(Duration::zero());
  }
}

/// At exit Python waits for its threads and child processes, perhaps for ever, and holds the GPU meanwhile.
void Attempt::hear_failure() {
  if (evidence_.failed_unasked || evidence_.asked_to_end) return;
  evidence_.failed_unasked = true;
  failed_at_ = std::chrono::steady_clock::now();
  keeper_.control.send(to_control_line(
      Termination{.grace_microseconds = options_.grace_after_failure.count(), .after_failure = true}));
}

void Attempt::hear_keeper() {
  while (keeper_.control.receive()) {
    while (const auto line = keeper_.control.next_line()) {
      if (is_control_line<MemoryReading>(*line)) {
        hear_reading(from_control_line<MemoryReading>(*line));
      } else {
        evidence_.ending = from_control_line<Ending>(*line);
        hear_reading({.peak = evidence_.ending->peak_memory, .answers_query = true});
      }
    }
  }
  if (keeper_.control.open()) return;
  evidence_.keeper_wait_status = reap_keeper(keeper_.pid);
  if (!evidence_.ending) overrule_keeper();
}

void Attempt::hear_reading(const MemoryReading& reading) {
  held_ = reading.now;
  if (reading.now > 0) memory_.now = reading.now;
  memory_.peak = std::max(memory_.peak, reading.peak);
  if (!reading.answers_query) return;
  measured_ = std::chrono::steady_clock::now();
  tell_waiting();
}

bool Attempt::sweep_is_done() {
  try {
    return !sweep_ || sweep_->step();
  } catch (const std::system_error& error) {
    // A shortage of descriptors passes as other attempts end. Without /proc there is nothing to wait for.
    return error.code() == std::errc::no_such_file_or_directory ||
           error.code() == std::errc::permission_denied;
  }
}

void Attempt::finish() {
  // What was sent stays readable, and a stranger who was handed the socket can add no more.
  ::shutdown(keeper_.trial.fd(), SHUT_RD);
  while (!evidence_.protocol_error && keeper_.trial.receive()) hear_trial();
  evidence_.failure = conversation_.failure();
  if (evidence_.failed_unasked)
    evidence_.lingered = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - failed_at_);
  if (!cgroup_.empty()) remove_if_abandoned(cgroup_);  // Its keeper may have died first.
  tell_waiting();
  tell(exit_of(evidence_));
}

void Attempt::order_termination(Duration grace) {
  keeper_.control.send(to_control_line(Termination{grace.count()}));
  watch_sockets();
}

void Attempt::watch_sockets() {
  const auto& trial = keeper_.trial;
  const auto& control = keeper_.control;
  poller_.watch(trial.fd(), {trial.open() && !evidence_.protocol_error, trial.has_unsent()}, keeper_.tag);
  poller_.watch(control.fd(), {control.open(), control.has_unsent()}, keeper_.tag);
}

/// The trial waits for its reply meanwhile, so a leak is measured at the same point of every step.
void Attempt::tell_when_measured(EventBody body) {
  const bool has_metrics = std::holds_alternative<Report>(body) || std::holds_alternative<Log>(body);
  const bool is_stale = std::chrono::steady_clock::now() - measured_ > reading_stays_fresh;
  tell_waiting();
  if (!has_metrics || !is_stale || !keeper_.control.open() || evidence_.ending) return tell(std::move(body));
  waiting_ = std::move(body);
  keeper_.control.send(to_control_line(MemoryQuery{}));
}

void Attempt::tell_waiting() {
  if (auto body = std::exchange(waiting_, std::nullopt)) tell(std::move(*body));
}

void Attempt::tell(EventBody body) {
  auto usage = conversation_.usage();
  usage.host_now = memory_.now;
  usage.host_peak = memory_.peak;
  if (listener_) listener_(ProcessEvent{key_, std::move(body), usage});
}

}  // namespace perdure::host

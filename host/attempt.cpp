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

NamedTexts inherited_variables() {
  NamedTexts variables;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const auto equals = text.find('=');
    if (equals != std::string_view::npos && equals > 0)
      variables.emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

}  // namespace

Attempt::Attempt(Job job, const LauncherOptions& options, SpawnedKeeper keeper, UniqueFd trial_socket,
                 Poller& poller)
    : job_(std::move(job)),
      options_(options),
      keeper_(std::move(keeper)),
      trial_(std::move(trial_socket)),
      poller_(poller),
      conversation_(job_.spec) {
  evidence_.memory_lease = job_.spec.memory;
  evidence_.in_gang = job_.spec.world_size > 1;
  if (job_.invites_offer) conversation_.invite_offer();
}

Attempt::~Attempt() {
  poller_.watch(trial_.fd(), {}, keeper_.tag);
  poller_.watch(keeper_.control.fd(), {}, keeper_.tag);
}

void Attempt::begin(UniqueFd trials_end, const std::optional<DelegatedCgroup>& cgroups,
                    const std::filesystem::path& oom_kill_counter) {
  const auto& spec = job_.spec;
  auto order = order_for(spec, options_);
  if (keeper_.is_warm()) order.env = own_variables_of(spec);
  order.oom_kill_counter = oom_kill_counter;
  if (order.memory_limit > 0 && cgroups) {
    order.cgroup = cgroup_ = cgroups->folder / attempt_cgroup_name(keeper_.tag);
    order.cgroup_version = cgroups->version;
  }
  watch_sockets();  // First, so that nothing is started if it fails.
  trial_.send(
      start_message(with_own_checkpoint(spec), job_.invites_offer ? own_variables_of(spec) : NamedTexts()));
  keeper_.control.send(to_control_line(order),
                       keeper_.is_warm() ? just(std::move(trials_end)) : std::vector<UniqueFd>());
  watch_sockets();
}

bool Attempt::advance() {
  trial_.flush();
  keeper_.control.flush();
  if (!evidence_.protocol_error && trial_.receive()) hear_trial();
  if (keeper_.control.open()) hear_keeper();
  if (!sweep_is_done() || !keeper_is_done()) {
    watch_sockets();
    return false;
  }
  // What was sent stays readable, and a stranger who was handed the socket can add no more.
  ::shutdown(trial_.fd(), SHUT_RD);
  while (!evidence_.protocol_error && trial_.receive()) hear_trial();
  if (!cgroup_.empty()) remove_if_abandoned(cgroup_);  // Its keeper may have died first.
  return true;
}

bool Attempt::keeper_is_done() const {
  if (!keeper_.control.open()) return true;
  // A warm keeper may never have been forked, and its socket then stays open inside its parent's.
  return keeper_.is_warm() && (sweep_ || (evidence_.ending && evidence_.ending->reusable));
}

void Attempt::reply(const ProcessReply& reply) {
  // A quick program could otherwise run on, even to its end, before its keeper gets to kill it.
  if (doomed_) return;
  if (const auto line = conversation_.answer(reply)) trial_.send(*line);
  watch_sockets();
}

void Attempt::terminate(Duration grace) {
  // A failure that is stated already, though not yet read, is its own.
  if (!evidence_.protocol_error && trial_.receive()) hear_trial();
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
  job_.listener = nullptr;
  order_termination(Duration::zero());
  if (is_warm_parent_) ::shutdown(keeper_.control.fd(), SHUT_WR);
}

void Attempt::overrule_keeper() {
  sweep_.emplace(TagRange{keeper_.tag, keeper_.tag});
}

void Attempt::decline_offer(std::string reason) {
  if (!reason.empty()) job_.fresh_because = std::move(reason);
  trial_.send(offer_declined_message());
  watch_sockets();
}

Job Attempt::accept_offer() {
  is_warm_parent_ = true;
  held_ = 0;
  keeper_.control.send(to_control_line(Promotion{}));
  watch_sockets();
  return take_job();
}

SpawnedKeeper Attempt::fork_keeper(ProcessTag tag) {
  auto control = make_socket_pair();
  // The runtime's own environment, since the trial's may lead the keeper to other libraries.
  trial_.send(keeper_message({options_.keeper, std::to_string(tag)}, inherited_variables()),
              just(std::move(control.theirs)));
  watch_sockets();
  return {0, tag, Channel(std::move(control.ours))};
}

bool Attempt::is_stillborn() const {
  const auto& ending = evidence_.ending;
  const bool has_a_cause =
      ending && (!ending->start_error.empty() || ending->memory_kill != MemoryKill::none);
  return keeper_.is_warm() && !has_begun() && job_.listener && !evidence_.asked_to_end && !has_a_cause;
}

Job Attempt::take_job() {
  return {job_.spec, std::exchange(job_.listener, nullptr), false, job_.fresh_because};
}

std::optional<SpawnedKeeper> Attempt::take_keeper() {
  if (!keeper_.is_warm() || !keeper_.control.open() || sweep_) return std::nullopt;
  poller_.watch(keeper_.control.fd(), {}, keeper_.tag);
  return std::move(keeper_);
}

void Attempt::hear_trial() {
  try {
    while (const auto line = trial_.next_line()) {
      if (auto body = conversation_.hear(*line)) tell_when_measured(std::move(*body));
    }
    if (conversation_.failure()) hear_failure();
    check_message_size(trial_.partial_size());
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
  if (!keeper_.is_warm()) evidence_.keeper_wait_status = reap_keeper(keeper_.pid);
  if (!evidence_.ending) overrule_keeper();
}

void Attempt::hear_reading(const MemoryReading& reading) {
  held_ = is_warm_parent_ ? 0 : reading.now;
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
  evidence_.failure = conversation_.failure();
  if (evidence_.failed_unasked)
    evidence_.lingered = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - failed_at_);
  tell_waiting();
  tell(exit_of(evidence_));
}

void Attempt::order_termination(Duration grace) {
  keeper_.control.send(to_control_line(Termination{grace.count()}));
  watch_sockets();
}

void Attempt::watch_sockets() {
  const auto& control = keeper_.control;
  poller_.watch(trial_.fd(), {trial_.open() && !evidence_.protocol_error, trial_.has_unsent()}, keeper_.tag);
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
  if (auto* ready = std::get_if<Ready>(&body)) ready->fresh_because = job_.fresh_because;
  auto usage = conversation_.usage();
  usage.host_now = memory_.now;
  usage.host_peak = memory_.peak;
  if (job_.listener) job_.listener(ProcessEvent{job_.spec.key, std::move(body), usage});
}

}  // namespace perdure::host

#include "host/exits.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "host/symptoms.hpp"
#include "host/text.hpp"
#include "messages/bytes.hpp"

namespace perdure::host {
namespace {

std::string how_it_ended(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  const char* name = ::sigabbrev_np(signal);
  if (name == nullptr) return fmt::format("killed by signal {}", signal);
  return fmt::format("killed by SIG{} ({})", name, ::sigdescr_np(signal));
}

std::string join_lines(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "\n") + second;
}

std::string detail_of(const Ending& ending, const std::optional<StatedFailure>& failure) {
  if (!failure && ending.wait_status == 0) return "";
  if (failure && !failure->traceback.empty()) return failure->traceback;
  const auto account = join_lines(how_it_ended(ending.wait_status), ending.output_tail);
  return failure ? join_lines(account, failure->summary) : account;
}

std::string why_killed_for_memory(const Evidence& evidence) {
  const auto lease = bytes_text(evidence.memory_lease);
  const auto peak = bytes_text(evidence.ending->peak_memory);
  const auto grounds = evidence.eviction.value_or(EvictionGrounds{});
  switch (evidence.ending->memory_kill) {
    case MemoryKill::cgroup_limit:
      return fmt::format("it reached its limit of {} (resources.memory), and the kernel killed it", lease);
    case MemoryKill::measured_limit:
      return fmt::format("it held {}, above its limit of {} (resources.memory), and was killed", peak, lease);
    case MemoryKill::evicted:
      return fmt::format(
          "trials together held {} of the {} that they may use, and this one was killed as the furthest "
          "above "
          "its lease: it held {} and had leased {}",
          bytes_text(grounds.held_by_all), bytes_text(grounds.budget), bytes_text(grounds.held), lease);
    default:
      return fmt::format(
          "the machine or the run's cgroup ran short, and the kernel killed it; it had held up to {} of its "
          "limit of {}",
          peak, lease);
  }
}

bool memory_ended_it(const Ending& ending) {
  if (ending.memory_kill == MemoryKill::none) return false;
  // It may finish just ahead of the keeper's signal. But one that has lost a process cannot be trusted.
  return ending.wait_status != 0 || ending.memory_kill == MemoryKill::cgroup_limit ||
         ending.memory_kill == MemoryKill::kernel;
}

Exit exit_for_memory(const Evidence& evidence) {
  const auto& ending = *evidence.ending;
  return {
      .kind = ExitKind::signalled,
      .code = SIGKILL,
      .detail = join_lines("out of host memory: " + why_killed_for_memory(evidence), ending.output_tail),
      .symptom = Symptom::host_oom,
      .at_limit =
          ending.memory_kill == MemoryKill::cgroup_limit || ending.memory_kill == MemoryKill::measured_limit,
  };
}

/// Whether the program, or a child that it speaks for, got a SIGKILL that was not the keeper's.
bool met_foreign_sigkill(const Exit& exit, const Ending& ending) {
  if (ending.killed) return false;
  if (exit.kind == ExitKind::signalled) return exit.code == SIGKILL;
  // As a shell, PyTorch's DataLoader, and torchrun or Python's subprocess put it.
  return exit.code == 128 + SIGKILL || contains_any(exit.detail, {"killed by signal: Killed", "SIGKILL"});
}

Diagnosis diagnose(const Exit& exit, const Ending& ending, const std::optional<StatedFailure>& failure) {
  if (!failure) {
    // What was printed before a kill from outside is not its cause.
    const bool cut_off = ending.terminated || (exit.kind == ExitKind::signalled && exit.code == SIGKILL);
    return cut_off ? Diagnosis{} : diagnose_output(ending.last_words);
  }
  const auto stated = join_lines(failure->traceback, failure->summary);
  if (auto diagnosis = diagnose_exception(stated)) return diagnosis;
  if (failure->out_of_memory) return {.symptom = Symptom::host_oom};
  // NCCL's exception leaves the cause to its log.
  return contains(stated, "unhandled cuda error") ? diagnose_output(ending.last_words) : Diagnosis{};
}

void add_symptom(Exit& exit, const Ending& ending, const std::optional<StatedFailure>& failure) {
  if (const auto diagnosis = diagnose(exit, ending, failure)) {
    constexpr std::size_t longest_line = 2000;
    exit.symptom = diagnosis.symptom;
    exit.requested = diagnosis.requested;
    exit.at_limit = diagnosis.at_limit;
    exit.doubtful = diagnosis.doubtful;
    if (contains(exit.detail, diagnosis.line)) return;
    exit.detail = join_lines(exit.detail, plain_text(diagnosis.line.substr(0, longest_line)));
  } else if (ending.oom_killer_struck && met_foreign_sigkill(exit, ending)) {
    exit.symptom = Symptom::host_oom;
    exit.terminated = false;
    exit.detail = join_lines(
        fmt::format(
            "probably out of host memory: the kernel's OOM killer struck as it died; it had held up to {}",
            bytes_text(ending.peak_memory)),
        exit.detail);
  }
}

Exit exit_of_program(const Ending& ending, const std::optional<StatedFailure>& failure) {
  const bool signalled = WIFSIGNALED(ending.wait_status);
  Exit exit{
      .kind = signalled ? ExitKind::signalled : ExitKind::exited,
      .code = signalled ? WTERMSIG(ending.wait_status) : WEXITSTATUS(ending.wait_status),
      .terminated = ending.terminated,
      .detail = detail_of(ending, failure),
  };
  if (ending.wait_status != 0) add_symptom(exit, ending, failure);
  return exit;
}

bool only_lost_a_rank(const Evidence& evidence) {
  if (const auto& failure = evidence.failure)
    return blames_another_rank(failure->traceback.empty() ? failure->summary : failure->traceback);
  return blames_another_rank(evidence.ending->last_words);
}

/// By a signal, as it or a shell reports one. An uncaught exception aborts, so that is no sudden death.
bool died_suddenly(const Exit& exit) {
  const int signal = exit.kind == ExitKind::signalled ? exit.code : exit.code - 128;
  return signal > 0 && signal < NSIG && signal != SIGABRT;
}

bool says_the_disk_is_full(const Exit& exit, const Evidence& evidence) {
  if (exit.terminated || exit.symptom != Symptom::unknown) return false;
  if (evidence.failure) return blames_full_disk(exit.detail);
  return evidence.ending && exit.code != 0 && !died_suddenly(exit) &&
         blames_full_disk(evidence.ending->last_words);
}

Exit exit_without_keeper(const Evidence& evidence) {
  const auto status = evidence.keeper_wait_status;
  return {
      .kind = ExitKind::keeper_lost,
      .terminated = evidence.asked_to_end,
      .detail = "the trial's keeper process died" + (status ? ": " + how_it_ended(*status) : ""),
  };
}

Exit classify(const Evidence& evidence) {
  if (evidence.protocol_error) {
    return {.kind = ExitKind::broke_protocol,
            .detail = "the trial broke the protocol: " + *evidence.protocol_error};
  }
  if (!evidence.ending) return exit_without_keeper(evidence);
  if (!evidence.ending->start_error.empty()) return exit_before_start(evidence.ending->start_error);
  if (memory_ended_it(*evidence.ending)) return exit_for_memory(evidence);
  auto exit = exit_of_program(*evidence.ending, evidence.failure);
  if (evidence.failed_unasked && (evidence.ending->killed || evidence.ending->terminated)) {
    // The signal only cut short the exit that it had announced.
    if (exit.kind == ExitKind::signalled || exit.code == 0) exit.code = 1;
    exit.kind = ExitKind::exited;
    exit.terminated = false;
  }
  if (evidence.in_gang) exit.secondary = exit.symptom == Symptom::unknown && only_lost_a_rank(evidence);
  return exit;
}

}  // namespace

Exit exit_of(const Evidence& evidence) {
  auto exit = classify(evidence);
  exit.disk_full = (evidence.ending && evidence.ending->disk_full) ||
                   (evidence.failure && evidence.failure->disk_full) || says_the_disk_is_full(exit, evidence);
  if (evidence.in_gang) exit.lingered = evidence.lingered;
  return exit;
}

Exit exit_before_start(const std::string& cause) {
  return {.kind = ExitKind::not_started, .detail = cause};
}

}  // namespace perdure::host

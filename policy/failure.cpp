#include "policy/failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "policy/backoff.hpp"
#include "policy/exits.hpp"
#include "policy/leak.hpp"
#include "policy/orders.hpp"
#include "policy/probation.hpp"
#include "policy/shortage.hpp"

namespace perdure {
namespace {

using namespace std::chrono_literals;

constexpr Backoff retry_backoff{.first = 500ms, .limit = 30s};

/// Gives the run time to begin its shutdown, so that the trial does not meet the full disk again.
constexpr Duration disk_full_pause = 1s;

/// So that a program that starts nowhere is soon found out.
constexpr std::uint32_t most_tries_on_new_nodes = 2;

/// SIGHUP, SIGINT, SIGTERM or Slurm's usual warning SIGUSR1, or the exit status by which shells and handlers
/// pass one on.
bool was_asked_to_quit(const Exit& exit) {
  if (exit.kind != ExitKind::signalled && exit.kind != ExitKind::exited) return false;
  const int signal = exit.kind == ExitKind::signalled ? exit.code : exit.code - 128;
  return signal == 1 || signal == 2 || signal == 10 || signal == 15;
}

Diagnosis failure(Outcome outcome, std::string detail) {
  return {.outcome = outcome, .setback = true, .detail = std::move(detail)};
}

TrialState state_after(Outcome outcome, const Ruling& ruling) {
  if (outcome == Outcome::completed) return TrialState::completed;
  if (outcome == Outcome::stopped) return TrialState::stopped;
  if (outcome == Outcome::paused) return TrialState::paused;
  return ruling.give_up ? TrialState::errored : TrialState::pending;
}

/// However an attempt ends that leaves its trial unfinished, the user's order is carried out.
void follow_order(const TrialRecord& trial, AttemptEnded& end) {
  if (is_finished(end.state)) return;
  if (trial.order == OrderVerb::stop) {
    end.state = TrialState::stopped;
    if (!end.stop) end.stop = stop_by_user(trial.step);
  } else if (trial.order == OrderVerb::pause) {
    end.state = TrialState::paused;
  } else if (!trial.pause_step || trial.attempts.back().step < *trial.pause_step) {
    // If it paused, that was on an order that has since been taken back.
    end.state = TrialState::pending;
  }
}

/// Since the last checkpoint, and before the running attempt.
std::uint32_t earlier_ooms_in_a_row(const TrialRecord& trial) {
  std::uint32_t count = 0;
  for (const auto& attempt : trial.attempts | std::views::reverse | std::views::drop(1)) {
    if (count == trial.setbacks ||
        (attempt.outcome != Outcome::gpu_oom && attempt.outcome != Outcome::host_oom))
      break;
    ++count;
  }
  return count;
}

Diagnosis diagnose_exit(const Settings& settings, const TrialRecord& trial, const Exited& exited,
                        const std::optional<WindDown>& winding) {
  const auto& attempt = trial.attempts.back();
  const auto& exit = exited.exit;
  if (agreed_outcome(attempt)) return agreed_end(trial);
  if (exited.hung)
    return failure(Outcome::hung, "it sent nothing for longer than hang_timeout\n" + exit.detail);

  if (exit.terminated || (winding && is_shutdown_signal(exit))) {
    if (winding && winding->stop) return {.outcome = Outcome::stopped, .stop = winding->stop};
    return {.outcome = Outcome::interrupted};
  }
  const bool clean = is_clean_exit(exit);
  if (clean && !attempt.verdict.save) return {.outcome = Outcome::completed};
  if (const auto& lease = attempt.ranks.at(exited.key.rank); has_filled_its_own_disk(exit, lease.own_disk))
    return failure(Outcome::interrupted,
                   fmt::format("the disk of node {} is full\n{}", lease.node, exit.detail));
  if (exit.disk_full) return {.outcome = Outcome::disk_full, .detail = exit.detail};
  if (clean) return failure(Outcome::error, "it exited in the middle of saving a checkpoint");
  if (is_shortage(attempt, exited)) return diagnose_shortage(settings, trial, exited);
  if (exit.kind == ExitKind::keeper_lost || exit.kind == ExitKind::transfer_failed)
    return failure(Outcome::interrupted, exit.detail);
  return failure(exit.kind == ExitKind::signalled ? Outcome::crashed : Outcome::error, exit.detail);
}

}  // namespace

std::optional<Outcome> agreed_outcome(const AttemptRecord& attempt) {
  if (attempt.verdict.save || attempt.verdict.leave == Leave::no) return std::nullopt;
  if (attempt.verdict.leave == Leave::recycle) return Outcome::recycled;
  if (attempt.verdict.leave == Leave::pause) return Outcome::paused;
  return attempt.verdict.leave == Leave::stop ? Outcome::stopped : Outcome::interrupted;
}

bool is_shutdown_signal(const Exit& exit) {
  return was_asked_to_quit(exit) || (exit.kind == ExitKind::signalled && exit.code == 9);
}

Duration wait_before_diagnosis(const Exit& exit, const std::optional<WindDown>& winding) {
  return !winding && !exit.terminated && was_asked_to_quit(exit) ? wait_for_shutdown_news : 0s;
}

Diagnosis agreed_end(const TrialRecord& trial) {
  const auto outcome = agreed_outcome(trial.attempts.back()).value_or(Outcome::interrupted);
  if (outcome != Outcome::recycled) return {.outcome = outcome};
  return {.outcome = outcome,
          .detail = describe_leak(trial.attempts.back()),
          .need = need_after_recycling(trial)};
}

Diagnosis diagnose(const Settings& settings, const TrialRecord& trial, const Exited& exited,
                   const std::optional<WindDown>& winding) {
  auto diagnosis = diagnose_exit(settings, trial, exited, winding);
  diagnosis.memory = exited.memory;
  return diagnosis;
}

Ruling rule_on(const FailurePolicy& policy, const Failure& failure) {
  const auto& [trial, outcome, above_own_limit] = failure;
  if (outcome != Outcome::error && outcome != Outcome::crashed && outcome != Outcome::hung &&
      !above_own_limit) {
    return {.give_up = trial.uncharged_setbacks + 1 >= max_uncharged_setbacks};
  }
  if (!above_own_limit && trial.uncharged_setbacks < most_tries_on_new_nodes &&
      may_blame_its_node(trial.attempts.back()))
    return {};
  const bool spent = policy.max_failures >= 0 && trial.failures >= policy.max_failures;
  return {.charged = true,
          .give_up = spent || (above_own_limit && earlier_ooms_in_a_row(trial) + 1 >= max_uncharged_setbacks),
          .backoff = retry_backoff.before_retry(trial.setbacks)};
}

AttemptEnded conclude(const TrialRecord& trial, Diagnosis diagnosis, const Ruling& ruling) {
  AttemptEnded end{.trial = trial.id,
                   .attempt = trial.attempts.back().number,
                   .outcome = diagnosis.outcome,
                   .charged = ruling.charged,
                   .setback = diagnosis.setback,
                   .detail = std::move(diagnosis.detail),
                   .state = diagnosis.final_state.value_or(state_after(diagnosis.outcome, ruling)),
                   .stop = trial.stop ? trial.stop : diagnosis.stop,
                   .backoff = diagnosis.outcome == Outcome::disk_full ? disk_full_pause : ruling.backoff,
                   .memory = diagnosis.memory,
                   .need = diagnosis.need,
                   .device_setback = diagnosis.device_setback};
  if (end.state == TrialState::completed) end.stop.reset();
  follow_order(trial, end);
  if (ruling.give_up && !ruling.charged && !diagnosis.final_state) {
    end.detail = fmt::format("{} attempts in a row made no new checkpoint; the last: {}",
                             max_uncharged_setbacks, end.detail);
  }
  return end;
}

}  // namespace perdure

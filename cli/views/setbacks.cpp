#include "cli/views/setbacks.hpp"

#include <fmt/format.h>

#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"

namespace perdure {
namespace {

/// Empty for an outcome that has nothing to do with memory, devices or nodes. Outgrowing a lease is routine,
/// and is worded so.
std::string_view mishap_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::gpu_oom:
      return "needed more GPU memory";
    case Outcome::host_oom:
      return "needed more host memory";
    case Outcome::gpu_busy:
    case Outcome::gpu_fault:
    case Outcome::node_lost:
      return outcome_phrase(outcome);
    default:
      return {};
  }
}

std::string next_lease_text(const AttemptEnded& end) {
  if (!end.need || !ran_out_of_memory(end.outcome)) return {};
  const bool of_gpu = end.outcome == Outcome::gpu_oom;
  const auto least = of_gpu ? end.need->gpu : end.need->host;
  const auto amount = least > 0 ? " with about " + bytes_text(least) : "";
  return amount + (of_gpu && end.need->alone ? " alone on the card" : "");
}

std::string sequel_of(const AttemptEnded& end, bool run_is_ending, std::string_view done) {
  if (end.state == TrialState::infeasible) return fmt::format("the trial is infeasible ({})", done);
  if (has_failed(end.state)) return fmt::format("giving up ({})", done);
  if (end.state != TrialState::pending) return fmt::format("the trial is {}", name_of(end.state));
  if (run_is_ending || end.outcome == Outcome::disk_full) return "a resume retries it";
  const auto wait = end.backoff > Duration::zero() ? " in " + duration_text(end.backoff) : "";
  return "retrying" + wait + next_lease_text(end);
}

}  // namespace

bool is_trouble(const AttemptEnded& end) {
  if (end.charged || has_failed(end.state)) return true;
  if (end.outcome == Outcome::recycled || ran_out_of_memory(end.outcome)) return false;
  return end.setback || end.device_setback || end.outcome == Outcome::disk_full ||
         end.outcome == Outcome::gpu_fault || end.outcome == Outcome::node_lost;
}

std::string unfinished_text(const AttemptEnded& end, std::uint64_t step, bool run_is_ending,
                            std::string_view done) {
  // The program's own words say most about a device, unless Perdure gave up on it or found the GPU at fault.
  const bool of_device = end.outcome == Outcome::gpu_busy || end.outcome == Outcome::gpu_fault;
  const bool own_words =
      of_device && !has_failed(end.state) && !split_rank(end.detail).rest.starts_with("GPU ");
  const auto cause = one_line_cause(own_words ? Outcome::error : end.outcome, end.detail);
  const auto mishap = mishap_of(end.outcome);
  if (!mishap.empty()) {
    return fmt::format("trial {} attempt {} {} ({}, {}), {}{}", end.trial, end.attempt, mishap,
                       name_of(end.outcome), end.charged ? "charged" : "not charged",
                       sequel_of(end, run_is_ending, done), end.detail.empty() ? "" : ": " + cause);
  }
  if (is_trouble(end)) {
    return fmt::format("trial {} attempt {} failed ({}{}), {}: {}", end.trial, end.attempt,
                       name_of(end.outcome), end.charged ? "" : ", not charged",
                       sequel_of(end, run_is_ending, done), cause);
  }
  auto text = fmt::format("trial {} {} at step {}", end.trial, name_of(end.outcome), step);
  if (end.outcome != Outcome::recycled) return text;
  return fmt::format("{} (not charged), to continue in a fresh process: {}", text,
                     end.detail.empty() ? "its memory keeps growing" : cause);
}

}  // namespace perdure

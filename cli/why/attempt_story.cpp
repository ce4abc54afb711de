#include <fmt/format.h>

#include <algorithm>

#include "cli/views/failures.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/phrases.hpp"
#include "cli/why/storyteller.hpp"
#include "messages/layout.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_neighbours = 8;

std::string origin_of(const TrialRecord& trial, const AttemptRecord& attempt) {
  if (!attempt.source) {
    if (attempt.from_step > 0) return fmt::format(", from its own files at step {}", attempt.from_step);
    return attempt.number > 1 ? ", from the start, as it had no checkpoint" : "";
  }
  const auto name = RunLayout::name(*attempt.source);
  auto text = attempt.source->trial == trial.id
                  ? fmt::format(", from the checkpoint of step {} ({})", attempt.from_step, name)
                  : fmt::format(", at step {}, from trial {}'s checkpoint {}", attempt.from_step,
                                attempt.source->trial, name);
  const auto reached = attempt.number > 1 ? trial.attempts.at(attempt.number - 2).step : 0;
  if (reached > attempt.from_step)
    text += fmt::format(", so {} ran again", counted(reached - attempt.from_step, "step"));
  return text;
}

std::string peaks_of(const AttemptRecord& attempt) {
  std::vector<std::string> parts;
  if (const auto peak = attempt.gpu_memory.level.peak; peak > 0)
    parts.push_back(bytes_text(peak) + " on the GPU");
  if (const auto peak = attempt.host_memory.level.peak; peak > 0)
    parts.push_back(bytes_text(peak) + " on the host");
  return parts.empty() ? "" : fmt::format(" It peaked at {}.", fmt::join(parts, " and "));
}

/// The lease that `other` had on what the rank ran out of, if they shared it.
std::optional<std::uint64_t> shared_lease(const AttemptRecord& other, const RankLease& rank, bool on_gpu) {
  for (const auto& theirs : other.ranks) {
    if (theirs.node != rank.node) continue;
    if (!on_gpu) return theirs.memory;
    for (const auto& gpu : theirs.gpus) {
      if (std::ranges::count(rank.gpus, gpu.uuid, &GpuLease::uuid) > 0) return latest_size(gpu, other);
    }
  }
  return std::nullopt;
}

std::string lease_and_peak(std::uint64_t lease, const AttemptRecord& attempt, bool on_gpu) {
  const auto peak = (on_gpu ? attempt.gpu_memory : attempt.host_memory).level.peak;
  auto text = "a lease of " + bytes_text(lease);
  if (peak > 0)
    text += fmt::format(", and peaked {} it, at {}", peak > lease ? "above" : "within", bytes_text(peak));
  return text;
}

std::vector<std::string> neighbours_of(const RunState& state, TrialId id, const AttemptRecord& attempt) {
  const bool on_gpu = attempt.outcome == Outcome::gpu_oom;
  const std::string_view place = on_gpu ? "GPU" : "machine";
  const auto& rank = attempt.ranks.at(failing_rank(attempt));
  std::vector<std::string> lines;
  std::size_t count = 0;
  for (const auto& [trial, checkpoints] : state.trials) {
    for (const auto& other : trial.attempts) {
      const bool was_running =
          other.started_at < attempt.ended_at && (!other.outcome || other.ended_at >= attempt.ended_at);
      const auto lease = trial.id != id && was_running ? shared_lease(other, rank, on_gpu) : std::nullopt;
      if (!lease || ++count > most_neighbours) continue;
      lines.push_back(fmt::format("Trial {} shared the {}, with {}.", trial.id, place,
                                  lease_and_peak(*lease, other, on_gpu)));
    }
  }
  if (count == 0) lines.push_back(fmt::format("No other trial of this run was on the {}.", place));
  if (count > most_neighbours) lines.push_back(fmt::format("So did {} more.", count - most_neighbours));
  return lines;
}

}  // namespace

TrialStory::Moment start_of(const Backdrop& backdrop, const TrialRecord& trial,
                            const AttemptRecord& attempt) {
  const auto places = places_text(attempt.ranks, backdrop.state.gpus, spans_nodes(backdrop.state));
  return {attempt.started_at,
          fmt::format("Attempt {} started{}{}.", attempt.number, places, origin_of(trial, attempt))};
}

TrialStory::Moment end_of(const Backdrop& backdrop, const TrialRecord& trial, const AttemptRecord& attempt) {
  const auto outcome = attempt.outcome.value_or(Outcome::interrupted);
  TrialStory::Moment moment{attempt.ended_at,
                            fmt::format("Attempt {} {}", attempt.number, outcome_phrase(outcome))};
  if (attempt.ranks.empty()) {
    moment.text += ", before it had a process.";
  } else {
    moment.text +=
        fmt::format(" at step {}, after {}.{}", attempt.step,
                    duration_text(attempt.ended_at - attempt.started_at - attempt.idle), peaks_of(attempt));
  }
  if (is_mishap(outcome))
    moment.text += attempt.charged ? " That counted against max_failures." : " That was not charged.";
  if (!attempt.detail.empty()) moment.details.push_back(one_line_cause(outcome, attempt.detail));
  if (ran_out_of_memory(outcome) && !attempt.ranks.empty())
    std::ranges::move(neighbours_of(backdrop.state, trial.id, attempt), std::back_inserter(moment.details));
  return moment;
}

}  // namespace perdure

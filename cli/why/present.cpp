#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "cli/views/failures.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "cli/why/storyteller.hpp"
#include "messages/scheduling.hpp"
#include "policy/attempt.hpp"
#include "policy/wind_down.hpp"

namespace perdure {
namespace {

using Sentences = std::vector<std::string>;

constexpr std::size_t most_named_trials = 8;

std::string running_trials_text(const Backdrop& backdrop) {
  const std::span all(backdrop.running_trials);
  if (all.empty()) return "No trial is running.";
  if (all.size() == 1) return fmt::format("Trial {} is running.", all.front());
  if (all.size() > most_named_trials) return fmt::format("{} trials are running.", all.size());
  return fmt::format("Trials {} and {} are running.", fmt::join(all.first(all.size() - 1), ", "), all.back());
}

std::string needs_of(const Resources& resources, const MemoryNeed& need) {
  std::vector parts{cpus_text(resources.milli_cpus)};
  if (const auto host = resources.memory.value_or(need.host); host > 0)
    parts.push_back(bytes_text(host) + " of host memory");
  if (resources.gpus > 0) {
    const auto bytes =
        resources.gpu_memory.kind == GpuMemoryKind::bytes ? resources.gpu_memory.bytes : need.gpu;
    const bool alone = need.alone || resources.gpu_memory.kind == GpuMemoryKind::all;
    parts.push_back(fmt::format("{}{}{}", bytes > 0 ? bytes_text(bytes) + " on " : "",
                                counted(resources.gpus, "GPU"), alone ? " to itself" : ""));
  }
  const auto ranks =
      resources.num_workers > 1 ? fmt::format(" for each of {} ranks at once", resources.num_workers) : "";
  return fmt::format("{}{}", fmt::join(parts, ", "), ranks);
}

Sentences wait_of(const Backdrop& backdrop, const TrialRecord& trial) {
  const auto& [definition, run, trials, gpus, nodes] = backdrop.state;
  const auto& settings = definition.settings;
  if (!backdrop.running) return {"It waits for a resume: the run is not running."};
  if (run.ending)
    return {fmt::format("It will not start in this session: the run is ending, as {}.",
                        ending_text(*run.ending))};
  if (trial.retry_at > run.last_event_at)
    return {fmt::format("It waits for {} more before its retry.",
                        duration_text(trial.retry_at - run.last_event_at))};
  for (const auto& home : homes_of(settings, trial)) {
    const auto node = nodes.find(home);
    if (node == nodes.end() || is_attached(node->second.state)) continue;
    return {
        fmt::format("It waits for node {}, which has its trial_dir, for up to cluster.pinned_timeout ({}).",
                    printable(home), duration_text(settings.cluster.pinned_timeout))};
  }
  if (const auto most = settings.max_concurrent_trials; most && backdrop.running_trials.size() >= *most)
    return {fmt::format("It waits for a place: max_concurrent_trials is {}. {}", *most,
                        running_trials_text(backdrop))};
  Sentences sentences{fmt::format("It waits for room: it needs {}. {}",
                                  needs_of(settings.resources, trial.need), running_trials_text(backdrop))};
  if (!run.blockage.empty()) sentences.push_back(blockage_text(run.blockage));
  return sentences;
}

Sentences work_of(const Backdrop& backdrop, const TrialRecord& trial) {
  const auto& attempt = trial.attempts.back();
  const auto now = backdrop.state.run.last_event_at;
  Sentences sentences{fmt::format("Attempt {} has been running for {}{}.", attempt.number,
                                  duration_text(now - attempt.started_at - attempt.idle),
                                  attempt.step == attempt.from_step ? ", and has yet to report" : "")};
  if (const auto deadline = deadline_to_leave(trial)) {
    sentences.push_back(
        fmt::format("It is to {} at its next checkpoint, and is ended in {} if it has saved none by then.",
                    trial.order ? name_of(*trial.order) : "leave",
                    duration_text(std::max(*deadline - now, Duration::zero()))));
  }
  return sentences;
}

std::string pause_of(const Settings& settings, const TrialRecord& trial) {
  if (is_held(trial)) return "It waits for the user, who paused it.";
  if (const auto* asha = std::get_if<Asha>(&settings.scheduler)) {
    return fmt::format(
        "It waits at a rung, and continues if it comes to be in the best 1/{:g} of the trials there.",
        asha->reduction_factor);
  }
  return "It waits for a free place, at which the scheduler continues it or makes it a clone of a better "
         "trial.";
}

Sentences failure_of(const Settings& settings, const TrialRecord& trial) {
  if (trial.attempts.empty()) return {"It never ran."};
  const auto& last = trial.attempts.back();
  Sentences sentences;
  if (trial.state == TrialState::infeasible) {
    sentences.emplace_back("No device here has the memory that it needs:");
  } else if (last.charged && settings.failure.max_failures >= 0 &&
             trial.failures > settings.failure.max_failures) {
    sentences.push_back(fmt::format("It has had {}, and max_failures allows {}. The last:",
                                    counted(trial.failures, "failure"), settings.failure.max_failures));
  } else {
    sentences.emplace_back("Another retry would most likely end as the last did:");
  }
  std::istringstream excerpt(detail_excerpt(last.detail));
  for (std::string line; std::getline(excerpt, line);) sentences.push_back(line);
  return sentences;
}

Sentences reason_of(const Backdrop& backdrop, const TrialRecord& trial) {
  if (trial.state == TrialState::pending) return wait_of(backdrop, trial);
  if (trial.state == TrialState::running) return work_of(backdrop, trial);
  if (trial.state == TrialState::paused) return {pause_of(backdrop.settings(), trial)};
  if (has_failed(trial.state)) return failure_of(backdrop.settings(), trial);
  if (trial.state == TrialState::completed || !trial.stop) return {"Its program ran to its end."};
  return {fmt::format("It was stopped at step {}: {}.", trial.stop->step, printable(trial.stop->detail))};
}

std::string checkpoints_of(const Backdrop& backdrop, const TrialEntry& entry) {
  if (keeps_own_checkpoints(backdrop.settings())) return "Its program keeps its own checkpoints.";
  if (entry.checkpoints.empty()) {
    const bool has_saved = std::ranges::any_of(
        entry.record.attempts, [](const AttemptRecord& each) { return each.saved_step > each.from_step; });
    const auto kept = backdrop.settings().checkpoints.keep_trials;
    if (!has_saved || !kept || !has_succeeded(entry.record.state)) return "It has no checkpoint.";
    return fmt::format("Its checkpoints are gone: checkpoints.keep_trials keeps those of the best {}.",
                       *kept);
  }
  return fmt::format("It has {}; the latest is of step {}.", counted(entry.checkpoints.size(), "checkpoint"),
                     entry.checkpoints.back().step);
}

}  // namespace

std::vector<std::string> present_of(const Backdrop& backdrop, const TrialEntry& entry) {
  const auto& trial = entry.record;
  auto sentences = reason_of(backdrop, trial);
  if (const auto* asha = std::get_if<Asha>(&backdrop.settings().scheduler)) {
    for (const auto& mark : trial.marks) {
      sentences.push_back(fmt::format("At the rung {} {:g} it had {}, which is {} there now.",
                                      printable(asha->time_attr), mark.rung,
                                      score_text(backdrop.settings().metric, mark.score),
                                      backdrop.place_among(backdrop.rung_scores.at(mark.rung), mark.score)));
    }
  }
  sentences.push_back(checkpoints_of(backdrop, entry));
  return sentences;
}

}  // namespace perdure

// The invariants of memory and GPUs: nothing is leased twice, and a trial is blamed only for its own size.

#include "messages/bytes.hpp"
#include "sim/invariants.hpp"

namespace perdure::sim {
namespace {

/// Far longer than an admission can take to become a start.
constexpr Duration long_known = std::chrono::seconds(30);

/// Of a trial's several devices, the smallest counts. Those of a gang may all have to be on one node.
std::uint64_t largest_gpu(NodeInfo node, std::uint32_t count) {
  std::ranges::sort(node.gpus, std::greater(), &GpuInfo::capacity);
  return node.gpus.at(std::min<std::size_t>(count, node.gpus.size()) - 1).capacity;
}

}  // namespace

void Invariants::process_stepped(const AttemptKey& key, const StepResult& step) {
  auto& attempt = attempts_[key];
  attempt.host_needed = std::max(attempt.host_needed, step.memory);
  attempt.gpu_needed = std::max(attempt.gpu_needed, step.gpu_memory);
}

void Invariants::check_leases(const ProcessSpec& spec, const Attempt& attempt) {
  const auto& wanted = state_.definition.settings.resources;
  require(use_[attempt.node].memory <= each_node_.memory,
          "{} was given memory that another process still has", describe(spec.key));
  require(spec.memory == wanted.memory.value_or(spec.memory), "{} was not given resources.memory",
          describe(spec.key));
  require(attempt.gpus.size() == wanted.gpus, "{} was given {} GPUs", describe(spec.key),
          attempt.gpus.size());
  for (const auto& gpu : attempt.gpus) check_gpu_lease(spec, *gpu);
}

void Invariants::check_gpu_lease(const ProcessSpec& spec, const VirtualGpu& gpu) {
  const auto& wanted = state_.definition.settings.resources;
  const auto capacity = gpu.info().capacity;
  const auto lease = spec.gpu_allowance.lease;
  const auto what = [&] {
    return fmt::format("{}, with {} of {},", describe(spec.key), bytes_text(lease), gpu.info().uuid);
  };
  const auto& [kind, bytes, share] = wanted.gpu_memory;
  require(kind != GpuMemoryKind::bytes || lease == bytes, "{} was not given its limit", what());
  require(kind != GpuMemoryKind::share || lease <= scaled(capacity, share), "{} is above its share", what());

  const bool one_only = gpu.model().exclusive || kind == GpuMemoryKind::all;
  const auto searches = gpu.is_shared_by_searches() ? 2U : 1U;
  require(gpu.processes.size() <= (one_only ? 1 : wanted.max_trials_per_gpu * searches),
          "{} is one of {} there", what(), gpu.processes.size());

  std::uint64_t promised = 0;
  for (const auto& [holder, process] : gpu.processes) promised += process.waiting ? 0 : process.lease;
  require(promised <= capacity, "{} was given memory that another trial was given", what());

  std::uint64_t left_behind = 0;
  std::uint64_t in_plain_sight = 0;
  for (const auto& stray : gpu.strays()) {
    left_behind += std::min(stray.bytes, stray.lease);
    in_plain_sight +=
        simulation_.now() - stray.since > long_known ? stray.bytes : std::min(stray.bytes, stray.lease);
  }
  const auto slack = std::max(lease / 20, 256 * mebibyte);
  require(lease + in_plain_sight <= capacity + slack, "{} was given memory that was not free", what());
  // With no figures for processes, what is left behind can hide in the unused part of a neighbour's lease.
  require(gpu.model().hides_processes || gpu.is_shared_by_searches() ||
              promised + left_behind <= capacity + slack,
          "{} was given memory that had not come back", what());
}

void Invariants::check_shortage(const AttemptEnded& ended, const Attempt& attempt, bool budget_spent) {
  const auto& wanted = state_.definition.settings.resources;
  const auto& trial = state_.trials.at(ended.trial).record;
  const auto& record = trial.attempts.back();
  const auto what = [&] {
    return fmt::format("{} ({})", describe({ended.trial, ended.attempt}), name_of(ended.outcome));
  };

  // Where the driver hides processes, a stranger who came and went leaves no trace.
  const bool unknowable = std::ranges::any_of(attempt.gpus, [&](const auto& gpu) {
    return gpu->model().hides_processes && gpu->strangers_until() > attempt.started_at;
  });
  bool above_limit = false;
  bool too_large = false;
  if (ended.outcome == Outcome::gpu_oom) {
    const auto kind = wanted.gpu_memory.kind;
    // The allocator's cap rests on a guess at the context's cost.
    const auto needed = attempt.gpu_needed + gibibyte;
    above_limit = (kind == GpuMemoryKind::bytes || kind == GpuMemoryKind::share) &&
                  (needed > attempt.gpu_lease || unknowable);
    too_large =
        needed > scaled(largest_gpu(each_node_, wanted.gpus * wanted.num_workers), 0.87) || unknowable;
  } else if (ended.outcome == Outcome::host_oom) {
    above_limit = wanted.memory && attempt.host_needed > *wanted.memory;
    too_large = attempt.host_needed > each_node_.memory / wanted.num_workers / 4 * 3;
  }
  const bool resumed = record.source || record.from_step > 0;
  const bool saved = record.saved_at > record.started_at;
  require(!ended.charged || (above_limit && !saved), "{} was charged for a failure that was not its own",
          what());
  require(!budget_spent || has_failed(ended.state), "{} was retried once too often", what());
  require(ended.state != TrialState::infeasible || (too_large && !resumed && !saved),
          "{} left the trial infeasible, though it may fit", what());
  const bool retries_spent =
      budget_spent || (ended.charged && trial.setbacks + 1 >= 5) || trial.device_setbacks + 1 >= 20;
  require(ended.state != TrialState::errored || retries_spent || (too_large && resumed && !saved),
          "{} left the trial errored, though a retry may succeed", what());
}

}  // namespace perdure::sim

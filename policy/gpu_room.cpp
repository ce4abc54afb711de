#include "policy/gpu_room.hpp"

#include "policy/margins.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

/// Of what a desktop leaves, so that four quarters fit.
std::optional<PeakEstimate> users_guess(const Resources& resources, GpuExtent largest) {
  if (!resources.gpu_memory_guess || resources.gpu_memory.kind != GpuMemoryKind::measured)
    return std::nullopt;
  const auto bytes = scaled(nearly_whole(largest.usable), *resources.gpu_memory_guess);
  return PeakEstimate{bytes, bytes};
}

}  // namespace

std::uint64_t floor_of(const MemoryNeed& need, GpuExtent largest) {
  // It may have been found on other hardware.
  return need.gpu_floor > largest.capacity ? nearly_whole(largest.capacity) : need.gpu_floor;
}

GpuAsk ask_of(const Demand& demand, GpuExtent largest) {
  const auto& resources = demand.resources;
  const auto most = nearly_whole(largest.usable);
  const auto estimate = demand.gpu_estimate ? demand.gpu_estimate : users_guess(resources, largest);
  const auto [guess, ample] = estimate.value_or(PeakEstimate{largest.usable / 2, largest.usable});
  const auto hoped_for = std::max(guess, demand.need.gpu);
  const bool is_sized = estimate || demand.need.gpu > 0;
  // Only a failure is a reason to wait for a stranger, unless next to nothing is left.
  const auto feasible = std::min(most, std::max(largest.attainable, std::min(gibibyte, largest.usable / 4)));
  const auto floor = floor_of(demand.need, largest);
  return {.bytes = std::max(std::min(hoped_for, feasible), floor),
          .ample = std::max({hoped_for, ample, floor}),
          .least_capacity = floor,
          .alone = demand.need.alone || (is_sized && hoped_for > feasible) ||
                   resources.max_trials_per_gpu == 1 || resources.gpu_memory.kind == GpuMemoryKind::all,
          .cautious = !estimate && resources.gpu_memory.kind == GpuMemoryKind::measured};
}

bool GpuRoom::update(const GpuStatus& status) {
  if (status.serial <= status_.serial) return false;
  status_ = status;
  add_up();
  return true;
}

void GpuRoom::forget_status() {
  status_ = {};
  add_up();
}

void GpuRoom::hold(const AttemptKey& key, const GpuLease& lease) {
  leased_[key.trial] = {key, lease.bytes, lease.alone};
  add_up();
}

void GpuRoom::release(TrialId trial) {
  leased_.erase(trial);
  add_up();
}

void GpuRoom::add_up() {
  ours_ = {};
  const auto add = [this](const GpuClaim& claim) {
    ours_.claimed += claim.bytes;
    ours_.alone = ours_.alone || claim.alone;
    ++ours_.tenants;
  };
  for (const auto& claim : status_.claims) add(claim);
  for (const auto& [trial, lease] : leased_) {
    if (std::ranges::find(status_.claims, lease.key, &GpuClaim::key) == status_.claims.end()) add(lease);
  }
}

std::uint64_t GpuRoom::room() const {
  return excess(attainable(), status_.returning + ours_.claimed + status_.rivals.claimed);
}

std::optional<GpuLease> GpuRoom::requirement(const Resources& resources, const GpuAsk& ask) const {
  if (!is_usable() || !suits(info, resources) || info.capacity < ask.least_capacity) return std::nullopt;
  // A share is of what a desktop leaves, or the last of four quarters would never fit.
  const auto shareable = std::max(attainable(), nearly_whole(info.capacity));
  const auto bytes = gpu_memory_limit(resources.gpu_memory, shareable).value_or(ask.bytes);
  if (bytes > attainable()) return std::nullopt;
  return GpuLease{info.uuid, bytes, ask.alone || status_.exclusive, info.capacity};
}

std::optional<GpuLease> GpuRoom::offer(const Resources& resources, const GpuAsk& ask, Time since) const {
  const auto& rivals = status_.rivals;
  if (ours_.alone || rivals.alone || ours_.tenants >= resources.max_trials_per_gpu) return std::nullopt;
  auto lease = requirement(resources, ask);
  if (!lease) return std::nullopt;
  const auto promised = rivals.wish && rivals.wish->since < since ? rivals.wish->bytes : 0;
  const auto free = excess(room(), promised);
  const bool empty = tenants() == 0 && status_.returning == 0 && promised == 0;
  if (lease->alone && !empty) return std::nullopt;

  // Earlier shares may have been cut from a slightly larger whole.
  if (resources.gpu_memory.kind == GpuMemoryKind::share && lease->bytes <= free + free / 50)
    lease->bytes = std::min(lease->bytes, free);
  if (lease->bytes > free) return std::nullopt;
  if (is_limit(resources.gpu_memory)) return lease;
  if (ask.cautious && (ours_.tenants > 0 || status_.returning > 0)) return std::nullopt;
  if (lease->alone || ask.cautious) {
    lease->bytes = free;
    lease->alone = empty;
  } else {
    lease->bytes = std::min(free, ask.ample);
  }
  return lease;
}

GpuCondition GpuRoom::condition(const std::string& node) const {
  return {node,          info.uuid,      info.index,     info.name,
          info.capacity, status_.health, status_.detail, status_.withheld};
}

bool is_worth_telling(const GpuCondition& latest, const GpuCondition& told) {
  const auto change = std::max(latest.withheld, told.withheld) - std::min(latest.withheld, told.withheld);
  return latest.uuid != told.uuid || latest.health != told.health || change > told.withheld / 4;
}

}  // namespace perdure

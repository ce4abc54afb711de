#include "policy/lease_queue.hpp"

namespace perdure {
namespace {

/// Trials that can go nowhere for now must not keep others from being created.
constexpr std::uint64_t most_set_aside = 64;

/// How many trials wait, for placement to fill gaps with. More pack better, but were suggested on older
/// results.
std::uint64_t lookahead(const ClusterExtent& extent) {
  return std::clamp<std::uint64_t>(2 * extent.gpus, 2, 16);
}

std::string describe_use(const GpuRoom& gpu) {
  const auto& status = gpu.status();
  if (status.health != GpuHealth::usable)
    return fmt::format("GPU {} is {} ({})", gpu.info.index, name_of(status.health), status.detail);
  auto text = fmt::format("GPU {} has {} of {} free", gpu.info.index, bytes_text(gpu.room()),
                          bytes_text(gpu.info.capacity));
  if (status.rivals.tenants > 0) return text + ", and is in use by another search";
  return status.rivals.wish ? text + ", and it is another search's turn" : text;
}

void wish_for(const LeaseTable::Ranks& ranks, LeaseQueue::Round& round) {
  for (const auto& rank : ranks) {
    for (const auto& gpu : rank.gpus) round.wishes[gpu.uuid].bytes = gpu.bytes;
  }
}

}  // namespace

void LeaseQueue::add(WantLease want, Time now) {
  if (waiting_.empty()) since_ = now;
  const auto trial = want.trial;
  waiting_.insert_or_assign(trial, Waiting{std::move(want)});
}

void LeaseQueue::learn(const Measured& measured) {
  estimator_.observe(measured);
  for (auto& [trial, waiting] : waiting_) waiting.demand.reset();
}

void LeaseQueue::stop_avoiding(const std::string& node) {
  for (auto& [trial, waiting] : waiting_) {
    if (std::erase(waiting.want.avoid, node) > 0) waiting.demand.reset();
  }
}

LeaseQueue::Round LeaseQueue::serve(LeaseTable& table, Time now) {
  Round round;
  LeaseTable::Reserved reserved;
  std::vector<Waiting*> passed_over;
  for (auto next = waiting_.begin();
       next != waiting_.end() && table.has_cpus_for(next->second.want.resources);) {
    auto& waiting = (next++)->second;
    const auto extent = table.extent(waiting.want.resources);
    if (!waiting.demand) waiting.demand = estimator_.demand_for(waiting.want, extent.least_share);
    if (!waiting.demand->avoid.empty() && !table.find_nearest(*waiting.demand, {}))
      waiting.demand->avoid.clear();
    if (auto ranks = table.find_room(*waiting.demand, reserved, since_)) {
      table.hold(
          round.grants.emplace_back(HeldLease{waiting.want.trial, std::move(*ranks), waiting.want.attempt}));
      waiting_.erase(round.grants.back().trial);
      for (auto* earlier : passed_over) ++earlier->overtaken;
      since_ = now;
      continue;
    }
    passed_over.push_back(&waiting);
    const auto nearest = table.find_nearest(*waiting.demand, reserved);
    waiting.hopeless = !nearest && reserved.gpus.empty();
    if (!nearest) continue;
    if (waiting.overtaken >= 2 * lookahead(extent)) reserved.add(*nearest);
    if (round.wishes.empty() && table.has_host_room(*nearest)) wish_for(*nearest, round);
  }
  for (auto& [uuid, wish] : round.wishes) wish.since = since_;
  return round;
}

void LeaseQueue::unpin_homeless(const LeaseTable& table, Duration patience, Time now) {
  homeless_ = 0;
  for (auto& [trial, waiting] : waiting_) {
    if (waiting.want.homes.empty()) continue;
    auto demand = estimator_.demand_for(waiting.want, table.extent(waiting.want.resources).least_share);
    demand.avoid.clear();
    if (table.find_nearest(demand, {})) {
      waiting.homeless_since.reset();
      continue;
    }
    if (!waiting.homeless_since) waiting.homeless_since = now;
    if (now - *waiting.homeless_since < patience) {
      ++homeless_;
      continue;
    }
    waiting.want.homes.clear();
    waiting.demand.reset();
    waiting.homeless_since.reset();
  }
}

Capacity LeaseQueue::capacity(const LeaseTable& table, const Resources& each) const {
  const auto& extent = table.extent(each);
  Capacity capacity{.trials = extent.trials, .queued = !waiting_.empty()};
  if (extent.trials == 0) return capacity;
  auto set_aside = homeless_;
  if (each.gpus > 0) {
    capacity.trials = std::min(extent.trials, table.held() + lookahead(extent));
    for (const auto& [trial, waiting] : waiting_) {
      if (!waiting.hopeless || waiting.want.need.gpu_floor == 0) continue;
      ++set_aside;
      capacity.orphans += floor_of(waiting.want.need, extent.gpu) > extent.gpu.usable ? 1 : 0;
    }
  }
  capacity.trials += std::min(set_aside, most_set_aside);
  return capacity;
}

std::optional<std::string> LeaseQueue::find_blockage(const LeaseTable& table) const {
  if (table.held() > 0 || waiting_.empty()) return std::nullopt;
  const auto& want = waiting_.begin()->second.want;
  if (waiting_.begin()->second.homeless_since) {
    std::set homes(want.homes.begin(), want.homes.end());
    homes.erase("");
    return fmt::format(
        "trial {} waits for {} its {{trial_dir}}, for up to cluster.pinned_timeout", want.trial,
        homes.empty() ? "a node that sees" : fmt::format("{}, with", fmt::join(homes, " and ")));
  }
  if (want.resources.gpus == 0) return std::nullopt;
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> uses;
  for (const auto& [name, node] : table.nodes()) {
    if (!node.offered) continue;
    for (const auto& info : node.offered->gpus) {
      const auto& gpu = node.gpus.at(info.uuid);
      // These pass by themselves in a moment, but a broken device is never seen to give memory back.
      const bool is_returning = gpu.status().returning > 0 && gpu.status().health != GpuHealth::quarantined;
      if (!gpu.is_known() || is_returning || !gpu.status().claims.empty()) return std::nullopt;
      if (uses.size() < most_listed) uses.push_back(describe_use(gpu));
    }
  }
  if (uses.empty()) return std::nullopt;
  std::ranges::sort(uses);
  const auto floor = floor_of(want.need, table.extent(want.resources).gpu);
  const auto least = std::max(floor, want.resources.gpu_memory.bytes);
  return fmt::format("trial {} waits for {}: {}", want.trial,
                     least > 0 ? bytes_text(least) + " of GPU memory" : "room on a GPU",
                     fmt::join(uses, "; "));
}

}  // namespace perdure

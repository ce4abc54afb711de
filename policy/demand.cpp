#include "policy/demand.hpp"

#include "policy/margins.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

constexpr std::size_t growths_kept = 16;

/// More than this is a leak, which is better met by recycling than by room.
constexpr double most_growth = 1.5;

/// One that failed before it reported may have stopped short of its peak, and one from before a cloning had
/// other parameters.
bool shows_need(const AttemptRecord& attempt) {
  return !attempt.params && (attempt.step != attempt.from_step || attempt.outcome == Outcome::completed);
}

bool exceeds(std::uint64_t latest, std::uint64_t told) {
  return latest > told + told / 20;
}

}  // namespace

std::optional<Measured> measurement_of(const TrialRecord& trial) {
  Measured measured{.trial = trial.id};
  std::uint64_t early = 0;
  for (const auto& attempt : trial.attempts) {
    if (!shows_need(attempt)) continue;
    measured.host_peak = std::max(measured.host_peak, attempt.host_memory.level.peak);
    measured.gpu_peak = std::max(measured.gpu_peak, attempt.gpu_memory.level.peak);
    if (early == 0) early = attempt.gpu_memory.early;
  }
  if (early > 0 && has_succeeded(trial.state))
    measured.gpu_growth = static_cast<double>(measured.gpu_peak) / static_cast<double>(early);
  // An attempt has no leases if a repair of the journal could not find them.
  if (trial.state == TrialState::infeasible && !trial.attempts.back().ranks.empty()) {
    const auto& last = trial.attempts.back();
    if (last.outcome == Outcome::gpu_oom) measured.gpu_peak = last.ranks.front().most_gpu_memory;
    if (last.outcome == Outcome::host_oom) measured.host_peak = last.ranks.front().most_memory;
  }
  if (measured.host_peak == 0 && measured.gpu_peak == 0) return std::nullopt;
  measured.params = trial.params;
  return measured;
}

bool is_news(const Measured& latest, const Measured& told) {
  return exceeds(latest.host_peak, told.host_peak) || exceeds(latest.gpu_peak, told.gpu_peak) ||
         latest.gpu_growth != told.gpu_growth;
}

WantLease want_for(const Resources& resources, const TrialRecord& trial) {
  WantLease want{.trial = trial.id,
                 .resources = resources,
                 .attempt = static_cast<std::uint32_t>(trial.attempts.size() + 1),
                 .params = trial.params,
                 .need = trial.need};
  for (const auto& attempt : trial.attempts) {
    // A fresh process starts again from below whatever has leaked.
    const auto& curve = attempt.gpu_memory;
    if (shows_need(attempt)) want.known_gpu_peak = trial.need.grows ? curve.early : curve.level.peak;
  }
  return want;
}

void DemandEstimator::observe(const Measured& measured) {
  host_.observe(measured.trial, measured.params, measured.host_peak);
  gpu_.observe(measured.trial, measured.params, measured.gpu_peak);
  if (measured.gpu_growth > 0) growths_[measured.trial] = measured.gpu_growth;
  if (growths_.size() > growths_kept) growths_.erase(growths_.begin());
}

Demand DemandEstimator::demand_for(const WantLease& want, std::uint64_t host_share) {
  Demand demand{.resources = want.resources, .need = want.need, .homes = want.homes, .avoid = want.avoid};
  // Where the largest trial so far fits its share, a fit would only slow a search of many small trials.
  if (const auto ample = scaled(host_.highest(), 1.25); ample > 0 && !want.resources.memory)
    demand.host_estimate = ample <= host_share ? ample : host_.predict(want.params)->ample;

  if (want.resources.gpus == 0 || is_limit(want.resources.gpu_memory)) return demand;
  const auto known = want.known_gpu_peak;
  if (const auto peak = known > 0 ? PeakEstimate{known, known} : gpu_.predict(want.params))
    demand.gpu_estimate = {with_headroom(peak->least), with_headroom(peak->ample)};
  if (want.resources.gpu_memory.kind == GpuMemoryKind::measured && !want.need.grows)
    demand.trim = Trim{usual_growth()};
  return demand;
}

double DemandEstimator::usual_growth() const {
  std::vector<double> sorted;
  sorted.reserve(growths_.size());
  for (const auto& [trial, growth] : growths_) sorted.push_back(growth);
  std::ranges::sort(sorted);
  return sorted.empty() ? 1 : std::clamp(sorted[sorted.size() * 3 / 4], 1.0, most_growth);
}

}  // namespace perdure

#pragma once

#include <map>
#include <optional>
#include <perdure/run_state.hpp>

#include "policy/peak_model.hpp"

// From what trials have been seen to use, to what the next one should be given.
namespace perdure {

/// What a waiting trial is to get. An estimate gives way to what can be had; a need does not.
struct Demand {
  Resources resources{};
  MemoryNeed need{};
  /// Nothing while no peak is known.
  std::optional<std::uint64_t> host_estimate{};
  std::optional<PeakEstimate> gpu_estimate{};
  std::optional<Trim> trim{};
  /// These two are as in `WantLease`.
  std::vector<std::string> homes{};
  std::vector<std::string> avoid{};
};

/// Nothing until the trial has shown a peak that says something about others.
std::optional<Measured> measurement_of(const TrialRecord& trial);

/// Whether placement, which was told `told`, would gain from hearing `latest`.
bool is_news(const Measured& latest, const Measured& told);

/// The request for the trial's next attempt.
WantLease want_for(const Resources& resources, const TrialRecord& trial);

class DemandEstimator {
 public:
  void observe(const Measured& measured);

  /// `host_share` is the host memory that a trial gets when every CPU is in use.
  Demand demand_for(const WantLease& want, std::uint64_t host_share);

 private:
  [[nodiscard]] double usual_growth() const;

  PeakModel host_;
  PeakModel gpu_;
  std::map<TrialId, double> growths_;
};

}  // namespace perdure

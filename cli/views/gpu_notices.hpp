#pragma once

#include <chrono>
#include <perdure/run_state.hpp>
#include <string>
#include <unordered_set>
#include <vector>

#include "cli/views/throttle.hpp"

namespace perdure {

/// What the progress log says of one session's devices, and of trials that use them wastefully.
class GpuNotices {
 public:
  [[nodiscard]] const std::vector<GpuCondition>& known() const { return known_; }

  std::vector<std::string> on_change(const GpuCondition& gpu, bool with_node, Time now);

  /// A warning, at most once for each trial, if this attempt resumed and then peaked above a fresh start.
  std::vector<std::string> check_resume(const TrialRecord& trial, std::uint32_t attempt, Time now);

  /// Once, for a search that gives each trial a whole device and does not need to.
  std::vector<std::string> check_packing(const Resources& resources, const TrialRecord& trial);

 private:
  bool weighed_packing_ = false;
  std::vector<GpuCondition> known_;
  std::unordered_set<TrialId> warned_;
  /// A cluster may have thousands.
  Throttle sightings_{64, std::chrono::seconds(10)};
  Throttle changes_{30, std::chrono::seconds(10)};
  /// The cause is in the program, so every trial tends to show it.
  Throttle resumes_{3, std::chrono::minutes(10)};
};

}  // namespace perdure

#pragma once

#include <optional>
#include <perdure/schema/gpus.hpp>

namespace perdure {

/// Whether a device can take a new trial, from what its driver says and what trials have met on it.
class GpuHealthWatch {
 public:
  /// `occupied` says that trials are on it, or that their memory has yet to come back.
  void observe(const GpuSight& sight, std::uint64_t outside, bool occupied, Time now);

  /// An attempt found it busy or faulty, though the driver may show no cause. It is left alone for a while.
  void note_setback(std::uint64_t outside, bool exclusive, Time now);
  void note_success() { setbacks_ = 0; }

  [[nodiscard]] GpuHealth health() const { return health_; }
  [[nodiscard]] const std::string& detail() const { return detail_; }

 private:
  void quarantine(std::string reason);
  [[nodiscard]] std::string why_busy(const GpuSight& sight, bool occupied, Time now) const;

  GpuHealth health_ = GpuHealth::usable;
  std::string detail_;
  std::optional<Time> unreadable_since_;
  std::size_t setbacks_ = 0;
  Time resting_until_;
  std::uint64_t outside_at_setback_ = 0;
};

}  // namespace perdure

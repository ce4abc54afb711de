#pragma once

#include <map>
#include <optional>
#include <perdure/schema/gpus.hpp>

#include "messages/bytes.hpp"
#include "policy/demand.hpp"

namespace perdure {

/// A demand for GPU memory, cut down to what the run's devices could give.
struct GpuAsk {
  std::uint64_t bytes = 0;
  /// What it takes if there is room.
  std::uint64_t ample = 0;
  /// Of the device, which is what makes a share larger.
  std::uint64_t least_capacity = 0;
  bool alone = false;
  /// Nothing is known of its size, so it takes all the room that it finds.
  bool cautious = false;
};

/// The largest of the devices that suit a trial: of all, of those not quarantined, and by what strangers
/// leave.
struct GpuExtent {
  std::uint64_t capacity = 0;
  std::uint64_t usable = 0;
  std::uint64_t attainable = 0;
};

/// What the trial waits for, however long.
std::uint64_t floor_of(const MemoryNeed& need, GpuExtent largest);

GpuAsk ask_of(const Demand& demand, GpuExtent largest);

/// One device, as placement sees it: its latest status, and the leases that the status may not show yet.
class GpuRoom {
 public:
  /// False if it is no newer than the last.
  bool update(const GpuStatus& status);
  /// Its node's next incarnation numbers its statuses afresh.
  void forget_status();
  void hold(const AttemptKey& key, const GpuLease& lease);
  void release(TrialId trial);

  /// The lease that the trial would need here, if it could ever have one while strangers keep what they hold.
  [[nodiscard]] std::optional<GpuLease> requirement(const Resources& resources, const GpuAsk& ask) const;

  /// The lease that it can have now. Another search that has waited from before `since` goes first.
  [[nodiscard]] std::optional<GpuLease> offer(const Resources& resources, const GpuAsk& ask,
                                              Time since) const;

  [[nodiscard]] std::uint64_t attainable() const { return excess(info.capacity, status_.outside); }
  [[nodiscard]] std::uint64_t room() const;
  [[nodiscard]] std::uint32_t tenants() const { return ours_.tenants + status_.rivals.tenants; }
  [[nodiscard]] bool is_known() const { return status_.serial > 0; }
  [[nodiscard]] bool is_usable() const { return is_known() && status_.health == GpuHealth::usable; }
  [[nodiscard]] const GpuStatus& status() const { return status_; }
  [[nodiscard]] GpuCondition condition(const std::string& node) const;

  GpuInfo info;

 private:
  void add_up();

  GpuStatus status_;
  std::map<TrialId, GpuClaim> leased_;
  LedgerEntry ours_;
};

/// Whether people who know `told` should hear of the change.
bool is_worth_telling(const GpuCondition& latest, const GpuCondition& told);

}  // namespace perdure

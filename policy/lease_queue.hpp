#pragma once

#include <map>
#include <optional>
#include <vector>

#include "policy/placement.hpp"

namespace perdure {

/// The trials that wait for a lease. The oldest that fits goes first. One that has been overtaken often
/// enough has the place where it is nearest to fitting kept for it, so small trials cannot starve a large
/// one.
class LeaseQueue {
 public:
  struct Round {
    std::vector<HeldLease> grants{};
    /// By device: what the first trial that did not fit asks other searches to leave.
    std::map<std::string, Wish> wishes{};
  };

  void add(WantLease want, Time now);
  void remove(TrialId trial) { waiting_.erase(trial); }
  void learn(const Measured& measured);
  void stop_avoiding(const std::string& node);

  /// Enters the grants in the table.
  Round serve(LeaseTable& table, Time now);

  /// A trial whose homes have not been able to hold it for that long may then go anywhere.
  void unpin_homeless(const LeaseTable& table, Duration patience, Time now);

  /// How many trials the experiment should keep alive.
  [[nodiscard]] Capacity capacity(const LeaseTable& table, const Resources& each) const;

  /// If nothing runs, and the devices are held by others or a node is away: what the first trial waits for.
  [[nodiscard]] std::optional<std::string> find_blockage(const LeaseTable& table) const;

 private:
  struct Waiting {
    WantLease want;
    std::optional<Demand> demand{};  // Nothing when there is more to go by.
    std::uint64_t overtaken = 0;
    bool hopeless = false;  // Until a stranger leaves.
    std::optional<Time> homeless_since{};
  };

  std::map<TrialId, Waiting> waiting_;
  DemandEstimator estimator_;
  std::uint64_t homeless_ = 0;  // As last counted.
  Time since_;                  // The last grant, or the start of the wait.
};

}  // namespace perdure

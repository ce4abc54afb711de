#pragma once

#include <deque>
#include <map>
#include <optional>
#include <perdure/run_state.hpp>

// How long before a job's end its trials must be asked to checkpoint. Pure.
namespace perdure::cluster {

/// Each is zero until it has been measured.
struct SaveTimes {
  /// From the start of an attempt, or one chance to save, to the next chance.
  Duration wait{};
  /// From being told to save to the commit.
  Duration save{};

  bool operator==(const SaveTimes&) const = default;
};

struct DrainPlan {
  /// How long before the end trials are asked to checkpoint.
  Duration lead{};
  /// How long before it those that are left are killed, so that the session ends in good order.
  Duration last_call{};
  /// What trials need, if `failure.shutdown_grace` is less.
  std::optional<Duration> grace_needed{};
};

/// `length` is from the session's start to the job's end, and at least half of it goes to work.
DrainPlan plan_drain(SaveTimes times, Duration length, Duration shutdown_grace);

/// Follows a session's events, and knows the longest recent times.
class SaveTimer {
 public:
  /// Takes in what an earlier session has measured.
  void recall(SaveTimes times, Time now);
  /// The same from the pace of unfinished trials' last attempts.
  void recall(const RunState& state, Time now);

  void observe(const Event& event);

  [[nodiscard]] SaveTimes longest() const { return {waits_.longest(), saves_.longest()}; }

 private:
  /// Forgets a sample when a later one shows that it is old, so that one stall does not count for days.
  class RecentLongest {
   public:
    void add(Duration sample, Time now);
    [[nodiscard]] Duration longest() const { return samples_.empty() ? Duration() : samples_.front().first; }

   private:
    /// Oldest first, and each longer than all after it.
    std::deque<std::pair<Duration, Time>> samples_;
  };

  void note_chance(TrialId trial, Time now);

  RecentLongest waits_;
  RecentLongest saves_;
  /// For each running trial, its start, its last chance to save, or its last commit.
  std::map<TrialId, Time> marks_;
};

}  // namespace perdure::cluster

#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <perdure/schema/process.hpp>
#include <set>
#include <string>

namespace perdure {

/// Answers a replayed trial. It has it save as often as a run would, since that is code to debug too, and
/// ends it at its own limits; no scheduler compares it with others.
class ReplayReferee {
 public:
  ReplayReferee(const Settings& settings, std::uint64_t from_step)
      : settings_(settings), judged_step_(from_step) {}

  /// Rank 0's reports, in order. `running_time` counts the replay alone.
  void judge(const Report& report, Duration running_time);

  /// For any rank's report of that step; nothing until rank 0 has made its own.
  [[nodiscard]] std::optional<Verdict> verdict_on(std::uint64_t step, SaveOffer offer) const;

  [[nodiscard]] const std::optional<Stop>& stop() const { return stop_; }

 private:
  const Settings& settings_;
  std::uint64_t judged_step_;
  std::optional<Stop> stop_;
  Duration saved_at_{};
  /// Other ranks may be any number of steps behind rank 0.
  std::set<std::uint64_t> steps_to_save_;
};

}  // namespace perdure

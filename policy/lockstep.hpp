#pragma once

#include <compare>
#include <optional>
#include <perdure/run_state.hpp>

// How the ranks of a gang keep in step. Only rank 0, the leader, is judged and journalled. A follower gets
// the verdict that the leader got at the same point, which the attempt's record is enough to tell: the leader
// gets past a point only if the verdict there was to go on, or if every rank has saved there.
namespace perdure {

/// A point in an attempt. Logs are counted from the last report, so a leader may log alone.
struct StepPoint {
  std::uint64_t reports = 0;
  std::uint64_t logs = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison's category.
  auto operator<=>(const StepPoint&) const = default;
};

inline StepPoint point_of(const Request& request) {
  return {request.reports, request.logs};
}

/// Of the leader's last request that is journalled.
inline StepPoint point_of(const AttemptRecord& attempt) {
  return {attempt.step - attempt.from_step, attempt.logs};
}

/// Nothing while the follower has to wait: for the leader to get as far, or for the checkpoint to commit.
std::optional<Instruction> instruction_for_follower(const AttemptRecord& attempt, const Request& request);

}  // namespace perdure

#include "policy/lockstep.hpp"

#include "policy/failure.hpp"
#include "policy/verdict.hpp"

namespace perdure {

std::optional<Instruction> instruction_for_follower(const AttemptRecord& attempt, const Request& request) {
  const auto order = point_of(request) <=> point_of(attempt);
  if (std::is_lt(order)) return Instruction::proceed;
  if (agreed_outcome(attempt)) return Instruction::stop;
  // Such a point decides nothing, so the leader need never come to it.
  const auto* log = std::get_if<Log>(&request.body);
  if (log != nullptr && log->save == SaveOffer::no && !attempt.saves_in_logs) return Instruction::proceed;
  const bool awaits_commit = attempt.verdict.save && std::holds_alternative<Saved>(request.body);
  if (std::is_gt(order) || awaits_commit) return std::nullopt;
  return instruction_for(attempt.verdict);
}

}  // namespace perdure

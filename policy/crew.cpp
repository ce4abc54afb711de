#include "policy/crew.hpp"

#include <algorithm>
#include <ranges>

#include "policy/exits.hpp"

namespace perdure {
namespace {

void raise_to(MemoryLevel& worst, const MemoryLevel& other) {
  if (other.peak > worst.peak) worst = other;
}

}  // namespace

bool RankNews::exited_cleanly() const {
  return exited && is_clean_exit(exited->exit);
}

bool RankNews::failed() const {
  return exited && (exited->hung || (!exited->exit.terminated && !exited_cleanly()));
}

Crew::Crew(const AttemptRecord& attempt, Time now) : ranks_(attempt.ranks.size()), served_at_(now) {
  // The head's own processes ended with the session that started them.
  for (const auto& lease : attempt.ranks) {
    if (attempt.adopted && lease.incarnation == 0)
      note({.name = lease.node, .state = NodeState::left}, attempt);
  }
}

void Crew::note(const Launched& launched, Time /*now*/) {
  auto& rank = ranks_.at(launched.key.rank);
  rank.launched = true;
  if (!rank.ready && !launched.fresh_because.empty()) fresh_because_ = launched.fresh_because;
  rank.ready = rank.ready || launched.ready;
  if (launched.key.rank == 0) rendezvous_ = launched.rendezvous;
  if (launched.silent_after && *launched.silent_after >= rank.sequence) rank.silent = true;
}

void Crew::note(Request request, Time now) {
  auto& rank = ranks_.at(request.key.rank);
  rank.launched = true;
  if (request.sequence < rank.sequence) return;
  if (request.sequence > rank.sequence) rank.silent = false;
  if (request.sequence > rank.sequence || !rank.request) rank.asked_at = now;
  rank.sequence = request.sequence;
  rank.point = point_of(request);
  rank.memory = request.memory;
  rank.request = std::move(request);
}

void Crew::note(Exited exited, Time now) {
  auto& rank = ranks_.at(exited.key.rank);
  const auto failed_at = now - exited.age - exited.exit.lingered;
  rank.failed_at = rank.exited ? std::min(rank.failed_at, failed_at) : failed_at;
  if (!rank.exited) rank.exit_first_heard = now;
  rank.exit_last_heard = now;
  rank.exited = std::move(exited);
}

void Crew::note(const NodeRecord& node, const AttemptRecord& attempt) {
  if (is_attached(node.state)) return;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    const auto& lease = attempt.ranks[rank];
    if (lease.node == node.name && lease.incarnation == node.incarnation) ranks_[rank].lost = node;
  }
}

std::optional<Request> Crew::take_leaders_request(const AttemptRecord& attempt, Time now) {
  auto& asked = ranks_.front().request;
  if (!asked) return std::nullopt;
  const auto has_saved = [&](const RankNews& rank) {
    return rank.request && std::holds_alternative<Saved>(rank.request->body) &&
           rank.point == point_of(attempt);
  };
  const bool would_commit = attempt.verdict.save && asked->sequence == attempt.sequence + 1 &&
                            std::holds_alternative<Saved>(asked->body);
  if (would_commit && !std::ranges::all_of(ranks_ | std::views::drop(1), has_saved)) return std::nullopt;
  for (const auto& rank : ranks_) {
    raise_to(asked->memory.host, rank.memory.host);
    raise_to(asked->memory.gpu, rank.memory.gpu);
  }
  served_at_ = now;
  return std::exchange(asked, std::nullopt);
}

std::vector<Answer> Crew::take_answers_for_followers(TrialId trial, const AttemptRecord& attempt, Time now) {
  std::vector<Answer> answers;
  for (auto& rank : ranks_ | std::views::drop(1)) {
    const auto instruction = rank.request ? instruction_for_follower(attempt, *rank.request) : std::nullopt;
    if (!instruction) continue;
    answers.push_back(
        {rank.request->key, rank.sequence, *instruction, {trial, attempt.number, attempt.sequence}});
    if (instruction == Instruction::proceed) rank.passed = rank.point;
    rank.request.reset();
    served_at_ = now;
  }
  return answers;
}

std::vector<std::uint32_t> Crew::ranks_to_launch() const {
  std::vector<std::uint32_t> missing;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    if (!ranks_[rank].launched && !ranks_[rank].has_ended()) missing.push_back(rank);
  }
  if (missing.empty() || rendezvous_.port != 0) return missing;
  // Only the leader's node can say where they meet. One that has lost the leader would start it anew.
  if (leader().lost) return {};
  return {0};
}

bool Crew::has_a_follower_passed(StepPoint point) const {
  return std::ranges::any_of(ranks_, [&](const RankNews& rank) { return rank.passed >= point; });
}

bool Crew::has_ended() const {
  return std::ranges::all_of(ranks_, &RankNews::has_ended);
}

}  // namespace perdure

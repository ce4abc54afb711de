// The invariants of agents and gangs.

#include <algorithm>

#include "sim/faulty_seams.hpp"
#include "sim/invariants.hpp"
#include "sim/virtual_launcher.hpp"

namespace perdure::sim {
namespace {

std::string variable_in(const ProcessSpec& spec, std::string_view name) {
  const auto found = std::ranges::find(spec.env, name, &Variable::name);
  return found == spec.env.end() ? "" : found->value;
}

}  // namespace

void Invariants::heartbeat_heard(const std::string& node, std::uint64_t incarnation) {
  heard_at_[{node, incarnation}] = simulation_.now();
}

void Invariants::node_died(std::size_t node) {
  const auto keys = use_[node].processes;
  for (const auto& key : keys) note_death(key);
}

void Invariants::actor_restarted(const std::string& actor, const std::string& reason) {
  require(reason == "it was killed" || reason.starts_with(injected_prefix),
          "the {} actor crashed by itself: {}", actor, reason);
}

std::vector<std::pair<AttemptKey, std::size_t>> Invariants::fellows_of(const AttemptKey& key) const {
  std::vector<std::pair<AttemptKey, std::size_t>> fellows;
  for (auto other = attempts_.lower_bound({key.trial, key.attempt, 0});
       other != attempts_.end() && other->first.trial == key.trial && other->first.attempt == key.attempt;
       ++other) {
    if (other->first != key && other->second.alive) fellows.emplace_back(other->first, other->second.node);
  }
  return fellows;
}

bool Invariants::is_given_up(const RankLease& lease) const {
  if (lease.incarnation == 0) return false;
  const auto& node = state_.nodes.at(lease.node);
  return node.incarnation != lease.incarnation || !is_attached(node.state);
}

/// Training on a node that can be heard is never thrown away, not even by a new session.
void Invariants::check_node_change(const NodeRecord& node, Time time) {
  const auto known = state_.nodes.find(node.name);
  if (known != state_.nodes.end()) {
    const auto& before = known->second;
    const bool is_later =
        node.incarnation == before.incarnation
            ? is_attached(before.state) && (node.state > before.state || node.set_aside != before.set_aside)
            : node.incarnation > before.incarnation && !is_attached(before.state);
    require(is_later, "node {} went from {} to {}", node.name, name_of(before.state), name_of(node.state));
  }
  if (is_attached(node.state) || resources_changed_) return;
  const auto counts = [&](const AttemptKey& key) {
    const auto& attempt = state_.trials.at(key.trial).record.attempts.at(key.attempt - 1);
    return !attempt.outcome && attempt.ranks.at(key.rank).incarnation == node.incarnation;
  };
  // A heartbeat may be on its way to placement just as that decides.
  const auto heard = heard_at_.find({node.name, node.incarnation});
  const bool was_silent = heard == heard_at_.end() || heard->second >= time ||
                          time - heard->second >= state_.definition.settings.cluster.node_timeout;
  require(was_silent || std::ranges::none_of(use_[node_number(node.name)].processes, counts),
          "node {} was given up with its trials, though it could be heard", node.name);
}

void Invariants::check_gang_start(const ProcessSpec& spec, Attempt& attempt) {
  if (spec.world_size == 1) return;
  attempt.rendezvous = variable_in(spec, "MASTER_ADDR") + ":" + variable_in(spec, "MASTER_PORT");
  require(!attempt.rendezvous.starts_with(':') && !attempt.rendezvous.ends_with(":0"),
          "{} was not told where to meet", describe(spec.key));
  for (const auto& [key, node] : fellows_of(spec.key)) {
    const auto& fellow = attempts_.at(key);
    require(fellow.rendezvous == attempt.rendezvous &&
                (node == attempt.node || !attempt.rendezvous.starts_with("127.")),
            "{} cannot meet its other ranks", describe(spec.key));
    require(std::ranges::find_first_of(attempt.gpus, fellow.gpus) == attempt.gpus.end(),
            "{} shares a GPU with another of its ranks", describe(spec.key));
  }
}

void Invariants::check_gang_answer(const AttemptKey& key, const Attempt& attempt, Instruction instruction) {
  const bool has_saved = attempt.requests.back().is_null();
  auto& verdicts = attempts_[{key.trial, key.attempt, 0}].verdicts;
  const auto first = verdicts.try_emplace({attempt.point, has_saved}, instruction).first->second;
  require(first == instruction, "{} was told to {} where another rank was told to {}", describe(key),
          name_of(instruction), name_of(first));
  const auto& record = state_.trials.at(key.trial).record.attempts.at(key.attempt - 1);
  const bool decides_nothing =
      attempt.point.logs > 0 && instruction == Instruction::proceed && !record.saves_in_logs;
  require(attempt.point <= point_of(record) || (key.rank > 0 && decides_nothing),
          "{} was answered ahead of the journal", describe(key));
}

}  // namespace perdure::sim

#include "policy/probation.hpp"

#include <algorithm>

#include "policy/exits.hpp"

namespace perdure {
namespace {

/// One may be chance.
constexpr std::uint32_t trials_that_condemn_a_node = 2;

}  // namespace

Probation::Findings Probation::hear_life(const std::string& node, TrialId trial) {
  Findings findings{.proves_its_node = !std::exchange(nodes_[node].is_proven, true)};
  const auto failures = failed_on_.extract(trial);
  if (!failures) return findings;
  for (const auto& name : failures.mapped()) {
    auto& suspect = nodes_[name];
    if (!suspect.is_proven && ++suspect.trials_that_ran_elsewhere == trials_that_condemn_a_node)
      findings.unfit_nodes.push_back(name);
  }
  return findings;
}

void Probation::hear_exit(const std::string& node, const Exited& exited) {
  const auto& exit = exited.exit;
  const bool failed_by_itself = exited.hung || (!is_clean_exit(exit) && !exit.terminated && !exit.secondary);
  if (failed_by_itself && exit.symptom == Symptom::unknown && !is_proven(node))
    failed_on_[exited.key.trial].insert(node);
}

std::vector<std::string> Probation::nodes_to_avoid(TrialId trial) const {
  std::vector<std::string> names;
  if (const auto failures = failed_on_.find(trial); failures != failed_on_.end()) {
    std::ranges::copy_if(failures->second, std::back_inserter(names),
                         [this](const std::string& node) { return !is_proven(node); });
  }
  return names;
}

void Probation::mark(TrialId trial, std::vector<RankLease>& ranks, std::size_t nodes_in_all) const {
  const auto avoided = nodes_to_avoid(trial);
  std::set tried(avoided.begin(), avoided.end());
  for (const auto& rank : ranks) {
    if (std::ranges::count(avoided, rank.node) > 0) return;
    tried.insert(rank.node);
  }
  for (auto& rank : ranks) rank.on_probation = tried.size() < nodes_in_all && !is_proven(rank.node);
}

bool Probation::is_proven(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() && found->second.is_proven;
}

bool may_blame_its_node(const AttemptRecord& attempt) {
  return attempt.sequence == 0 && std::ranges::any_of(attempt.ranks, &RankLease::on_probation);
}

bool has_filled_its_own_disk(const Exit& exit, bool own_disk) {
  return own_disk && exit.disk_full && !exit.full_on_head && !exit.terminated;
}

}  // namespace perdure

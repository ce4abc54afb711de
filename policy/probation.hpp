#pragma once

#include <map>
#include <perdure/run_state.hpp>
#include <set>
#include <string>
#include <vector>

namespace perdure {

/// Tells a node on which the program cannot start, as for a missing package, from a program that cannot start
/// anywhere. Such a node is always free, so without this it would fail the whole search.
///
/// Nothing here is journalled. Forgetting it costs a trial a try or two more, free of charge.
class Probation {
 public:
  /// What a sign of life has shown.
  struct Findings {
    bool proves_its_node = false;
    /// Trials that failed on these have run elsewhere, and none has run there.
    std::vector<std::string> unfit_nodes{};
  };

  Findings hear_life(const std::string& node, TrialId trial);
  void hear_exit(const std::string& node, const Exited& exited);

  /// Its agent has started afresh, or it is to have another chance.
  void forget_node(const std::string& node) { nodes_.erase(node); }
  void forget_trial(TrialId trial) { failed_on_.erase(trial); }

  [[nodiscard]] std::vector<std::string> nodes_to_avoid(TrialId trial) const;

  /// Marks the ranks on unproven nodes, if the trial would have somewhere else to try.
  void mark(TrialId trial, std::vector<RankLease>& ranks, std::size_t nodes_in_all) const;

 private:
  struct Standing {
    bool is_proven = false;
    std::uint32_t trials_that_ran_elsewhere = 0;
  };

  [[nodiscard]] bool is_proven(const std::string& node) const;

  std::map<std::string, Standing> nodes_;
  std::map<TrialId, std::set<std::string>> failed_on_;
};

/// Whether the attempt sent nothing, on a node where none had yet.
bool may_blame_its_node(const AttemptRecord& attempt);

/// Whether a process failed for lack of room on a disk that is not the run directory's.
bool has_filled_its_own_disk(const Exit& exit, bool own_disk);

}  // namespace perdure

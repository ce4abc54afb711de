#pragma once

#include <map>
#include <mutex>
#include <perdure/run_state.hpp>
#include <perdure/schema/transfer.hpp>
#include <span>
#include <string>
#include <vector>

namespace perdure::cluster {

/// What the journal leads the head to expect from agents. Thread-safe, and no call blocks.
class Expectations {
 public:
  void on_commit(std::span<const Event> events, const RunState& state);

  /// Has the agent ask again if the session has yet to read its journal.
  void require_journal() const;

  [[nodiscard]] bool awaits(const CheckpointId& id) const;
  [[nodiscard]] bool awaits(const UploadPlace& place, const std::string& node) const;
  [[nodiscard]] bool has_started(const AttemptKey& key) const;

 private:
  struct AwaitedSave {
    CheckpointId id;
    /// Of each rank.
    std::vector<std::string> nodes;
  };

  void note(const TrialRecord& trial);

  mutable std::mutex mutex_;
  bool has_journal_ = false;
  std::map<TrialId, AwaitedSave> saves_;
  /// For each trial, the ranks of each attempt.
  std::vector<std::vector<std::size_t>> ranks_;
};

}  // namespace perdure::cluster

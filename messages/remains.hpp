#pragma once

#include <map>
#include <optional>
#include <perdure/schema/events.hpp>
#include <string>
#include <vector>

#include "messages/keys.hpp"

namespace perdure {

/// Whatever can still be read in a damaged journal's files. Of a record there may be only an old version.
struct JournalRemains {
  std::map<std::uint64_t, Event> events{};
  /// The most events that any record of the run has counted.
  std::uint64_t events_written = 0;
  std::optional<Definition> definition{};
  /// The most advanced version of each.
  std::map<TrialId, TrialRecord> trials{};
  /// Any that a trial has ever held, by that trial.
  std::map<TrialId, std::map<CheckpointId, CheckpointRecord>> checkpoints{};
  /// For people.
  std::vector<std::string> unreadable{};
};

/// Greater for a later version of one trial's record, as far as that shows.
inline auto progress_of(const TrialRecord& trial) {
  const bool has_begun = !trial.attempts.empty();
  return std::tuple(trial.attempts.size(), has_begun ? trial.attempts.back().sequence : 0,
                    has_begun && trial.attempts.back().outcome.has_value());
}

}  // namespace perdure

#pragma once

#include <functional>
#include <perdure/run_state.hpp>
#include <string>
#include <vector>

#include "messages/remains.hpp"

namespace perdure {

struct MendedJournal {
  /// They apply in order, and have yet to be numbered.
  std::vector<Event> events;
  /// What is gone for good, for people.
  std::vector<std::string> losses;
};

/// Keeps every event that is left and can still be given a meaning. A trial's record stands in for those of
/// its events that are lost. Throws std::runtime_error if not even the run's settings are left.
MendedJournal mend_journal(JournalRemains remains,
                           const std::function<bool(const CheckpointId&)>& is_on_disk);

}  // namespace perdure

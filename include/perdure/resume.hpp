#pragma once

#include <perdure/basics.hpp>
#include <set>

namespace perdure {

/// What a new session does with trials that errored, or did not finish, in an earlier one.
struct Resume {
  enum class Errored : std::uint8_t {
    leave,
    retry,    // From their checkpoints, with a fresh failure budget.
    restart,  // From the beginning.
  };

  Errored errored = Errored::leave;
  std::set<TrialId> only{};      // Errored, or stopped by the user. Empty means all errored ones.
  bool skip_unfinished = false;  // Stops them where they are. New trials still start.
};

}  // namespace perdure

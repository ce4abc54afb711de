#pragma once

#include "cli/drill/yardstick.hpp"

namespace perdure::drill {

/// Where a resumed attempt's reports belong among those of the straight run.
struct Placement {
  const AttemptTrace* attempt;
  /// The index of the straight report that its first should equal. It may be past the end.
  std::size_t first;

  [[nodiscard]] std::size_t end() const {
    return first + attempt->readings.size() + attempt->lines_after_kill;
  }
};

/// One for each resumed attempt.
///
/// With an SDK the runtime knows the step. A program that prints is killed at no exact point and picks its
/// own checkpoint, so it may rightly repeat lines or lose one, and is placed by what it prints.
std::vector<Placement> place_resumed_attempts(const Evidence& evidence, const Yardstick& yardstick,
                                              bool prints);

}  // namespace perdure::drill

#pragma once

#include <optional>
#include <perdure/schema/records.hpp>
#include <string>

namespace perdure {

/// How one session of a run ended. Whatever it says, the run can be started again.
struct SessionEnd {
  /// Nothing if the runtime itself failed or was killed.
  std::optional<EndReason> reason{};
  /// Set when the session could not journal its own end.
  std::string problem{};
  /// That problem is one for `perdure verify --repair`.
  bool journal_is_damaged = false;
};

}  // namespace perdure

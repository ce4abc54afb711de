#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <string>

namespace perdure {

struct Headway {
  std::uint64_t finished = 0;
  /// Nothing for a search with no end.
  std::optional<std::uint64_t> total{};
  /// From 0 to 1; a trial that is under way counts in part.
  std::optional<double> fraction{};
  Duration elapsed{};
  std::optional<Duration> left{};
};

/// Takes the rest of the search to go at the pace of what is done. Of a run that is not live, `now` is the
/// time of its last event.
Headway headway_of(const RunState& state, Time now);

/// "12/50 done, about 3m 5s left".
std::string headway_text(const Headway& headway);

}  // namespace perdure

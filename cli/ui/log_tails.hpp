#pragma once

#include <perdure/run_state.hpp>
#include <string>

#include "messages/layout.hpp"

namespace perdure {

/// About `most_bytes` from the end of a trial's output, as a terminal would have shown it: without colours,
/// and with only the last state of each progress bar. Of a gang's attempt, it is the rank's that failed, or
/// rank 0's.
std::string log_tail(const RunLayout& layout, const TrialRecord& trial, std::size_t most_bytes);

}  // namespace perdure

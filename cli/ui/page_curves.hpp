#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/queries/followed_run.hpp"

namespace perdure {

/// The learning curves of the trials that have changed after the revision `since`.
Json curves_json(const FollowedRun& run, const std::string& metric, std::uint64_t since);

/// The reported keys that hold numbers, the run's metric first.
std::vector<std::string> numeric_keys(const FollowedRun& run);

}  // namespace perdure

#pragma once

#include <chrono>
#include <perdure/basics.hpp>

namespace perdure {

/// For what happens outside a session's actors, which go by their `Clock`.
inline Time wall_time() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

}  // namespace perdure

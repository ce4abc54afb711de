#pragma once

#include <algorithm>
#include <perdure/schema/settings.hpp>

namespace perdure {

/// Both ends count silence in these, and not by the clock, so that one that was itself frozen blames nobody.
inline Duration heartbeat_interval(const ClusterSettings& cluster) {
  return std::clamp<Duration>(cluster.node_timeout / 15, std::chrono::milliseconds(20),
                              std::chrono::minutes(1));
}

}  // namespace perdure

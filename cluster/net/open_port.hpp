#pragma once

#include <cstdint>
#include <vector>

#include "cluster/net/address.hpp"
#include "host/unique_fd.hpp"

namespace perdure::cluster {

struct OpenPort {
  /// Listening, and non-blocking.
  UniqueFd socket;
  /// What agents are told to try, the likeliest first. Never empty.
  std::vector<HostPort> addresses;
};

/// For port 0, takes `earlier_port` if that is free, and else any. Throws std::runtime_error with the cause.
OpenPort open_port(const HostPort& wanted, std::uint16_t earlier_port = 0);

}  // namespace perdure::cluster

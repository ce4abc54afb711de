#pragma once

#include <chrono>
#include <cstddef>

// What both ends of a connection go by.
namespace perdure::cluster {

/// Ends with different numbers refuse each other. Raise it with any change that an older end would misread.
inline constexpr int link_protocol = 1;

using LinkClock = std::chrono::steady_clock;

/// For proving who one is, however the bytes trickle.
inline constexpr auto handshake_patience = std::chrono::seconds(5);

/// Each end says something this often...
inline constexpr auto pulse_interval = std::chrono::seconds(1);
/// ...and gives the connection up after hearing nothing for this long.
inline constexpr auto silence_patience = std::chrono::seconds(6);

/// Longer parcels are cut into pieces of this size.
inline constexpr std::size_t piece_bytes = std::size_t{32} << 10;

}  // namespace perdure::cluster

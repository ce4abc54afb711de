#pragma once

#include <chrono>
#include <cstdint>

#include "cluster/net/link_terms.hpp"
#include "cluster/net/uplink.hpp"

namespace perdure {

enum class AbsenceVerdict : std::uint8_t { wait, refused, abandoned, finished };

/// What an agent makes of a reason for not being connected that has held for this long.
constexpr AbsenceVerdict judge_absence(cluster::Disconnection::Kind kind, cluster::LinkClock::duration lasted,
                                       bool has_joined) {
  using Kind = cluster::Disconnection::Kind;
  if (kind == Kind::replaced) return AbsenceVerdict::abandoned;
  // A resume may be starting just now.
  if (kind == Kind::finished && lasted > std::chrono::seconds(5)) return AbsenceVerdict::finished;
  // It may have trials to keep, and whatever has the port now need not be the head that they wait for.
  if (has_joined) return AbsenceVerdict::wait;
  if (kind == Kind::refused) return AbsenceVerdict::refused;
  // By then the head has seen through the connection of a predecessor that died.
  if (kind == Kind::turned_away && lasted > 2 * cluster::silence_patience) return AbsenceVerdict::refused;
  return AbsenceVerdict::wait;
}

}  // namespace perdure

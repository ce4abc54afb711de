#include "cli/drill/alignment.hpp"

#include <algorithm>
#include <tuple>

namespace perdure::drill {
namespace {

/// Whether no judged key differs by more than noise explains.
bool agree(const Reading& straight, const Reading& other, const Yardstick& yardstick) {
  return std::ranges::all_of(other.metrics.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    const auto& [key, value] = entry;
    if (!yardstick.judges(key) || !straight.metrics.contains(key)) return true;
    return distance(straight.metrics.at(key), value) <= yardstick.limit(key);
  });
}

double total_distance(const Reading& straight, const Reading& other, const Yardstick& yardstick) {
  double total = 0;
  for (const auto& item : other.metrics.items()) {
    if (!yardstick.judges(item.key()) || !straight.metrics.contains(item.key())) continue;
    total += std::min(1.0, distance(straight.metrics.at(item.key()), item.value()));
  }
  return total;
}

/// `next` is the index after the last line of the attempt before. The program may have saved that step too.
std::size_t place_by_content(const Reading& line, std::size_t next, const Trace& straight,
                             const Yardstick& yardstick) {
  const auto& lines = straight.fresh();
  const auto mismatch = [&](std::size_t at) {
    const bool misnumbered = line.numbered && lines[at].step != line.step;
    const bool differs = !agree(lines[at], line, yardstick);
    const auto gap = std::max(at, next) - std::min(at, next);
    // An equal line counts however far back it is. One that merely comes close has to be near the kill.
    return std::tuple(misnumbered, differs, differs && gap > 1, total_distance(lines[at], line, yardstick),
                      gap);
  };
  const auto candidates = std::min(lines.size(), next + 2);
  std::size_t best = 0;
  for (std::size_t at = 1; at < candidates; ++at) {
    if (mismatch(at) < mismatch(best)) best = at;
  }
  if (line.numbered) return line.step > lines.back().step ? lines.size() : best;
  const bool may_be_past_the_end = straight.cut_short && next + 2 > lines.size();
  return may_be_past_the_end && !agree(lines[best], line, yardstick) ? lines.size() : best;
}

}  // namespace

std::vector<Placement> place_resumed_attempts(const Evidence& evidence, const Yardstick& yardstick,
                                              bool prints) {
  const auto& attempts = evidence.killed.attempts;
  std::vector<Placement> placements;
  Placement last{&attempts.front(), 0};
  for (std::size_t index = 1; index < attempts.size(); ++index) {
    const auto& attempt = attempts[index];
    std::size_t first = prints ? last.end() : attempt.from_step;
    if (prints && !attempt.readings.empty()) {
      first = place_by_content(attempt.readings.front(), first, evidence.straight, yardstick);
    }
    last = placements.emplace_back(Placement{&attempt, first});
  }
  return placements;
}

}  // namespace perdure::drill

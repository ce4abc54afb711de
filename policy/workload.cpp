#include "policy/workload.hpp"

#include <algorithm>

#include "messages/bytes.hpp"

namespace perdure {
namespace {

bool has_unstarted(const Workload& work) {
  return work.ready > 0 || work.paused > 0 || work.searcher_has_more;
}

bool stands_idle(const Workload& work) {
  return work.active == 0 && work.ready == 0 && !work.has_additions && !work.kept_open;
}

}  // namespace

std::uint64_t Workload::free_places() const {
  return excess(width, active + ready);
}

std::uint64_t Workload::places_for_new_trials() const {
  return searcher_has_more ? std::min(free_places(), room_on_disk.value_or(width)) : 0;
}

bool Workload::has_more_to_run() const {
  return has_unstarted(*this) || kept_open || held > 0;
}

bool Workload::others_wait() const {
  return capacity.queued || (active >= width && has_unstarted(*this));
}

Outlook Workload::outlook() const {
  if (searcher_has_more) return Outlook::new_trials;
  return stands_idle(*this) && held == 0 ? Outlook::last_call : Outlook::no_new_trials;
}

std::optional<EndReason> Workload::impasse() const {
  if (active > 0 && active == capacity.orphans && pausing == 0) return EndReason::no_device;
  if (!stands_idle(*this) || round_due) return std::nullopt;
  if (searcher_has_more) return room_on_disk == 0U ? std::optional(EndReason::disk_budget) : std::nullopt;
  const bool scheduler_had_its_chance = paused == 0 || free_places() > 0;
  return held > 0 && scheduler_had_its_chance ? std::optional(EndReason::paused) : std::nullopt;
}

EndReason Workload::last_word(const std::optional<Ending>& ending) const {
  if (!ending) return EndReason::exhausted;
  const auto reason = ending->reason;
  const bool cut_short =
      reason == EndReason::interrupted || reason == EndReason::paused || reason == EndReason::no_device;
  return cut_short && !has_more_to_run() ? EndReason::exhausted : reason;
}

}  // namespace perdure

#pragma once

#include <cstdint>
#include <optional>
#include <perdure/run_state.hpp>
#include <perdure/schema/head.hpp>
#include <perdure/search.hpp>

namespace perdure {

/// What a search has left to run, and the room that it has for that, at one moment.
struct Workload {
  /// How many trials may run at once.
  std::uint64_t width = 0;
  Capacity capacity{};
  /// How many new trials `checkpoints.disk_budget` allows.
  std::optional<std::uint64_t> room_on_disk{};

  /// Trials that have an actor, and those of them that have paused and are about to leave.
  std::uint64_t active = 0;
  std::uint64_t pausing = 0;
  /// As in `Lineup`.
  std::uint64_t ready = 0;
  std::uint64_t paused = 0;
  std::uint64_t held = 0;

  bool searcher_has_more = false;
  /// A host program may yet add trials, or has added some that are still to be created.
  bool kept_open = false;
  bool has_additions = false;
  /// Something has changed since the searcher and the scheduler were last asked.
  bool round_due = false;

  [[nodiscard]] std::uint64_t free_places() const;
  [[nodiscard]] std::uint64_t places_for_new_trials() const;
  [[nodiscard]] bool has_more_to_run() const;
  /// Whether a trial that paused would make way for another.
  [[nodiscard]] bool others_wait() const;
  [[nodiscard]] Outlook outlook() const;

  /// Why nothing that is left can run until the user acts, if that is so.
  [[nodiscard]] std::optional<EndReason> impasse() const;

  /// What the session's end is called. A search that was cut short with nothing left to run is complete.
  [[nodiscard]] EndReason last_word(const std::optional<Ending>& ending) const;
};

}  // namespace perdure

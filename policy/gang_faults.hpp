#pragma once

#include <optional>
#include <string>

#include "policy/crew.hpp"
#include "policy/failure.hpp"

// What can go wrong between the ranks of a gang, and who is to blame when an attempt is over.
namespace perdure {

/// Why the ranks can never meet again, if they cannot: their reports differ in number, or they all hang.
std::optional<Diagnosis> find_discord(const Settings& settings, const AttemptRecord& attempt,
                                      const Crew& crew, Time now);

/// Some ranks wait for one that shows no sign of coming, as when a program reports on rank 0 alone.
struct RankStall {
  Time since;
  std::string detail;
  /// The absent one may just be evaluating or saving, so this never ends the attempt.
  bool may_be_work = false;

  [[nodiscard]] Time worth_telling_at() const { return since + std::chrono::minutes(may_be_work ? 5 : 1); }
};

std::optional<RankStall> find_stall(const AttemptRecord& attempt, const Crew& crew);

/// When those that still run are to be ended, now that another rank has.
std::optional<Time> time_to_disband(const Settings& settings, const AttemptRecord& attempt, const Crew& crew);

/// The same, once the leader has finished its work.
std::optional<Time> time_to_end_stragglers(const Settings& settings, const Crew& crew);

/// How an attempt ended, or else when to ask again. With neither, more has to be heard first.
struct Inquest {
  std::optional<Diagnosis> diagnosis{};
  std::optional<Time> again_at{};
};

/// For a crew that has ended. `aborted` is why the head ended it, if it did.
Inquest hold_inquest(const Settings& settings, const TrialRecord& trial, const Crew& crew,
                     const std::optional<Diagnosis>& aborted, const std::optional<WindDown>& winding,
                     Time now);

/// For an attempt that was answered further than the journal now goes.
Diagnosis lost_with_the_power();

}  // namespace perdure

#pragma once

#include <optional>
#include <vector>

#include "actors/context.hpp"
#include "policy/crew.hpp"
#include "policy/failure.hpp"

namespace perdure {

/// The trial actor's dealings with the processes of its running attempt: it launches them, hears them, and
/// ends them. It journals nothing.
class AttemptDriver {
 public:
  /// Both references are the actor's, and stay current. The trial is running.
  AttemptDriver(const Context& context, const TrialRecord& trial, const std::optional<Ending>& ending);

  [[nodiscard]] Crew& crew() { return crew_; }
  [[nodiscard]] const std::optional<Diagnosis>& aborted() const { return aborted_; }

  /// Has every rank killed. The first reason stands.
  void abort(Diagnosis why);

  /// Sends the orders that are due, and returns when to call it again.
  std::optional<Time> steer();

  void answer_leader();
  void answer_followers();

  /// Once the attempt's end has committed.
  void dismiss();

 private:
  [[nodiscard]] const AttemptRecord& attempt() const { return trial_.attempts.back(); }
  [[nodiscard]] const Settings& settings() const { return context_.session.definition.settings; }
  [[nodiscard]] AttemptKey key_of(std::uint32_t rank) const { return {trial_.id, attempt().number, rank}; }
  [[nodiscard]] Time now() const { return context_.world.clock.now(); }

  [[nodiscard]] Steering choose_steering() const;
  Time launch(const std::vector<std::uint32_t>& ranks);
  Time terminate(Duration grace);
  void order(std::uint32_t rank, ToNode message);

  const Context& context_;
  const TrialRecord& trial_;
  const std::optional<Ending>& ending_;
  Crew crew_;
  std::optional<Diagnosis> aborted_;
  std::vector<Time> launch_again_at_;  // By rank.
  Time terminate_again_at_;
  bool killed_ = false;
};

}  // namespace perdure

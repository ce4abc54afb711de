#include "sim/steersman.hpp"

#include <fmt/format.h>

#include "messages/overloaded.hpp"
#include "messages/scheduling.hpp"

namespace perdure::sim {

Steersman::Steersman(std::uint64_t seed, SimulatedRun& run) : dice_(seed, 0, "steersman"), run_(run) {
  run_.subscribe([this](const Event& event) { see(event); });
  run_.subscribe_to_end([this](const SessionEnd&) { unanswered_.clear(); });
}

void Steersman::maybe_give_order() {
  if (trials_ == 0 || !dice_.chance(0.01)) return;
  using enum OrderVerb;
  if (dice_.chance(0.02))
    return give({.verb = dice_.one_of({pause, pause, pause, stop}), .at_once = dice_.chance(0.2)});
  // Mostly one that is under way, and often several orders for it in a row.
  const auto trial = trials_ - dice_.up_to(dice_.chance(0.7) ? std::min<std::uint64_t>(trials_, 4) : trials_);
  do {
    give({.verb = dice_.one_of({pause, pause, stop, retry, retry, retry}),
          .trial = trial,
          .at_once = dice_.chance(0.2)});
  } while (dice_.chance(0.3));
}

void Steersman::give(UserOrder order) {
  const auto ticket = tickets_++;
  const auto answered = [this, order, ticket](const OrderAnswer& answer) {
    if (unanswered_.empty() || ticket != *unanswered_.begin())
      problem_ = "an order was answered out of turn, twice, or after its session";
    unanswered_.erase(ticket);
    hear(order, answer);
  };
  if (run_.steer(order, answered)) unanswered_.insert(ticket);
}

void Steersman::hear(const UserOrder& order, const OrderAnswer& answer) {
  if (!answer.accepted || !order.trial || order.verb == OrderVerb::retry) return;
  const auto trial = run_.state().trials.at(*order.trial).record;
  // A later order may have been carried out before this answer arrived.
  if (!unanswered_.empty()) return;
  if (trial.order != order.verb && !is_finished(trial.state))
    problem_ = fmt::format("`{}` was answered, but the journal does not hold it", answer.detail);
  barred_[trial.id] = order.verb;
}

void Steersman::see(const Event& event) {
  std::visit(
      Overloaded{[&](const TrialCreated& created) { trials_ = created.trial + 1; },
                 [&](const RunEnding& end) { run_is_stopping_ = end.ending.reason == EndReason::stopped; },
                 [&](const SessionStarted&) {
                   if (!std::exchange(run_is_stopping_, false)) return;
                   for (TrialId trial = 0; trial < trials_; ++trial) barred_[trial] = OrderVerb::stop;
                 },
                 [&](const TrialReopened& reopened) { barred_.erase(reopened.trial); },
                 [&](const TrialSteered& steered) {
                   const auto bar = barred_.find(steered.trial);
                   if (bar == barred_.end() || steered.verb != OrderVerb::retry) return;
                   if (bar->second == OrderVerb::stop)
                     problem_ = fmt::format("the stop of trial {} was taken back", steered.trial);
                   barred_.erase(bar);
                 },
                 [&](const AttemptStarted& started) {
                   if (barred_.contains(started.trial))
                     problem_ = fmt::format("trial {} started against the user's order", started.trial);
                 },
                 [](const auto&) {}},
      event.body);
}

}  // namespace perdure::sim

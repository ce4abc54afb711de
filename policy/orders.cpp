#include "policy/orders.hpp"

#include <fmt/format.h>

#include "messages/scheduling.hpp"
#include "policy/attempt.hpp"

namespace perdure {
namespace {

Time deadline_of(const Settings& settings, const UserOrder& order, Time now) {
  return order.at_once ? now : now + settings.failure.shutdown_grace;
}

class TrialOrder {
 public:
  TrialOrder(const Settings& settings, const TrialEntry& entry, const UserOrder& order, Time now)
      : settings_(settings), entry_(entry), trial_(entry.record), order_(order), now_(now) {}

  [[nodiscard]] TrialRuling pause() const {
    if (is_finished(trial_.state)) return refuse(fmt::format("is {} already", name_of(trial_.state)));
    if (trial_.order == OrderVerb::stop) return refuse("is stopping");
    if (is_held(trial_)) return accept("is paused already");
    if (!is_running()) return accept("is paused", TrialSteered{trial_.id, order_.verb, TrialState::paused});
    if (cannot_save(settings_, trial_)) {
      return refuse(
          "has offered no checkpoint, so a pause would lose its work. Let it run, or stop it for good");
    }
    return wind_down("pauses");
  }

  [[nodiscard]] TrialRuling stop() const {
    if (is_finished(trial_.state)) return accept(fmt::format("is {} already", name_of(trial_.state)));
    if (is_running()) return wind_down("stops");
    return accept("is stopped", TrialStopped{trial_.id, trial_.stop.value_or(stop_by_user(trial_.step))});
  }

  [[nodiscard]] TrialRuling retry() const {
    if (trial_.order == OrderVerb::stop) return refuse("is stopping; retry it once it has stopped");
    if (trial_.order == OrderVerb::pause) {
      const auto release = release_of(trial_);
      return accept(release.state == TrialState::paused ? "waits for the scheduler again" : "continues",
                    release);
    }
    if (has_failed(trial_.state) || is_stopped_by_user(trial_)) {
      const auto step = next_attempt(settings_, entry_, {}, 0).from_step;
      return accept(fmt::format("continues from step {}, with a fresh failure budget", step),
                    TrialReopened{trial_.id});
    }
    if (trial_.state == TrialState::paused) return refuse("is paused by the scheduler, which alone wakes it");
    if (!is_finished(trial_.state)) return accept(fmt::format("is {} already", name_of(trial_.state)));
    if (!trial_.stop) return refuse("has completed");
    return refuse("has been stopped, and that holds: " + trial_.stop->detail);
  }

  [[nodiscard]] TrialRuling refuse(std::string_view predicate) const {
    return {refusal_of(order_, fmt::format("trial {} {}", trial_.id, predicate))};
  }

 private:
  [[nodiscard]] bool is_running() const { return trial_.state == TrialState::running; }

  [[nodiscard]] TrialRuling wind_down(std::string_view verb) const {
    const bool waits = !order_.at_once && settings_.parse.empty() && !cannot_save(settings_, trial_);
    const auto* when = trial_.save_support == SaveSupport::unknown
                           ? "at its first report, with a checkpoint if that offers one"
                           : "once it has saved a checkpoint";
    return accept(fmt::format("{} {}", verb, waits ? when : "now"),
                  TrialSteered{trial_.id, order_.verb, trial_.state, deadline_of(settings_, order_, now_)});
  }

  template <class... Bodies>
  [[nodiscard]] TrialRuling accept(std::string_view predicate, Bodies... bodies) const {
    return {{order_.number, true, fmt::format("trial {} {}", trial_.id, predicate)},
            {Event{.time = now_, .body = std::move(bodies)}...}};
  }

  const Settings& settings_;
  const TrialEntry& entry_;
  const TrialRecord& trial_;
  const UserOrder& order_;
  Time now_;
};

}  // namespace

TrialRuling rule_on_trial_order(const Settings& settings, const std::optional<Ending>& ending,
                                const TrialEntry& entry, const UserOrder& order, Time now) {
  const TrialOrder ruling(settings, entry, order, now);
  if (order.verb == OrderVerb::stop) return ruling.stop();
  if (ending) return ruling.refuse("is left as it is, since the run is ending");
  return order.verb == OrderVerb::pause ? ruling.pause() : ruling.retry();
}

RunRuling rule_on_run_order(const Settings& settings, const std::optional<Ending>& ending,
                            const UserOrder& order, Time now) {
  if (order.verb == OrderVerb::retry) return {refusal_of(order, "a retry needs a trial")};
  const bool stops = order.verb == OrderVerb::stop;
  const Ending wanted{stops ? EndReason::stopped : EndReason::paused, deadline_of(settings, order, now)};
  auto next = ending.value_or(wanted);
  next.deadline = std::min(next.deadline, wanted.deadline);
  // Any other reason is one that the user has yet to hear of.
  if (stops && (next.reason == EndReason::paused || next.reason == EndReason::interrupted))
    next.reason = wanted.reason;
  if (next == ending) return {{order.number, true, "the run is ending already"}};
  return {{order.number, true,
           fmt::format("the run {} {}", stops ? "stops" : "pauses",
                       order.at_once ? "now" : "once its trials have saved their checkpoints")},
          next};
}

std::vector<Event> finish_stopping(const RunState& state) {
  const auto& run = state.run;
  std::vector<Event> events;
  if (run.ended || !run.ending || run.ending->reason != EndReason::stopped) return events;
  for (const auto& entry : state.trials) {
    const UserOrder stop{.verb = OrderVerb::stop, .trial = entry.record.id};
    auto ruling = rule_on_trial_order(state.definition.settings, run.ending, entry, stop, run.last_event_at);
    std::ranges::move(ruling.events, std::back_inserter(events));
  }
  return events;
}

bool cannot_save(const Settings& settings, const TrialRecord& trial) {
  return settings.parse.empty() ? trial.save_support == SaveSupport::absent
                                : !keeps_own_checkpoints(settings);
}

OrderAnswer refusal_of(const UserOrder& order, std::string reason) {
  return {order.number, false, std::move(reason)};
}

TrialSteered release_of(const TrialRecord& trial) {
  const bool goes_on = trial.state == TrialState::paused && !awaits_waking(trial);
  return {trial.id, OrderVerb::retry, goes_on ? TrialState::pending : trial.state};
}

Stop stop_by_user(std::uint64_t step) {
  return {StopReason::user, step, "`perdure stop` ended it"};
}

}  // namespace perdure

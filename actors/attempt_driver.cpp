#include "actors/attempt_driver.hpp"

#include <algorithm>

#include "actors/launch.hpp"
#include "policy/gang_faults.hpp"
#include "policy/verdict.hpp"

namespace perdure {

AttemptDriver::AttemptDriver(const Context& context, const TrialRecord& trial,
                             const std::optional<Ending>& ending)
    : context_(context),
      trial_(trial),
      ending_(ending),
      crew_(attempt(), now()),
      launch_again_at_(attempt().ranks.size()) {}

void AttemptDriver::abort(Diagnosis why) {
  if (!aborted_) aborted_ = std::move(why);
}

std::optional<Time> AttemptDriver::steer() {
  if (crew_.has_ended()) return std::nullopt;
  const auto steering = choose_steering();
  auto next = steering.look_again_at.value_or(Time::max());
  if (steering.terminate_with_grace) {
    next = std::min(next, terminate(*steering.terminate_with_grace));
  } else {
    next = std::min(next, launch(crew_.ranks_to_launch()));
  }
  return next == Time::max() ? std::nullopt : std::optional(next);
}

Steering AttemptDriver::choose_steering() const {
  if (aborted_) return {.terminate_with_grace = Duration::zero()};
  auto steering = perdure::steer(settings(), ending_, trial_, crew_.leader().ready, now());
  if (steering.terminate_with_grace == Duration::zero()) return steering;
  // Until the leader is heard of, it may be one that has work to save.
  if (!crew_.leader().launched) steering.terminate_with_grace.reset();
  auto due = time_to_disband(settings(), attempt(), crew_);
  if (!due) due = time_to_end_stragglers(settings(), crew_);
  if (due && now() >= *due) {
    steering.terminate_with_grace = steering.terminate_with_grace.value_or(signal_grace);
  } else if (due) {
    steering.look_again_at = std::min(*due, steering.look_again_at.value_or(Time::max()));
  }
  return steering;
}

Time AttemptDriver::launch(const std::vector<std::uint32_t>& ranks) {
  auto next = Time::max();
  for (const auto rank : ranks) {
    auto& again_at = launch_again_at_[rank];
    if (now() >= again_at) {
      auto launch = launch_of(context_.session.definition, trial_, rank);
      launch.gang.rendezvous = crew_.rendezvous();
      order(rank, {std::move(launch)});
      again_at = now() + resend_interval;
    }
    next = std::min(next, again_at);
  }
  return next;
}

Time AttemptDriver::terminate(Duration grace) {
  const bool hastens = grace == Duration::zero() && !std::exchange(killed_, true);
  if (now() < terminate_again_at_ && !hastens) return terminate_again_at_;
  for (std::uint32_t rank = 0; rank < crew_.ranks().size(); ++rank) {
    if (!crew_.ranks()[rank].has_ended())
      order(rank, {Terminate{key_of(rank), grace, attempt().ranks[rank].incarnation}});
  }
  return terminate_again_at_ = now() + resend_interval;
}

void AttemptDriver::answer_leader() {
  const auto sequence = attempt().sequence;
  order(
      0,
      {Answer{
          key_of(0), sequence, instruction_for(attempt().verdict), {trial_.id, attempt().number, sequence}}});
}

void AttemptDriver::answer_followers() {
  for (const auto& answer : crew_.take_answers_for_followers(trial_.id, attempt(), now()))
    order(answer.key.rank, {answer});
}

void AttemptDriver::dismiss() {
  for (std::uint32_t rank = 0; rank < attempt().ranks.size(); ++rank) order(rank, {Forget{key_of(rank)}});
}

void AttemptDriver::order(std::uint32_t rank, ToNode message) {
  context_.world.link.send(attempt().ranks[rank].node, std::move(message));
}

}  // namespace perdure

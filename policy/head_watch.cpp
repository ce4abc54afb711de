#include "policy/head_watch.hpp"

#include "policy/heartbeat.hpp"

namespace perdure {
namespace {

/// A node with nothing to lose waits only this long for the head to see it off.
constexpr Duration time_for_a_farewell = std::chrono::seconds(1);

}  // namespace

void HeadWatch::hear_from_head(const Acknowledge& terms) {
  silence_ = {};
  if (terms.node_timeout < cluster_.node_timeout) beat_at_once();
  cluster_.node_timeout = terms.node_timeout;
  cluster_.head_timeout = terms.head_timeout;
  shutdown_grace_ = terms.shutdown_grace;
}

void HeadWatch::drain(Time now) {
  if (draining()) return;
  draining_since_ = now;
  beat_at_once();
}

HeadWatch::Duty HeadWatch::take_duty(Time now, bool idle) {
  if (now >= drain_deadline(idle)) return Duty::leave;
  if (now < next_beat_) return Duty::none;
  // By now a head that is alive has moved the trials without their checkpoints.
  if (draining() && silence_ >= cluster_.node_timeout) return Duty::leave;
  if (silence_ >= cluster_.head_timeout) return Duty::give_up;
  silence_ += heartbeat_interval(cluster_);
  next_beat_ = now + heartbeat_interval(cluster_);
  return Duty::beat;
}

Time HeadWatch::next_duty(bool idle) const {
  return std::min(next_beat_, drain_deadline(idle));
}

Time HeadWatch::drain_deadline(bool idle) const {
  if (!draining_since_) return Time::max();
  return *draining_since_ + (idle ? time_for_a_farewell : shutdown_grace_ + cluster_.node_timeout);
}

}  // namespace perdure

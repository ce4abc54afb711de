#pragma once

#include <optional>
#include <perdure/schema/link.hpp>

namespace perdure {

/// An agent's side of its membership: when to send a heartbeat, and when to give up.
class HeadWatch {
 public:
  enum class Duty : std::uint8_t { none, beat, leave, give_up };

  HeadWatch(ClusterSettings cluster, Duration shutdown_grace)
      : cluster_(std::move(cluster)), shutdown_grace_(shutdown_grace) {}

  void hear_from_head(const Acknowledge& terms);
  void beat_at_once() { next_beat_ = {}; }
  void drain(Time now);
  [[nodiscard]] bool draining() const { return draining_since_.has_value(); }

  /// `idle` says that the node holds no process, live or unreported.
  Duty take_duty(Time now, bool idle);
  [[nodiscard]] Time next_duty(bool idle) const;

 private:
  [[nodiscard]] Time drain_deadline(bool idle) const;

  ClusterSettings cluster_;
  Duration shutdown_grace_;
  Time next_beat_;
  Duration silence_{};
  std::optional<Time> draining_since_;
};

}  // namespace perdure

#pragma once

#include <optional>
#include <perdure/schema/link.hpp>

#include "policy/lockstep.hpp"
#include "policy/tenancies.hpp"

namespace perdure {

/// A process, from its launch until the head has journalled its end.
struct HeldProcess {
  std::optional<Duration> hang_timeout{};
  std::optional<std::uint64_t> memory_limit{};
  bool has_fellows = false;  // Other ranks.
  bool hang_is_for_the_head = false;
  Rendezvous rendezvous{};
  Tenancies gpus{};
  std::optional<ProcessSpec> unstarted{};  // Until its GPUs have admitted it.
  Usage usage{};
  bool ready = false;
  std::uint64_t sequence = 0;
  std::uint64_t answered = 0;
  StepPoint point{};
  std::optional<Request> request{};  // Unanswered.
  std::optional<Exit> exit{};
  Time exited_at{};
  Time sent_at{};                 // Of the request, the silence or the exit.
  std::optional<Time> kill_at{};  // Unless it is heard from, or has left, by then.
  bool suspected = false;         // Its time is up, and `kill_at` is the last call.
  bool silent = false;            // That has passed too, and the head is to decide.
  bool told_to_stop = false;
  bool hung = false;
  bool evicted = false;       // Killed at a GPU's word.
  bool asked_to_end = false;  // By the head.

  /// Takes in anything but `Ready`.
  void note(ProcessEvent event, Time now);

  /// Numbers what the process has just asked.
  void ask(const AttemptKey& key, decltype(Request::body) body);

  /// It has been started or answered, so `hang_timeout` runs.
  void expect_news(Time now);
  /// It is being told to stop.
  void expect_exit(Time now);

  enum class Lapse : std::uint8_t { none, tell_head, kill };

  /// What is to be done about `kill_at`, which it may move.
  Lapse take_lapse(Time now);

  [[nodiscard]] bool offers_to_save() const;
  [[nodiscard]] bool has_news() const { return (request || exit || silent) && gpus.answered(); }
};

}  // namespace perdure

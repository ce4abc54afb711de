#pragma once

#include <perdure/schema/head.hpp>

#include "actors/context.hpp"
#include "cli/run/console.hpp"

namespace perdure {

/// What may be done to a live session, from any of its threads.
struct SessionControls {
  Console* console = nullptr;
  std::function<void(bool at_once)> interrupt{};
  std::function<void(Role, std::uint64_t index)> crash{};
  std::function<void(UserOrder, std::function<void(const OrderAnswer&)>)> steer{};
  std::function<void(std::function<void(const RunState&)>)> inspect{};
};

/// Stands between one session's actors and the real world, to make trouble on purpose, to add agents, or to
/// let the user in.
class Interposer {
 public:
  virtual ~Interposer() = default;

  /// Returns the world for the actors.
  virtual World attach(const World& real, SessionControls controls) = 0;

  /// The actors are running, so the controls no longer block.
  virtual void on_start() {}

  /// Comes before any reply to what has committed.
  virtual void on_commit(std::span<const Event> events, const RunState& state) = 0;

  /// The session is over. Stops every thread of its own, as the real world and the actor system go next.
  virtual void detach() noexcept = 0;
};

}  // namespace perdure

#pragma once

#include <memory>

#include "actors/context.hpp"

namespace caf {
class actor_system;
}

namespace perdure {

/// One session's actors, seen from outside. No call blocks, and any thread may make one.
class Tree {
 public:
  /// Starts at once. The session's `on_end` says when it is over.
  Tree(caf::actor_system& system, World world, Session session);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  /// Tells the actors to exit if they have not; they journal nothing more, as in a crash.
  ~Tree();

  void add_trial(Json params);
  void close();

  /// Ends the session, letting trials checkpoint first unless `at_once`.
  void interrupt(bool at_once);

  /// Orders are carried out in turn. `on_answer` is called from an actor, unless the session ends first.
  void steer(UserOrder order, std::function<void(const OrderAnswer&)> on_answer);

  /// Has an actor call `look` with the committed state. Nothing comes of it while the journal restarts.
  void inspect(std::function<void(const RunState&)> look);

  /// Kills one actor, which the supervisor then restarts.
  void crash(Role role, std::uint64_t index = 0);

 private:
  struct Root;
  std::unique_ptr<Root> root_;
};

/// An agent's actors, seen from outside. No call blocks, and any thread may make one.
class NodeTree {
 public:
  /// Starts at once. The session's `on_end` says when it is over.
  NodeTree(caf::actor_system& system, NodeWorld world, NodeSession session);
  NodeTree(const NodeTree&) = delete;
  NodeTree& operator=(const NodeTree&) = delete;
  ~NodeTree();

  /// Has the head move the node's trials, and ends once they have gone.
  void drain();

  /// Kills the node's processes, and ends without waiting for them.
  void stop();

  /// Kills the worker, or the actor of the node's GPU with that index.
  void crash(Role role, std::uint64_t index = 0);

 private:
  struct Root;
  std::unique_ptr<Root> root_;
};

/// An actor system with real threads, which use no CPU while idle. Destroying it waits for its actors.
std::shared_ptr<caf::actor_system> make_actor_system(std::size_t threads);

}  // namespace perdure

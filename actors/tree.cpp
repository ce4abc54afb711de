#include "actors/tree.hpp"

#include <caf/actor_system_config.hpp>

#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace perdure {

struct Tree::Root {
  SupervisorHandle supervisor;
};

Tree::Tree(caf::actor_system& system, World world, Session session)
    : root_(std::make_unique<Root>(spawn_supervisor(
          system, std::make_shared<Context>(Context{std::move(world), std::move(session)})))) {}

Tree::~Tree() {
  caf::anon_send_exit(root_->supervisor, caf::exit_reason::user_shutdown);
}

void Tree::add_trial(Json params) {
  caf::anon_send(root_->supervisor, AddTrial{.params = std::move(params)});
}

void Tree::close() {
  caf::anon_send(root_->supervisor, Close{});
}

void Tree::interrupt(bool at_once) {
  caf::anon_send(root_->supervisor, Interrupt{at_once});
}

void Tree::steer(UserOrder order, std::function<void(const OrderAnswer&)> on_answer) {
  caf::anon_send(root_->supervisor, GiveOrder{order, std::move(on_answer)});
}

void Tree::inspect(std::function<void(const RunState&)> look) {
  caf::anon_send(root_->supervisor, Inspect{std::move(look)});
}

void Tree::crash(Role role, std::uint64_t index) {
  caf::anon_send(root_->supervisor, Crash{role, index});
}

struct NodeTree::Root {
  NodeHandle supervisor;
};

NodeTree::NodeTree(caf::actor_system& system, NodeWorld world, NodeSession session)
    : root_(std::make_unique<Root>(spawn_node(system, std::move(world), std::move(session)))) {}

NodeTree::~NodeTree() {
  stop();
}

void NodeTree::drain() {
  caf::anon_send(root_->supervisor, DrainNode{});
}

void NodeTree::stop() {
  caf::anon_send_exit(root_->supervisor, caf::exit_reason::user_shutdown);
}

void NodeTree::crash(Role role, std::uint64_t index) {
  caf::anon_send(root_->supervisor, Crash{role, index});
}

std::shared_ptr<caf::actor_system> make_actor_system(std::size_t threads) {
  struct Configured {
    caf::actor_system_config config;
    std::optional<caf::actor_system> system;
  };
  auto owner = std::make_shared<Configured>();
  // The default policy, work stealing, polls.
  owner->config.set("scheduler.policy", caf::atom("sharing"));
  owner->config.set("scheduler.max-threads", threads);
  return {owner, &owner->system.emplace(owner->config)};
}

}  // namespace perdure

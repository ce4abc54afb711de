#pragma once

#include <functional>
#include <memory>

#include "cluster/net/conduit.hpp"
#include "host/unique_fd.hpp"

// CAF's distribution layer, over sockets that tunnels hand it. Only basp.cpp knows CAF.
namespace perdure::cluster {

/// The actor at this end of one connection. Destroying it ends the actor, but not the connection.
class Courier {
 public:
  /// Called on CAF's thread, perhaps even after the courier is destroyed. It must not block. If it throws,
  /// the courier falls silent, and the other end soon gives the connection up.
  using Receiver = std::function<void(Parcel)>;

  virtual ~Courier() = default;

  /// Does not block, and any thread may call it.
  virtual void send(Parcel parcel) = 0;
};

/// An actor system with a middleman, and no port. Close its sockets' other ends and destroy its couriers
/// first.
///
/// CAF keeps one connection to each node, and would take a new one for a duplicate of one that it has yet to
/// see die. An agent therefore makes a new node for each connection.
class BaspNode {
 public:
  BaspNode();
  BaspNode(const BaspNode&) = delete;
  BaspNode& operator=(const BaspNode&) = delete;
  ~BaspNode();

  /// The head's end. These copy the socket, and throw std::system_error if they cannot.
  std::unique_ptr<Courier> answer(const UniqueFd& socket, Courier::Receiver receive);
  /// An agent's end, which must be the first to send.
  std::unique_ptr<Courier> call(const UniqueFd& socket, Courier::Receiver receive);

 private:
  struct System;
  std::unique_ptr<System> system_;
};

}  // namespace perdure::cluster

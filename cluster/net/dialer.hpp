#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>

#include "cluster/net/join_file.hpp"
#include "cluster/net/tunnel.hpp"

namespace perdure::cluster {

/// An open tunnel to the head.
struct HeadCall {
  std::unique_ptr<Tunnel> tunnel;
  UniqueFd plain;
  /// The address that the head sees this machine by, unless something between them changes it.
  std::string own_host;
};

/// An agent's waits on the network. One thread makes them, and any may cancel.
class Dialer {
 public:
  /// Tries each of the head's addresses. If none works, throws PeerRefused or std::runtime_error, whose
  /// `what()` names one and says why.
  HeadCall dial(const JoinFile& join);

  /// Runs the tunnel until it ends, and returns why it did.
  std::string carry(Tunnel& tunnel);

  /// Ends the present `carry`, or the next if it has yet to begin.
  void hang_up();

  void pause(std::chrono::milliseconds length);

  /// Makes every wait end at once, now and later.
  void cancel();
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }

 private:
  HeadCall dial(const TlsContext& tls, const SocketAddress& address);
  UniqueFd connect(const SocketAddress& address);
  /// Whether a socket is ready.
  bool wait_until(LinkClock::time_point deadline);

  host::Poller poller_;
  HostPort last_good_;
  std::atomic<bool> hanging_up_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace perdure::cluster

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "cluster/net/frame_check.hpp"
#include "cluster/net/tls_context.hpp"
#include "host/poller.hpp"

namespace perdure::cluster {

/// The other end is not of this run, or of this protocol. `what()` is a clause about "it".
class PeerRefused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One TLS connection. Once both ends have shown their certificates and named the same protocol, it relays
/// between the network and a socket pair; so CAF opens no port, and hears nothing from strangers.
///
/// It never blocks. Its thread must have SIGPIPE blocked.
class Tunnel {
 public:
  /// Has the poller watch its sockets under `token` for as long as it lives.
  Tunnel(const TlsContext& tls, UniqueFd socket, host::Poller& poller, std::uint64_t token);
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel();

  /// Does what can be done now. Returns the far end of the socket pair on the call that opens the tunnel.
  /// When the connection is over, as it is past its deadline, throws PeerRefused or std::runtime_error.
  UniqueFd advance();

  [[nodiscard]] LinkClock::time_point deadline() const { return deadline_; }

  /// Whether the other end has got as far as a well-formed TLS hello.
  [[nodiscard]] bool has_begun() const;

 private:
  bool agree_on_protocol();
  void name_protocol();
  UniqueFd open_pair();
  bool relay_inward();
  bool relay_outward();
  /// Whether a call to OpenSSL with this result got anywhere. If not, notes what it waits for, or throws.
  bool progressed(int result);
  [[noreturn]] void throw_tls_failure() const;

  host::Poller& poller_;
  std::uint64_t token_;
  UniqueFd outer_;
  UniqueFd inner_;
  host::Poller::Interest outer_interest_;
  openssl::Owned<SSL> session_;
  LinkClock::time_point deadline_ = LinkClock::now() + handshake_patience;
  bool is_secure_ = false;
  std::string their_protocol_;
  FrameCheck frames_;
  std::string inward_;
  std::string outward_;
};

}  // namespace perdure::cluster

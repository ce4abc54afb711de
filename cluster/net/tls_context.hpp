#pragma once

#include <cstdint>

#include "cluster/net/credentials.hpp"
#include "cluster/net/openssl.hpp"

namespace perdure::cluster {

enum class LinkEnd : std::uint8_t { head, agent };

/// TLS 1.3, in which both ends show a certificate, and only the run's CA is trusted.
class TlsContext {
 public:
  /// Throws std::runtime_error if the credentials cannot be used.
  TlsContext(const Credentials& credentials, LinkEnd end);

  [[nodiscard]] openssl::Owned<SSL> begin_session(int socket) const;

 private:
  openssl::Owned<SSL_CTX> context_;
  LinkEnd end_;
};

}  // namespace perdure::cluster

#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Host names, addresses and this machine's interfaces.
namespace perdure::cluster {

struct HostPort {
  /// A name or an address, without brackets. Empty stands for every interface.
  std::string host{};
  std::uint16_t port = 0;

  /// "HOST:PORT", or "[HOST]:PORT" for IPv6.
  [[nodiscard]] std::string text() const;

  bool operator==(const HostPort&) const = default;
};

/// The inverse of `text`.
std::optional<HostPort> parse_host_port(std::string_view text);

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  /// In numbers. An IPv4 address that is mapped into IPv6 reads as IPv4.
  [[nodiscard]] HostPort numeric() const;
};

/// Blocks. Never empty: throws std::runtime_error with the resolver's words.
std::vector<SocketAddress> resolve(const HostPort& place);

SocketAddress local_address_of(int socket);

/// The addresses that other machines might reach this one by, IPv4 first.
std::vector<std::string> outward_addresses(bool with_ipv6);

/// The interface of this machine that has the address, or an address of the name. Empty if none has, or if
/// the environment already tells Gloo which to use.
std::string adapter_for_gangs(const std::string& host);

}  // namespace perdure::cluster

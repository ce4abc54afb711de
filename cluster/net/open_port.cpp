#include "cluster/net/open_port.hpp"

#include <netinet/in.h>

#include <system_error>

#include "host/host_name.hpp"

namespace perdure::cluster {
namespace {

/// Nothing, with `errno` set, on failure.
UniqueFd listen_on(const SocketAddress& address) {
  UniqueFd socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return {};
  const int yes = 1;
  const int no = 0;
  // Or the connections of a head that was killed would keep its successor off the port for a minute.
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (address.storage.ss_family == AF_INET6)
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  if (::bind(socket.get(), address.get(), address.size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
    return {};
  return socket;
}

UniqueFd listen_on_any_of(const std::vector<SocketAddress>& addresses) {
  int error = 0;
  for (const auto& address : addresses) {
    if (auto socket = listen_on(address)) return socket;
    error = errno;
    // Agents that resolve the name would meet whoever has the port.
    if (error == EADDRINUSE) break;
  }
  throw std::system_error(error, std::generic_category());
}

UniqueFd listen_at(const std::string& host, std::uint16_t port) {
  if (!host.empty() && host != "*") return listen_on_any_of(resolve({host, port}));
  return listen_on_any_of({resolve({"::", port}).front(), resolve({"0.0.0.0", port}).front()});
}

std::vector<HostPort> addresses_to_advertise(const std::string& typed, const HostPort& bound) {
  if (bound.host != "::" && bound.host != "0.0.0.0") return {{typed, bound.port}};
  // Which network the agents are on is not known here, so they try each.
  std::vector<HostPort> addresses;
  for (auto& host : outward_addresses(bound.host == "::")) addresses.push_back({std::move(host), bound.port});
  if (addresses.empty()) addresses.push_back({"127.0.0.1", bound.port});
  addresses.push_back({host::host_name(), bound.port});
  return addresses;
}

}  // namespace

OpenPort open_port(const HostPort& wanted, std::uint16_t earlier_port) {
  UniqueFd socket;
  try {
    if (wanted.port == 0 && earlier_port != 0) socket = listen_at(wanted.host, earlier_port);
  } catch (const std::system_error&) {
    // Something else has it by now.
  }
  if (!socket) socket = listen_at(wanted.host, wanted.port);
  auto addresses = addresses_to_advertise(wanted.host, local_address_of(socket.get()).numeric());
  return {std::move(socket), std::move(addresses)};
}

}  // namespace perdure::cluster

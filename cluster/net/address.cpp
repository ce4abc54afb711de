#include "cluster/net/address.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace perdure::cluster {
namespace {

SocketAddress copy_of(const sockaddr& address) {
  SocketAddress copy;
  copy.size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  std::memcpy(&copy.storage, &address, copy.size);
  return copy;
}

struct InterfaceAddress {
  std::string interface;
  std::string host;
  bool is_outward = false;
};

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner(first, ::freeifaddrs);
  std::vector<InterfaceAddress> found;
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto* address = entry->ifa_addr;
    if (address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6)) continue;
    auto host = copy_of(*address).numeric().host;
    const bool is_link_local = host.starts_with("fe80:") || host.starts_with("169.254.");
    const bool is_connected = (entry->ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) == IFF_RUNNING;
    found.push_back({entry->ifa_name, std::move(host), is_connected && !is_link_local});
  }
  return found;
}

bool is_ipv6(std::string_view host) {
  return host.find(':') != std::string_view::npos;
}

}  // namespace

std::string HostPort::text() const {
  return is_ipv6(host) ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::optional<HostPort> parse_host_port(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (is_ipv6(host)) {
    return std::nullopt;
  }
  const auto digits = text.substr(colon + 1);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), port);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return HostPort{std::string(host), port};
}

HostPort SocketAddress::numeric() const {
  std::array<char, NI_MAXHOST> name{};
  std::array<char, NI_MAXSERV> service{};
  const int flags = NI_NUMERICHOST | NI_NUMERICSERV;
  if (::getnameinfo(get(), size, name.data(), name.size(), service.data(), service.size(), flags) != 0)
    return {};
  std::string_view host = name.data();
  constexpr std::string_view mapped = "::ffff:";
  if (host.starts_with(mapped) && !is_ipv6(host.substr(mapped.size()))) host.remove_prefix(mapped.size());
  return {std::string(host), static_cast<std::uint16_t>(std::stoi(service.data()))};
}

std::vector<SocketAddress> resolve(const HostPort& place) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICSERV;
  addrinfo* first = nullptr;
  const int error = ::getaddrinfo(place.host.c_str(), std::to_string(place.port).c_str(), &hints, &first);
  if (error != 0) throw std::runtime_error(::gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(first, ::freeaddrinfo);
  std::vector<SocketAddress> found;
  for (const auto* entry = first; entry != nullptr; entry = entry->ai_next)
    found.push_back(copy_of(*entry->ai_addr));
  return found;
}

SocketAddress local_address_of(int socket) {
  SocketAddress address;
  ::getsockname(socket, address.get(), &address.size);
  return address;
}

std::vector<std::string> outward_addresses(bool with_ipv6) {
  std::vector<std::string> hosts;
  for (const auto& address : interface_addresses()) {
    if (address.is_outward && (with_ipv6 || !is_ipv6(address.host))) hosts.push_back(address.host);
  }
  std::ranges::stable_sort(hosts, {}, is_ipv6);
  return hosts;
}

std::string adapter_for_gangs(const std::string& host) {
  if (std::getenv("GLOO_SOCKET_IFNAME") != nullptr) return {};
  const auto ours = interface_addresses();
  try {
    for (const auto& address : resolve({host})) {
      const auto found = std::ranges::find(ours, address.numeric().host, &InterfaceAddress::host);
      if (found != ours.end()) return found->interface;
    }
  } catch (const std::runtime_error&) {
    // Only other machines may know the name.
  }
  return {};
}

}  // namespace perdure::cluster

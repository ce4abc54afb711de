#include "cluster/net/dialer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

namespace perdure::cluster {
namespace {

/// Long enough for TCP to try twice.
constexpr auto connect_patience = std::chrono::milliseconds(2500);

}  // namespace

HeadCall Dialer::dial(const JoinFile& join) {
  hanging_up_ = false;
  const TlsContext tls(join.credentials, LinkEnd::agent);
  auto places = join.addresses;
  std::ranges::stable_partition(places, [&](const HostPort& place) { return place == last_good_; });
  std::string refusal;
  std::string failure;
  const auto try_at = [&](const HostPort& place, auto attempt) {
    const auto keep_first = [&](std::string& kept, const std::exception& error) {
      if (kept.empty()) kept = fmt::format("{}: {}", place.text(), error.what());
    };
    try {
      if (!cancelled_) attempt();
    } catch (const PeerRefused& error) {
      keep_first(refusal, error);
    } catch (const std::runtime_error& error) {
      keep_first(failure, error);
    }
  };
  for (const auto& place : places) {
    std::vector<SocketAddress> addresses;
    try_at(place, [&] { addresses = resolve(place); });
    for (const auto& address : addresses) {
      HeadCall call;
      try_at(place, [&] { call = dial(tls, address); });
      if (!call.tunnel) continue;
      last_good_ = place;
      return call;
    }
  }
  if (!refusal.empty()) throw PeerRefused(refusal);
  throw std::runtime_error(failure);
}

HeadCall Dialer::dial(const TlsContext& tls, const SocketAddress& address) {
  auto socket = connect(address);
  auto own_host = local_address_of(socket.get()).numeric().host;
  auto tunnel = std::make_unique<Tunnel>(tls, std::move(socket), poller_, 0);
  while (!cancelled_) {
    if (auto plain = tunnel->advance()) return {std::move(tunnel), std::move(plain), std::move(own_host)};
    wait_until(tunnel->deadline());
  }
  throw std::runtime_error("cancelled");
}

UniqueFd Dialer::connect(const SocketAddress& address) {
  UniqueFd socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || (::connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS))
    throw std::system_error(errno, std::generic_category());
  const auto deadline = LinkClock::now() + connect_patience;
  poller_.watch(socket.get(), {.write = true}, 0);
  bool is_ready = false;
  while (!is_ready && !cancelled_ && LinkClock::now() < deadline) is_ready = wait_until(deadline);
  poller_.watch(socket.get(), {}, 0);

  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (is_ready) ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  // Calling a closed port of one's own machine, TCP may choose that very port to call from, and then
  // connects.
  if (error == 0 && local_address_of(socket.get()).numeric() == address.numeric()) {
    const linger leave_the_port_free{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &leave_the_port_free, sizeof leave_the_port_free);
    error = ECONNREFUSED;
  }
  if (error != 0) throw std::system_error(error, std::generic_category());
  return socket;
}

std::string Dialer::carry(Tunnel& tunnel) {
  try {
    while (!cancelled_ && !hanging_up_) {
      wait_until(tunnel.deadline());
      tunnel.advance();
    }
    return "this agent hung up";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

void Dialer::hang_up() {
  hanging_up_ = true;
  poller_.wake();
}

void Dialer::pause(std::chrono::milliseconds length) {
  const auto deadline = LinkClock::now() + length;
  while (!cancelled_ && LinkClock::now() < deadline) wait_until(deadline);
}

void Dialer::cancel() {
  cancelled_ = true;
  poller_.wake();
}

bool Dialer::wait_until(LinkClock::time_point deadline) {
  const auto left = std::max(deadline - LinkClock::now(), LinkClock::duration::zero());
  return !poller_.wait(std::chrono::ceil<std::chrono::milliseconds>(left)).empty();
}

}  // namespace perdure::cluster

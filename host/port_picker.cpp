#include "host/port_picker.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <random>

#include "host/unique_fd.hpp"

namespace perdure::host {
namespace {

constexpr std::uint32_t first_port = 20'000;
constexpr std::uint32_t port_count = 9'000;
constexpr int most_ports_tried = 200;

bool can_bind(std::uint32_t port) {
  const UniqueFd probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in any{};
  any.sin_family = AF_INET;
  any.sin_port = htons(static_cast<std::uint16_t>(port));
  return probe && ::bind(probe.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) == 0;
}

}  // namespace

PortPicker::PortPicker() : cursor_(std::random_device()() % port_count) {}

std::uint32_t PortPicker::next() {
  for (int tried = 1;; ++tried) {
    const auto port = first_port + cursor_++ % port_count;
    if (can_bind(port) || tried == most_ports_tried) return port;
  }
}

}  // namespace perdure::host

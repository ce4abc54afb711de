#include "host/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <boost/test/unit_test.hpp>

#include "host/spawn_keeper.hpp"

namespace perdure::test {
namespace {

/// As the SDKs read: until a read ends in a newline, with no place to keep what belongs to the next message.
std::string read_in_pieces_of(std::size_t size, int socket) {
  std::string text;
  while (!text.ends_with('\n')) {
    std::string piece(size, '\0');
    const auto count = ::recv(socket, piece.data(), size, MSG_DONTWAIT);
    BOOST_TEST_REQUIRE(count > 0);
    text.append(piece, 0, static_cast<std::size_t>(count));
  }
  return text;
}

std::vector<UniqueFd> some_descriptor() {
  return host::just(UniqueFd(::open("/dev/null", O_RDONLY | O_CLOEXEC)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(channel)

BOOST_AUTO_TEST_CASE(no_read_runs_past_a_line_that_has_descriptors) {
  auto sockets = host::make_socket_pair();
  host::Channel channel(std::move(sockets.ours));
  const std::array lines{std::string(10, 'a'), std::string(5000, 'b'), std::string(9000, 'c'),
                         std::string("d")};
  for (const auto& line : lines) channel.send(line, some_descriptor());
  for (const auto& line : lines) BOOST_TEST((read_in_pieces_of(4096, sockets.theirs.get()) == line + "\n"));
}

BOOST_AUTO_TEST_CASE(a_whole_line_has_brought_its_own_descriptors_and_no_others) {
  auto sockets = host::make_socket_pair();
  host::Channel sender(std::move(sockets.ours));
  host::Channel receiver(std::move(sockets.theirs));
  // More than the socket holds, so that the others queue behind it.
  const std::array lines{std::string(1 << 20, 'a'), std::string("b"), std::string(100'000, 'c')};
  for (const auto& line : lines) sender.send(line, some_descriptor());
  for (const auto& line : lines) {
    std::vector<UniqueFd> descriptors;
    std::optional<std::string> received;
    while (!(received = receiver.next_line())) {
      sender.flush();
      BOOST_TEST_REQUIRE(receiver.receive(&descriptors));
    }
    BOOST_TEST((received == line));
    BOOST_TEST(descriptors.size() == 1U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

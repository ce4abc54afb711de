#pragma once

#include <poll.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/unique_fd.hpp"

namespace perdure::host {

/// Lines of text, and descriptors with them, over a stream socket. No call blocks or raises SIGPIPE.
class Channel {
 public:
  /// The kernel's limit for one message.
  static constexpr std::size_t most_descriptors = 253;

  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Waits for whatever would give `receive` or `flush` something to do.
  [[nodiscard]] pollfd poll_entry() const {
    return {open_ ? fd() : -1, static_cast<short>(POLLIN | (has_unsent() ? POLLOUT : 0)), 0};
  }

  /// Queues a line, adding its newline, and sends what the socket will take. Descriptors go with the newline,
  /// and no read of the peer's goes past that.
  void send(std::string_view line, std::vector<UniqueFd> descriptors = {});
  /// Sends more of what is queued. What the peer can no longer read is dropped.
  void flush();
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  /// Reads a bounded amount, so that one peer cannot hold up the others. False if there was nothing.
  /// Descriptors are dropped, unless there is a place for them.
  bool receive(std::vector<UniqueFd>* descriptors = nullptr);
  /// False once everything that the peer will ever send has been received.
  [[nodiscard]] bool open() const { return open_; }
  /// The next whole line received, without its newline.
  std::optional<std::string> next_line();
  /// After `next_line` has found nothing, the length of the line that is still arriving.
  [[nodiscard]] std::size_t partial_size() const { return received_.size(); }

 private:
  struct Parcel {
    std::string bytes;
    std::vector<UniqueFd> descriptors;  // They go with the first byte.
  };

  UniqueFd socket_;
  std::deque<Parcel> unsent_;
  std::string received_;
  std::size_t searched_ = 0;  // This much of `received_` holds no newline.
  bool open_ = true;
};

/// For the descriptors of `Channel::send`.
inline std::vector<UniqueFd> just(UniqueFd descriptor) {
  std::vector<UniqueFd> descriptors;
  descriptors.push_back(std::move(descriptor));
  return descriptors;
}

}  // namespace perdure::host

#include "host/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace perdure::host {
namespace {

/// One piece of bytes, with room for descriptors beside it.
class Envelope {
 public:
  Envelope(char* bytes, std::size_t size) : piece_{bytes, size} {
    header_.msg_iov = &piece_;
    header_.msg_iovlen = 1;
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  [[nodiscard]] msghdr* header() { return &header_; }

  void make_room(std::size_t descriptors) {
    room_.resize(CMSG_SPACE(descriptors * sizeof(int)));
    header_.msg_control = room_.data();
    header_.msg_controllen = room_.size();
  }

  void enclose(const std::vector<UniqueFd>& descriptors) {
    if (descriptors.empty()) return;
    make_room(descriptors.size());
    cmsghdr* rights = CMSG_FIRSTHDR(&header_);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(descriptors.size() * sizeof(int));
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
      const int fd = descriptors[index].get();
      std::memcpy(CMSG_DATA(rights) + index * sizeof fd, &fd, sizeof fd);
    }
  }

  void take_out(std::vector<UniqueFd>& descriptors) {
    const cmsghdr* rights = CMSG_FIRSTHDR(&header_);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return;
    for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
      descriptors.emplace_back(fd);
    }
  }

 private:
  iovec piece_;
  msghdr header_{};
  std::vector<char> room_;
};

}  // namespace

void Channel::send(std::string_view line, std::vector<UniqueFd> descriptors) {
  if (unsent_.empty() || !unsent_.back().descriptors.empty()) unsent_.emplace_back();
  unsent_.back().bytes.append(line);
  // The kernel ends a read only where it hands over descriptors. Had they come with the start of a long line,
  // a later read could run on into the next.
  if (!descriptors.empty()) unsent_.push_back({"", std::move(descriptors)});
  unsent_.back().bytes.push_back('\n');
  flush();
}

void Channel::flush() {
  while (!unsent_.empty()) {
    auto& [bytes, descriptors] = unsent_.front();
    Envelope envelope(bytes.data(), bytes.size());
    envelope.enclose(descriptors);
    const auto count = ::sendmsg(fd(), envelope.header(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0) {
      if (errno == EPIPE || errno == ECONNRESET) unsent_.clear();
      return;
    }
    descriptors.clear();
    bytes.erase(0, static_cast<std::size_t>(count));
    if (!bytes.empty()) return;
    unsent_.pop_front();
  }
}

bool Channel::receive(std::vector<UniqueFd>* descriptors) {
  if (!open_) return false;
  std::array<char, 65536> buffer;
  Envelope envelope(buffer.data(), buffer.size());
  if (descriptors != nullptr) envelope.make_room(most_descriptors);
  const auto count = ::recvmsg(fd(), envelope.header(), MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (count <= 0) {
    open_ = count < 0 && (errno == EAGAIN || errno == EINTR);
    return false;
  }
  if (descriptors != nullptr) envelope.take_out(*descriptors);
  received_.append(buffer.data(), static_cast<std::size_t>(count));
  return true;
}

std::optional<std::string> Channel::next_line() {
  const auto end = received_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = received_.size();
    return std::nullopt;
  }
  auto line = received_.substr(0, end);
  received_.erase(0, end + 1);
  searched_ = 0;
  return line;
}

}  // namespace perdure::host

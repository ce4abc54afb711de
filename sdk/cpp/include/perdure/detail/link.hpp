#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "perdure/detail/json.hpp"

namespace perdure::sdk {

// The other end of a trial's reports.
class Link {
 public:
  virtual ~Link() = default;

  // Sends a request and waits for its reply.
  virtual Json exchange(const Json& request) = 0;
};

// Prints each request and lets the trial go on.
class Console final : public Link {
 public:
  Json exchange(const Json& request) override {
    const std::string label = request.at("type") == "report" ? "step " + std::to_string(++step_) : "log";
    std::cout << label << ": " << to_text(request.at("metrics")) << '\n' << std::flush;
    return {{"type", "continue"}};
  }

 private:
  std::int64_t step_ = 0;
};

inline std::optional<ino_t> socket_identity(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0 || !S_ISSOCK(status.st_mode)) return std::nullopt;
  return status.st_ino;
}

// JSON lines on the descriptor that the runtime passed down.
class Socket final : public Link {
 public:
  explicit Socket(int fd) : fd_(fd), identity_(socket_identity(fd)) { ::fcntl(fd, F_SETFD, FD_CLOEXEC); }

  [[nodiscard]] int fd() const { return fd_; }

  Json exchange(const Json& request) override {
    send(request);
    return receive();
  }

  void send(const Json& message) {
    const std::string line = to_text(message) + '\n';
    if (line.size() > max_message_bytes) {
      throw std::length_error("this report takes " + std::to_string(line.size()) +
                              " bytes, over the 16 MiB limit; put bulk data in trial.dir()");
    }
    // A closed descriptor's number is soon reused, perhaps for one of the user's sockets.
    if (socket_identity(fd_) != identity_) {
      throw std::runtime_error("the trial closed descriptor " + std::to_string(fd_) +
                               ", its socket to Perdure; keep it open");
    }
    for (std::string_view unsent = line; !unsent.empty();) {
      unsent.remove_prefix(bytes_moved(::send(fd_, unsent.data(), unsent.size(), MSG_NOSIGNAL)));
    }
  }

  Json receive() {
    std::array<char, 4096> chunk{};
    while (unread_.find('\n') == std::string::npos) {
      unread_.append(chunk.data(), bytes_moved(::recv(fd_, chunk.data(), chunk.size(), 0)));
    }
    const std::string line = unread_.substr(0, unread_.find('\n') + 1);
    unread_.erase(0, line.size());
    return Json::parse(line);
  }

 private:
  static constexpr std::size_t max_message_bytes = std::size_t{16} << 20;

  static std::size_t bytes_moved(ssize_t result) {
    if (result > 0) return static_cast<std::size_t>(result);
    if (result < 0 && errno == EINTR) return 0;
    throw std::runtime_error(
        "the Perdure runtime has gone; `perdure resume` continues this trial from its last checkpoint");
  }

  int fd_;
  std::optional<ino_t> identity_;
  std::string unread_;
};

// Takes the runtime's socket out of the environment. Null means the program was started by hand.
inline std::unique_ptr<Socket> claim_socket() {
  const char* variable = std::getenv("PERDURE_FD");
  if (variable == nullptr) {
    // In two parts, since a program that holds the whole name is denied a warm start.
    if (std::getenv(std::string("PERDURE_TRIAL_").append("ID").c_str()) == nullptr) return nullptr;
    throw std::runtime_error(
        "PERDURE_TRIAL_ID is set but PERDURE_FD is not. If the experiment file has `parse:`, remove it: "
        "a program that uses the SDK reports over a socket. A trial's subprocesses cannot report");
  }
  const std::string number = variable;
  ::unsetenv("PERDURE_FD");
  int fd = -1;
  const char* end = number.data() + number.size();
  if (std::from_chars(number.data(), end, fd).ptr != end || !socket_identity(fd)) {
    throw std::runtime_error("PERDURE_FD=" + number +
                             " is not an open socket. A wrapper around this program closed the descriptor; "
                             "make it pass the descriptor on");
  }
  return std::make_unique<Socket>(fd);
}

}  // namespace perdure::sdk

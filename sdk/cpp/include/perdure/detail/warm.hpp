// Warm start: the program waits in perdure::main, and each attempt is forked from it.
//
// The warm parent forks a keeper for each attempt that runs at once. Each keeper has a forker as its child,
// which forks one attempt after another. docs/protocol.md describes the messages.
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "perdure/detail/json.hpp"
#include "perdure/detail/link.hpp"

namespace perdure::sdk::warm {

constexpr int link_fd = 3;
constexpr int control_fd = 4;

using Arguments = std::vector<std::string_view>;

struct Request {
  Json message;
  std::vector<int> descriptors;
};

// Exit handlers are for attempts. The runtime notices the end, and starts the program afresh.
inline int checked(int result) {
  if (result < 0) ::_exit(EXIT_FAILURE);
  return result;
}

// The kernel ends a read where a message with descriptors ends, so none is read too early.
inline Request receive() {
  constexpr std::size_t most_descriptors = 253;
  std::string line;
  std::vector<int> descriptors;
  while (line.empty() || line.back() != '\n') {
    std::array<char, 4096> chunk{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> room{};
    iovec piece{chunk.data(), chunk.size()};
    msghdr header{nullptr, 0, &piece, 1, room.data(), room.size(), 0};
    const auto count = ::recvmsg(link_fd, &header, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) ::_exit(EXIT_FAILURE);
    line.append(chunk.data(), static_cast<std::size_t>(count));
    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    for (std::size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      std::memcpy(&descriptors.emplace_back(), CMSG_DATA(rights) + at, sizeof(int));
    }
  }
  return {Json::parse(line), descriptors};
}

inline void send(const Json& message) {
  const std::string line = to_text(message) + '\n';
  checked(static_cast<int>(::send(link_fd, line.data(), line.size(), MSG_NOSIGNAL)));
}

// The program, and those of its libraries that no package has installed.
inline std::vector<std::string> own_files() {
  std::error_code unknown;
  std::vector<std::string> files{std::filesystem::read_symlink("/proc/self/exe", unknown)};
  const auto add = [](dl_phdr_info* library, std::size_t, void* list) {
    const std::string name = library->dlpi_name;
    const auto begins = [&](const std::string& start) {
      return std::strncmp(name.c_str(), start.c_str(), start.size()) == 0;
    };
    const bool installed = begins("/usr/") || begins("/lib") || name.find("-packages/") != std::string::npos;
    // The name is relative if the search path was. The program and the kernel's own library have no file.
    std::error_code no_file;
    const auto path = std::filesystem::absolute(name, no_file);
    if (!installed && std::filesystem::is_regular_file(path, no_file))
      static_cast<std::vector<std::string>*>(list)->push_back(path);
    return 0;
  };
  ::dl_iterate_phdr(add, &files);
  return files;
}

// What the runtime cannot see from outside.
inline std::optional<std::string> find_objection(const Json& start, const Arguments& arguments) {
  const auto too_early = [](const std::string& what) {
    return "the program " + what + " before perdure::main. Do that in the training function instead";
  };
  for (const auto& variable : start.at("warm").items()) {
    const char* value = std::getenv(variable.key().c_str());
    if (value == nullptr || variable.value() != value) return too_early("changes " + variable.key());
  }
  const auto folder = start.at("dir").get<std::string>();
  for (const std::string_view word : arguments) {
    if (word.find(folder) != std::string_view::npos)
      return "a wrapper has put the trial's folder in the program's arguments";
  }
  itimerval timer{};
  ::getitimer(ITIMER_REAL, &timer);
  if (timer.it_value.tv_sec != 0 || timer.it_value.tv_usec != 0) return too_early("sets an alarm");
  return std::nullopt;
}

// OpenBLAS stops its threads at a fork. The runtime counts those that are left.
inline void let_idle_pools_stop() {
  std::error_code unknown;
  if (std::distance(std::filesystem::directory_iterator("/proc/self/task", unknown), {}) <= 1) return;
  const pid_t child = ::fork();
  if (child == 0) ::_exit(EXIT_SUCCESS);
  if (child < 0) return;
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

[[noreturn]] inline void become_keeper(const Json& message, pid_t forker) {
  auto words = message.at("command").get<std::vector<std::string>>();
  words.push_back(std::to_string(forker));
  const std::size_t arguments = words.size();
  for (const auto& variable : message.at("env").items())
    words.push_back(variable.key() + "=" + variable.value().get<std::string>());
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.insert(pointers.begin() + static_cast<std::ptrdiff_t>(arguments), nullptr);
  pointers.push_back(nullptr);
  ::execve(pointers[0], pointers.data(), &pointers[arguments + 1]);
  ::_exit(EXIT_FAILURE);
}

// Returns in each forker.
inline void fork_keepers(Request request) {
  while (checked(::fork()) != 0) {
    ::close(request.descriptors.at(0));
    request = receive();
    while (::waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
  ::setsid();
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()));
  const pid_t forker = checked(::fork());
  checked(::dup2(ends[forker == 0 ? 0 : 1], link_fd));
  if (forker != 0) {
    checked(::dup2(request.descriptors.at(0), control_fd));
    become_keeper(request.message, forker);
  }
  for (const int descriptor : {ends[0], ends[1], request.descriptors.at(0)}) ::close(descriptor);
}

inline void take_over(const Request& request) {
  const auto numbers = request.message.at("descriptors").get<std::vector<int>>();
  for (std::size_t index = 0; index < request.descriptors.size(); ++index) {
    const int descriptor = request.descriptors[index];
    if (index < numbers.size()) {
      const bool closes_on_exec = (::fcntl(numbers[index], F_GETFD) & FD_CLOEXEC) != 0;
      checked(::dup3(descriptor, numbers[index], closes_on_exec ? O_CLOEXEC : 0));
    } else {
      // A cgroup. If this fails, the keeper's measurements still hold the attempt to its limit.
      std::ignore = ::write(descriptor, "0", 1);
    }
    ::close(descriptor);
  }
  for (const auto& variable : request.message.at("env").items())
    ::setenv(variable.key().c_str(), variable.value().get<std::string>().c_str(), 1);
}

// Returns in each attempt.
inline void fork_attempts() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const pid_t forker = ::getpid();
  char first = 0;
  ::recv(link_fd, &first, 1, MSG_PEEK);  // Until the keeper is ready to have descendants.
  // Ahead of the request, so that no attempt waits for its fork.
  while (const pid_t child = checked(::fork())) {
    int status = 0;
    rusage usage{};
    checked(::wait4(child, &status, 0, &usage));
    send({{"status", status}, {"max_rss_kib", usage.ru_maxrss}});
  }
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != forker) ::_exit(EXIT_FAILURE);
  const Request request = receive();
  send({{"pid", ::getpid()}});
  take_over(request);
}

// Returns false at once if the runtime declines. Otherwise it returns true, in each forked attempt.
inline bool offer(Socket& socket, const Json& start, const Arguments& arguments) {
  Json message = {{"type", "warm"}, {"pid", ::getpid()}, {"files", own_files()}};
  // Or every attempt would print what is left in the buffers.
  std::cout.flush();
  std::fflush(nullptr);
  if (const auto objection = find_objection(start, arguments)) {
    message["unsafe"] = *objection;
  } else {
    let_idle_pools_stop();
  }
  socket.send(message);
  const Request request = receive();
  if (request.message.at("type") != "keeper") return false;

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &before);
  try {
    fork_keepers(request);
    fork_attempts();
  } catch (const std::exception&) {
    ::_exit(EXIT_FAILURE);
  }
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  return true;
}

}  // namespace perdure::sdk::warm

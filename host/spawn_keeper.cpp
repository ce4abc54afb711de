#include "host/spawn_keeper.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "host/control.hpp"
#include "host/errors.hpp"

namespace perdure::host {
namespace {

[[noreturn]] void throw_socket_error(int error) {
  throw_system_error(error, error == EMFILE ? "cannot open a socket to the trial (raise `ulimit -n`)"
                                            : "cannot open a socket to the trial");
}

struct SpawnSettings {
  posix_spawn_file_actions_t files{};
  posix_spawnattr_t attributes{};

  SpawnSettings() {
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawnattr_init(&attributes);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    ::posix_spawn_file_actions_destroy(&files);
    ::posix_spawnattr_destroy(&attributes);
  }
};

}  // namespace

SocketPair make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_socket_error(errno);
  SocketPair pair{UniqueFd(ends[0]), UniqueFd(ends[1])};
  // Out of the way of the numbers that the keeper's descriptors are about to be given.
  if (ends[1] <= control_fd) {
    const int moved = ::fcntl(ends[1], F_DUPFD_CLOEXEC, control_fd + 1);
    if (moved < 0) throw_socket_error(errno);
    pair.theirs = UniqueFd(moved);
  }
  return pair;
}

SpawnedKeeper spawn_keeper(const std::filesystem::path& program, ProcessTag tag,
                           const UniqueFd& trial_socket) {
  const auto check = [&](int error) {
    if (error != 0) throw_system_error(error, "cannot start " + program.string());
  };
  auto control = make_socket_pair();

  SpawnSettings settings;
  check(::posix_spawn_file_actions_adddup2(&settings.files, trial_socket.get(), trial_fd));
  check(::posix_spawn_file_actions_adddup2(&settings.files, control.theirs.get(), control_fd));
  // A keeper that held the runtime's output open would hold up whoever reads it.
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    check(::posix_spawn_file_actions_addopen(&settings.files, standard, "/dev/null", O_RDWR, 0));
  }
  // Blocked from the start, so that no signal can end the keeper before it is ready to ignore them.
  sigset_t all;
  ::sigfillset(&all);
  check(::posix_spawnattr_setsigmask(&settings.attributes, &all));
  check(::posix_spawnattr_setflags(&settings.attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK));

  auto name = program.string();
  auto tag_text = std::to_string(tag);
  const std::array<char*, 3> arguments{name.data(), tag_text.data(), nullptr};
  pid_t pid = 0;
  check(::posix_spawn(&pid, name.c_str(), &settings.files, &settings.attributes, arguments.data(), environ));
  return {pid, tag, Channel(std::move(control.ours))};
}

}  // namespace perdure::host

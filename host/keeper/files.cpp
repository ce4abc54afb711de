#include "host/keeper/files.hpp"

#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>

#include "host/errors.hpp"
#include "host/procfs.hpp"
#include "host/unique_fd.hpp"

namespace perdure::host {

Pipe make_pipe() {
  std::array<int, 2> ends{};
  const int error = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
  if (error != 0) throw_system_error(error, "cannot create a pipe");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

int write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0) return errno;
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return 0;
}

void create_folder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw_system_error(error.value(), "cannot create the folder " + folder.string());
}

void create_file(const std::filesystem::path& file, std::string_view content) {
  create_folder(file.parent_path());
  const UniqueFd fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  int error = fd ? write_all(fd.get(), content) : errno;
  if (error == 0) error = deferred_write_error(fd.get());
  if (error != 0) throw_system_error(error, "cannot write " + file.string());
}

bool has_no_room(const std::filesystem::path& folder) {
  constexpr std::size_t bytes = std::size_t{64} << 10;
  std::string name = folder / ".room-XXXXXX";
  const UniqueFd fd(::mkostemp(name.data(), O_CLOEXEC));
  if (!fd) return means_disk_full(errno);
  ::unlink(name.c_str());
  int error = write_all(fd.get(), std::string(bytes, 'x'));
  if (error == 0) error = deferred_write_error(fd.get());
  return means_disk_full(error);
}

void close_descriptors_from(int first) {
  // close_range came with Linux 5.9.
  if (::syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  for (const int fd : numbered_entries("/proc/self/fd")) {
    if (fd >= first) ::close(fd);
  }
}

}  // namespace perdure::host

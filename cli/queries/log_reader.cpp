#include "cli/queries/log_reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <perdure/input_error.hpp>

#include "cli/views/text.hpp"
#include "messages/rotated_log.hpp"

namespace perdure {
namespace {

[[noreturn]] void throw_unreadable(const std::filesystem::path& path) {
  const auto cause = std::generic_category().message(errno);
  throw InputError(fmt::format("cannot read {}: {}", printable(path.native()), cause));
}

UniqueFd open_if_present(const std::filesystem::path& path) {
  UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT) throw_unreadable(path);
  return file;
}

bool is_same_file(const UniqueFd& a, const UniqueFd& b) {
  struct stat first{};
  struct stat second{};
  return a && b && ::fstat(a.get(), &first) == 0 && ::fstat(b.get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

void LogReader::read(const Consumer& consume) {
  // In this order, a rename between the two opens gives one file twice and skips none.
  auto newer = open_if_present(path_);
  auto older = open_if_present(rotated_log(path_));
  drain(consume);
  if (is_same_file(file_, newer)) return;
  for (auto* next : {&older, &newer}) {
    if (!*next || is_same_file(file_, *next)) continue;
    file_ = std::move(*next);
    drain(consume);
  }
}

void LogReader::drain(const Consumer& consume) {
  std::array<char, std::size_t{64} << 10U> buffer{};
  while (file_) {
    const auto size = ::read(file_.get(), buffer.data(), buffer.size());
    if (size == 0) return;
    if (size < 0 && errno != EINTR) throw_unreadable(path_);
    if (size > 0) consume({buffer.data(), static_cast<std::size_t>(size)});
  }
}

}  // namespace perdure

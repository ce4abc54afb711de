#include "host/procfs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <fstream>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

#include "host/errors.hpp"
#include "host/unique_fd.hpp"

namespace perdure::host {

std::vector<int> numbered_entries(const char* directory) {
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(::opendir(directory), close);
  if (!stream) {
    const int error = errno;
    throw_system_error(error, std::string("cannot list ") + directory);
  }
  std::vector<int> numbers;
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    int number = 0;
    if (std::from_chars(name.begin(), name.end(), number).ptr == name.end()) numbers.push_back(number);
  }
  std::ranges::sort(numbers, std::greater{});
  return numbers;
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  std::string text;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), text, '\0');
  // The name, in parentheses, may hold any character.
  const auto name_end = text.rfind(')');
  if (name_end == std::string::npos) return std::nullopt;

  constexpr int fields_between_parent_and_threads = 15;
  std::istringstream fields(text.substr(name_end + 1));
  char state = 0;
  pid_t parent = 0;
  int threads = 0;
  fields >> state >> parent;
  std::string skipped;
  for (int field = 0; field < fields_between_parent_and_threads; ++field) fields >> skipped;
  fields >> threads;
  // A process whose first thread has ended shows as a zombie while the others run.
  return ProcessStatus{.parent = parent, .dead = (state == 'Z' || state == 'X') && threads <= 1};
}

std::string read_kernel_file(const std::filesystem::path& file) {
  const UniqueFd fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; fd && (count = ::read(fd.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text;
}

bool write_kernel_file(const std::filesystem::path& file, std::string_view value) {
  const UniqueFd fd(::open(file.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return fd && ::write(fd.get(), value.data(), value.size()) == std::ssize(value);
}

std::optional<std::uint64_t> figure_in(std::string_view text, std::string_view label) {
  for (auto at = text.find(label); at != std::string_view::npos; at = text.find(label, at + 1)) {
    if (at != 0 && text[at - 1] != '\n') continue;
    const auto rest = text.substr(std::min(text.find_first_not_of(" \t", at + label.size()), text.size()));
    std::uint64_t figure = 0;
    if (std::from_chars(rest.begin(), rest.end(), figure).ec == std::errc()) return figure;
  }
  return std::nullopt;
}

bool is_a_process(pid_t pid, std::string_view status) {
  return figure_in(status, "Tgid:") == static_cast<std::uint64_t>(pid);
}

bool has_own_place(const OpenDescriptor& descriptor) {
  return (S_ISREG(descriptor.type) || S_ISDIR(descriptor.type)) && (descriptor.flags & O_ACCMODE) == O_RDONLY;
}

std::vector<OpenDescriptor> open_descriptors(pid_t pid) {
  const auto process = std::filesystem::path("/proc") / std::to_string(pid);
  std::vector<OpenDescriptor> descriptors;
  for (const int number : numbered_entries((process / "fd").c_str())) {
    const auto link = process / "fd" / std::to_string(number);
    const auto info = read_kernel_file(process / "fdinfo" / std::to_string(number));
    const auto flags = info.find("flags:");
    struct stat status{};
    std::error_code closed;
    const auto target = std::filesystem::read_symlink(link, closed);
    if (closed == std::errc::permission_denied) throw_system_error(EACCES, "cannot look at " + link.string());
    if (closed || flags == std::string::npos || ::stat(link.c_str(), &status) != 0) continue;
    descriptors.push_back({.number = number,
                           .target = target,
                           .type = status.st_mode & S_IFMT,
                           .flags = std::stoi(info.substr(flags + std::strlen("flags:")), nullptr, 8),
                           .offset = figure_in(info, "pos:").value_or(0)});
  }
  std::ranges::reverse(descriptors);
  return descriptors;
}

bool kernel_lists_children() {
  return ::access("/proc/thread-self/children", R_OK) == 0;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  if (kernel_lists_children()) {
    const auto threads = std::filesystem::path("/proc") / std::to_string(parent) / "task";
    for (const int thread : numbered_entries(threads.c_str())) {
      std::istringstream list(read_kernel_file(threads / std::to_string(thread) / "children"));
      for (pid_t child = 0; list >> child;) children.push_back(child);
    }
  } else {
    children = numbered_entries("/proc");
    std::erase_if(children,
                  [&](pid_t pid) { return process_status(pid).value_or(ProcessStatus{}).parent != parent; });
  }
  return children;
}

}  // namespace perdure::host

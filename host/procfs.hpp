#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::host {

struct ProcessStatus {
  pid_t parent = 0;
  /// Every thread has ended, and it only waits to be reaped.
  bool dead = false;
};

/// The entries of a directory such as /proc whose names are numbers, highest first.
std::vector<int> numbered_entries(const char* directory);

/// Nothing if there is no such process.
std::optional<ProcessStatus> process_status(pid_t pid);

/// The text of a file in /proc or a cgroup; empty if it cannot be read.
std::string read_kernel_file(const std::filesystem::path& file);

/// False if there is no such file, or the kernel refuses the value.
bool write_kernel_file(const std::filesystem::path& file, std::string_view value);

/// The number on the first line that holds `label` and then a number, as in "oom_kill 2" or "Pss: 8 kB".
std::optional<std::uint64_t> figure_in(std::string_view text, std::string_view label);

/// Threads have a /proc/PID/status too, and gVisor lists them as children. `status` is that file's text.
bool is_a_process(pid_t pid, std::string_view status);

struct OpenDescriptor {
  int number = 0;
  /// A path, or such as "socket:[7]".
  std::string target;
  /// The `S_IFMT` bits of its mode.
  mode_t type = 0;
  /// As for `open`.
  int flags = 0;
  std::uint64_t offset = 0;
};

/// Whether it reads a file or a folder, and so has a place there that others must not move.
bool has_own_place(const OpenDescriptor& descriptor);

/// Another process's, lowest first, but for any that it closes meanwhile. Throws std::system_error if it does
/// not show them.
std::vector<OpenDescriptor> open_descriptors(pid_t pid);

/// Not every kernel is built so.
bool kernel_lists_children();

/// Slow unless `kernel_lists_children`. Throws std::system_error if `parent` is gone.
std::vector<pid_t> children_of(pid_t parent);

}  // namespace perdure::host

#include "host/warm/fork_safety.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <sstream>

#include "host/channel.hpp"
#include "host/control.hpp"
#include "host/text.hpp"

namespace perdure::host {
namespace {

std::vector<std::string> names_of_other_threads(const std::filesystem::path& process, pid_t first) {
  std::vector<std::string> names;
  for (const int thread : numbered_entries((process / "task").c_str())) {
    const auto name = read_kernel_file(process / "task" / std::to_string(thread) / "comm");
    if (thread != first && !name.empty()) names.push_back(name.substr(0, name.size() - 1));
  }
  return names;
}

std::vector<std::string> writable_shared_mappings(const std::string& maps) {
  std::vector<std::string> names;
  std::istringstream lines(maps);
  for (std::string line; std::getline(lines, line);) {
    const auto permissions = std::string_view(line).substr(line.find(' ') + 1, 4);
    if (permissions.size() == 4 && permissions[1] == 'w' && permissions[3] == 's')
      names.push_back(line.substr(std::min(line.find_first_of("/["), line.size())));
  }
  return names;
}

bool ignores_signal(const std::string& status, int signal) {
  constexpr std::string_view label = "SigIgn:";
  const auto at = status.find(label);
  return at != std::string::npos &&
         ((std::strtoull(status.c_str() + at + label.size(), nullptr, 16) >> (signal - 1)) & 1U) != 0;
}

bool has_lower_limits_than(pid_t program, pid_t keeper) {
  return std::ranges::any_of(
      std::array{RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE}, [&](auto resource) {
        rlimit64 own{};
        rlimit64 given{};
        return ::prlimit64(program, resource, nullptr, &own) == 0 &&
               ::prlimit64(keeper, resource, nullptr, &given) == 0 && own.rlim_cur < given.rlim_cur;
      });
}

bool is_a_log(const OpenDescriptor& descriptor) {
  return S_ISREG(descriptor.type) && (descriptor.flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
}

bool is_a_gpu(const OpenDescriptor& descriptor) {
  const auto& target = descriptor.target;
  return target.starts_with("/dev/nvidia") || target == "/dev/kfd" || target == "/dev/dxg";
}

/// A log that is only added to, and a device with no state, serve any number of processes.
bool can_be_inherited(const OpenDescriptor& descriptor) {
  const auto& target = descriptor.target;
  return has_own_place(descriptor) || is_a_log(descriptor) || target == "/dev/null" ||
         target == "/dev/zero" || target == "/dev/random" || target == "/dev/urandom";
}

std::string describe_descriptor(const OpenDescriptor& descriptor) {
  if (S_ISSOCK(descriptor.type)) return "a socket";
  if (S_ISFIFO(descriptor.type)) return "a pipe";
  return S_ISREG(descriptor.type) ? descriptor.target + " for writing" : descriptor.target;
}

bool writes_to_its_keeper(const std::vector<OpenDescriptor>& descriptors) {
  const auto out = std::ranges::find(descriptors, STDOUT_FILENO, &OpenDescriptor::number);
  const auto err = std::ranges::find(descriptors, STDERR_FILENO, &OpenDescriptor::number);
  return out != descriptors.end() && err != descriptors.end() && S_ISFIFO(out->type) &&
         out->target == err->target;
}

std::string too_early(std::string_view what) {
  return fmt::format("the program {} before perdure.main. Do that in the training function instead", what);
}

}  // namespace

ForkHazards survey_fork_hazards(pid_t program, pid_t keeper) {
  if (process_status(program).value_or(ProcessStatus{}).parent != keeper) return {.is_under_a_wrapper = true};
  const auto process = std::filesystem::path("/proc") / std::to_string(program);
  // Those that it has let go of are the keeper's by now.
  return {.has_children = !children_of(program).empty() || children_of(keeper).size() > 1,
          .ignores_children = ignores_signal(read_kernel_file(process / "status"), SIGCHLD),
          .has_lowered_limits = has_lower_limits_than(program, keeper),
          .other_threads = names_of_other_threads(process, program),
          .descriptors = open_descriptors(program),
          .shared_mappings = writable_shared_mappings(read_kernel_file(process / "maps"))};
}

std::vector<std::string> logs_among(const std::vector<OpenDescriptor>& descriptors) {
  std::vector<std::string> logs;
  for (const auto& descriptor : descriptors) {
    if (is_a_log(descriptor)) logs.push_back(descriptor.target);
  }
  return logs;
}

std::optional<std::string> why_unsafe_to_fork(const ForkHazards& hazards) {
  if (hazards.is_under_a_wrapper)
    return "the program runs under a wrapper that waits for it. Name it directly in `command`, or `exec` it";
  if (std::ranges::any_of(hazards.descriptors, is_a_gpu))
    return too_early("initialises CUDA, as even torch.cuda.is_available() does,");
  if (hazards.has_children) return too_early("starts other processes");
  // PyArrow's allocator has such a thread, and does without it after a fork.
  const auto is_needed = [](const std::string& name) { return name != "jemalloc_bg_thd"; };
  if (std::ranges::any_of(hazards.other_threads, is_needed))
    return too_early("starts threads, as any parallel computation with OpenMP or torch does,");
  if (hazards.ignores_children) return too_early("ignores SIGCHLD");
  if (hazards.has_lowered_limits) return too_early("lowers its resource limits");
  if (!writes_to_its_keeper(hazards.descriptors)) return too_early("redirects its output");
  for (const auto& descriptor : hazards.descriptors) {
    const bool is_replaced = descriptor.number > STDIN_FILENO && descriptor.number <= trial_fd;
    if (!is_replaced && !can_be_inherited(descriptor))
      return too_early("opens " + describe_descriptor(descriptor));
  }
  // One more is for a cgroup.
  if (hazards.descriptors.size() >= Channel::most_descriptors) return too_early("opens hundreds of files");
  if (!hazards.shared_mappings.empty())
    return too_early(fmt::format("maps shared memory for writing ({})", hazards.shared_mappings.front()));
  return std::nullopt;
}

}  // namespace perdure::host

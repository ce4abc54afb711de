#include "host/attempt_cgroup.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "host/procfs.hpp"

namespace perdure::host {
namespace {

constexpr std::string_view attempt_cgroup_prefix = "perdure-attempt-";

UniqueFd lock_folder(const std::filesystem::path& folder) {
  UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) != 0) fd.reset();
  return fd;
}

/// A trial may have made cgroups of its own.
void remove_cgroup_tree(const std::filesystem::path& folder) {
  if (::rmdir(folder.c_str()) == 0 || errno != EBUSY) return;
  for (const auto& child : child_cgroups(folder)) remove_cgroup_tree(child);
  ::rmdir(folder.c_str());
}

}  // namespace

std::unique_ptr<AttemptCgroup> AttemptCgroup::make(CgroupVersion version, const std::filesystem::path& folder,
                                                   std::uint64_t limit) {
  // Another run may take it for abandoned in the moment before it is locked.
  for (int tries = 0; tries < 3; ++tries) {
    remove_if_abandoned(folder);  // Its counts would be an earlier session's.
    if (::mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) break;
    auto cgroup = std::make_unique<AttemptCgroup>(version, folder);
    if (cgroup->set_up(limit)) return cgroup;
  }
  return nullptr;
}

AttemptCgroup::AttemptCgroup(CgroupVersion version, std::filesystem::path folder)
    : version_(version), folder_(std::move(folder)), lock_(lock_folder(folder_)) {}

AttemptCgroup::~AttemptCgroup() {
  if (lock_) remove_cgroup_tree(folder_);
}

bool AttemptCgroup::set_up(std::uint64_t limit) {
  limit_ = limit;
  const auto bytes = std::to_string(limit);
  const auto set = [&](const char* name, std::string_view value) {
    return write_kernel_file(folder_ / name, value);
  };
  const bool one = version_ == CgroupVersion::one;
  if (!lock_ || kill_so_far() != MemoryKill::none) return false;
  if (!set(one ? "memory.limit_in_bytes" : "memory.max", bytes)) return false;
  // Not every kernel has the rest. The keeper's own measurements, which count swap, make up for them.
  if (one) {
    set("memory.memsw.limit_in_bytes", bytes);
    set("memory.swappiness", "0");
    set("memory.oom_control", "0");  // A parent that freezes on OOM, and does not kill, passes that on.
    watch_for_oom();
  } else {
    set("memory.swap.max", "0");
    set("memory.oom.group", "1");
  }
  // Moving a thread is far quicker than moving a process, but only version 1 allows it.
  entrance_ = UniqueFd(::open((folder_ / (one ? "tasks" : "cgroup.procs")).c_str(), O_WRONLY | O_CLOEXEC));
  return static_cast<bool>(entrance_);
}

void AttemptCgroup::lift_limit() {
  if (version_ == CgroupVersion::one) {
    // In this order, as the second may never be above the first.
    write_kernel_file(folder_ / "memory.memsw.limit_in_bytes", "-1");
    write_kernel_file(folder_ / "memory.limit_in_bytes", "-1");
  } else {
    write_kernel_file(folder_ / "memory.max", "max");
    write_kernel_file(folder_ / "memory.oom.group", "0");
  }
}

void AttemptCgroup::watch_for_oom() {
  UniqueFd notices(::eventfd(0, EFD_CLOEXEC));
  const UniqueFd subject(::open((folder_ / "memory.oom_control").c_str(), O_RDONLY | O_CLOEXEC));
  if (write_kernel_file(folder_ / "cgroup.event_control", fmt::format("{} {}", notices.get(), subject.get())))
    oom_notices_ = std::move(notices);
}

/// Version 1 has no count of this. A notice comes when this cgroup or an ancestor runs out, but not when the
/// machine does; and the high-water mark shows whether it can have been this one.
bool AttemptCgroup::version_one_met_its_limit() const {
  pollfd notice{oom_notices_.get(), POLLIN, 0};
  if (oom_notices_ && ::poll(&notice, 1, 0) <= 0) return false;
  const auto mark = [&](const char* name) {
    return figure_in(read_kernel_file(folder_ / name), "").value_or(0);
  };
  constexpr std::uint64_t largest_charge = 2 << 20;
  return std::max(mark("memory.max_usage_in_bytes"), mark("memory.memsw.max_usage_in_bytes")) +
             largest_charge >=
         limit_;
}

MemoryKill AttemptCgroup::kill_so_far() const {
  const auto events = read_kernel_file(folder_ / oom_events_file(version_));
  if (figure_in(events, "oom_kill").value_or(0) == 0) return MemoryKill::none;
  const bool own_limit =
      version_ == CgroupVersion::one ? version_one_met_its_limit() : figure_in(events, "oom").value_or(0) > 0;
  return own_limit ? MemoryKill::cgroup_limit : MemoryKill::kernel;
}

std::string attempt_cgroup_name(ProcessTag tag) {
  return fmt::format("{}{:x}", attempt_cgroup_prefix, tag);
}

const char* oom_events_file(CgroupVersion version) {
  return version == CgroupVersion::one ? "memory.oom_control" : "memory.events";
}

std::vector<std::filesystem::path> child_cgroups(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (std::error_code gone; entry->is_directory(gone)) children.push_back(entry->path());
  }
  return children;
}

void remove_if_abandoned(const std::filesystem::path& folder) {
  if (!folder.filename().string().starts_with(attempt_cgroup_prefix)) return;
  if (const auto lock = lock_folder(folder)) remove_cgroup_tree(folder);
}

}  // namespace perdure::host

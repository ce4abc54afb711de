#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "host/control.hpp"
#include "host/own_cgroups.hpp"
#include "host/process_tag.hpp"
#include "host/unique_fd.hpp"

namespace perdure::host {

/// The cgroup in which the kernel holds one attempt to its memory limit. Its maker stays outside, and holds a
/// lock on the folder, by which others can tell that it is not abandoned.
class AttemptCgroup {
 public:
  /// Null if the kernel refuses.
  static std::unique_ptr<AttemptCgroup> make(CgroupVersion version, const std::filesystem::path& folder,
                                             std::uint64_t limit);

  AttemptCgroup(CgroupVersion version, std::filesystem::path folder);
  AttemptCgroup(const AttemptCgroup&) = delete;
  AttemptCgroup& operator=(const AttemptCgroup&) = delete;
  /// Removes it, which needs its members to be dead.
  ~AttemptCgroup();

  /// A process with one thread joins by writing "0" to this.
  [[nodiscard]] int entrance() const { return entrance_.get(); }

  /// For a warm parent, whose keepers and forkers will all be members.
  void lift_limit();

  /// Whether the kernel has killed a member, and if so for whose shortage: `cgroup_limit` or `kernel`.
  [[nodiscard]] MemoryKill kill_so_far() const;

 private:
  bool set_up(std::uint64_t limit);
  void watch_for_oom();
  [[nodiscard]] bool version_one_met_its_limit() const;

  CgroupVersion version_;
  std::filesystem::path folder_;
  std::uint64_t limit_ = 0;
  UniqueFd lock_;
  UniqueFd entrance_;
  UniqueFd oom_notices_;
};

std::string attempt_cgroup_name(ProcessTag tag);

/// The name of the file that holds a cgroup's `oom_kill` count.
const char* oom_events_file(CgroupVersion version);

std::vector<std::filesystem::path> child_cgroups(const std::filesystem::path& folder);

/// Leaves alone any cgroup that is not an attempt's, that a keeper holds, or that has a process.
void remove_if_abandoned(const std::filesystem::path& folder);

}  // namespace perdure::host

#include "host/machine_memory.hpp"

#include <algorithm>
#include <fstream>

#include "host/own_cgroups.hpp"
#include "host/procfs.hpp"
#include "messages/bytes.hpp"

namespace perdure {

std::uint64_t allowed_memory(const std::filesystem::path& root) {
  auto tightest =
      host::figure_in(host::read_kernel_file(root / "proc/meminfo"), "MemTotal:").value_or(0) * 1024;
  const auto tighten = [&](const std::filesystem::path& file) {
    // No limit is written "max" in version 2, which reads as 0, and as a huge number in version 1.
    std::uint64_t limit = 0;
    std::ifstream(file) >> limit;
    if (limit != 0 && (tightest == 0 || limit < tightest)) tightest = limit;
  };
  for (const auto& lineage : own_cgroups(root, "memory")) {
    for (const auto& folder : lineage.folders) {
      if (lineage.version == CgroupVersion::one) {
        tighten(folder / "memory.limit_in_bytes");
      } else {
        tighten(folder / "memory.max");
        tighten(folder / "memory.high");  // Above it nothing is killed, but everything crawls.
      }
    }
  }
  return tightest;
}

std::uint64_t memory_for_trials(std::uint64_t allowed) {
  const auto reserve = std::clamp(allowed / 20, 256 * mebibyte, 4 * gibibyte);
  // A very small container still leaves most of itself to trials.
  return allowed - std::min(reserve, allowed / 4);
}

std::uint64_t usable_memory(const std::filesystem::path& root) {
  return memory_for_trials(allowed_memory(root));
}

}  // namespace perdure

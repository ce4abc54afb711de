#pragma once

#include <optional>
#include <perdure/schema/link.hpp>
#include <string>

// What a node's hardware could ever give a trial, whoever is using it now.
namespace perdure {

constexpr bool is_limit(const GpuMemory& wanted) {
  return wanted.kind == GpuMemoryKind::bytes || wanted.kind == GpuMemoryKind::share;
}

/// The limit that the user set on a device of this size; nothing for `auto` and `all`.
std::optional<std::uint64_t> gpu_memory_limit(const GpuMemory& wanted, std::uint64_t capacity);

/// Whether a trial could have the device as one of its own.
bool suits(const GpuInfo& gpu, const Resources& wanted);

/// If no trial could ever get its memory, its GPUs or room for all its ranks on the node: what is asked, what
/// exists, and what to change.
std::optional<std::string> find_unmet_request(const Resources& wanted, const NodeInfo& node);

}  // namespace perdure

#include "policy/offer.hpp"

#include <algorithm>

#include "policy/margins.hpp"

namespace perdure {
namespace {

std::string list_gpus(const std::vector<GpuInfo>& gpus) {
  std::string text;
  for (const auto& gpu : gpus) {
    text += fmt::format("\n  GPU {}: {}, {}{}", gpu.index, gpu.name, bytes_text(gpu.capacity),
                        gpu.mig ? " (a MIG instance)" : "");
  }
  return text;
}

std::string describe_gpu_shortfall(const Resources& wanted, const std::vector<GpuInfo>& gpus) {
  const auto asked = fmt::format("each trial asks for {} GPU{}", wanted.gpus, wanted.gpus == 1 ? "" : "s");
  if (gpus.empty())
    return asked + ", but there is none to use. Remove resources.gpus and resources.gpu_memory.";
  if (gpus.size() < wanted.gpus) return asked + ". Lower resources.gpus; there is only:" + list_gpus(gpus);
  const auto whole_cards = std::ranges::count(gpus, false, &GpuInfo::mig);
  if (wanted.gpus > 1 && whole_cards < wanted.gpus) {
    return asked + ", but a process can use only one MIG instance. Set resources.gpus to 1; there is:" +
           list_gpus(gpus);
  }
  return fmt::format("{} with {}. Lower resources.gpu_memory, or set it to auto; there is only:{}", asked,
                     bytes_text(wanted.gpu_memory.bytes), list_gpus(gpus));
}

std::optional<std::string> find_gang_shortfall(const Resources& wanted, const NodeInfo& node,
                                               std::uint64_t suitable_gpus) {
  const std::uint64_t ranks = wanted.num_workers;
  const auto lacks = [&](std::string_view each, std::string_view there_is, std::string_view remedy) {
    return fmt::format(
        "each trial has {} ranks with {} each, but there {}. Lower resources.num_workers{}, or bring more "
        "machines with --listen.",
        ranks, each, there_is, remedy);
  };
  if (ranks * wanted.gpus > suitable_gpus) {
    return lacks(fmt::format("{} GPU{} of its own", wanted.gpus, wanted.gpus == 1 ? "" : "s"),
                 fmt::format("{} only {}", suitable_gpus == 1 ? "is" : "are", suitable_gpus), "");
  }
  if (ranks * wanted.milli_cpus > node.milli_cpus) {
    return lacks(fmt::format("{:g} CPU", wanted.milli_cpus / 1000.0),
                 fmt::format("is only {:g} CPU", node.milli_cpus / 1000.0),
                 " or resources.cpus, raise --cpus");
  }
  if (wanted.memory > node.memory / ranks)
    return lacks(bytes_text(*wanted.memory), "is only " + bytes_text(node.memory), " or resources.memory");
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> gpu_memory_limit(const GpuMemory& wanted, std::uint64_t capacity) {
  if (wanted.kind == GpuMemoryKind::bytes) return wanted.bytes;
  if (wanted.kind == GpuMemoryKind::share) return std::min(capacity, scaled(capacity, wanted.share));
  return std::nullopt;
}

bool suits(const GpuInfo& gpu, const Resources& wanted) {
  return (wanted.gpus == 1 || !gpu.mig) && gpu_memory_limit(wanted.gpu_memory, gpu.capacity) <= gpu.capacity;
}

std::optional<std::string> find_unmet_request(const Resources& wanted, const NodeInfo& node) {
  if (wanted.memory > node.memory) {
    return fmt::format(
        "each trial asks for {} of memory, but all trials together may use {}. Lower resources.memory.",
        bytes_text(*wanted.memory), bytes_text(node.memory));
  }
  if (wanted.gpus > 0 && wanted.gpu_memory.kind == GpuMemoryKind::bytes &&
      wanted.gpu_memory.bytes < small_context) {
    return fmt::format(
        "each trial may use {} of a GPU, but that includes its CUDA context, which takes {} or more. Raise "
        "resources.gpu_memory, or set it to auto.",
        bytes_text(wanted.gpu_memory.bytes), bytes_text(small_context));
  }
  const auto suitable =
      std::ranges::count_if(node.gpus, [&](const GpuInfo& gpu) { return suits(gpu, wanted); });
  if (suitable < wanted.gpus) return describe_gpu_shortfall(wanted, node.gpus);
  if (wanted.num_workers == 1) return std::nullopt;
  return find_gang_shortfall(wanted, node, static_cast<std::uint64_t>(suitable));
}

}  // namespace perdure

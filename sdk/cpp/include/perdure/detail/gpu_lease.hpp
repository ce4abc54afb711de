#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <optional>
#include <sstream>
#include <vector>

#include "perdure/detail/json.hpp"

namespace perdure::sdk {

// What an allocator holds on the fullest device, without the CUDA context.
struct GpuFigures {
  std::uint64_t reserved = 0;
  std::uint64_t peak = 0;
};

// Which of the `visible` devices are this process's. A rank of a gang also sees those of the other ranks on
// its node, and must make no context there.
inline std::vector<int> own_devices(int visible) {
  const char* variable = std::getenv("PERDURE_GPUS");
  std::istringstream listed(variable != nullptr ? variable : "");
  std::vector<int> own;
  int highest = 0;
  for (int index = 0; listed >> index; listed.ignore()) highest = std::max(highest, own.emplace_back(index));
  // A program that narrows CUDA_VISIBLE_DEVICES itself has numbered the devices anew.
  if (own.empty() || highest >= visible) {
    own.resize(static_cast<std::size_t>(visible));
    std::iota(own.begin(), own.end(), 0);
  }
  return own;
}

// <perdure/torch.hpp> sets these, so this header needs no LibTorch. A limit of 0 lifts the cap.
inline void (*cap_allocator)(std::uint64_t limit) = nullptr;
inline std::optional<GpuFigures> (*measure_allocator)() = nullptr;

// The trial's share of its devices.
class GpuLease {
 public:
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }

  // Takes up the lease in `start` or in a reply, if it has one.
  void follow(const Json& message) {
    if (!message.contains("gpu_memory") && !message.contains("gpu_limit")) return;
    bytes_ = message.value("gpu_memory", bytes());
    const auto limit = bytes_ == 0 ? 0 : message.value("gpu_limit", std::uint64_t{0});
    if (limit_.exchange(limit) != limit && cap_allocator != nullptr) cap_allocator(limit);
  }

  void state_usage(std::uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    stated_ = {bytes, std::max(bytes, stated_.peak)};
  }

  // Adds what LibTorch's allocator holds to what the trial has stated, if either is known.
  [[nodiscard]] Json with_figures(Json message) {
    if (bytes_ == 0) return message;
    const auto measured = measure_allocator != nullptr ? measure_allocator() : std::nullopt;
    const std::scoped_lock lock(mutex_);
    if (!measured && stated_.peak == 0) return message;
    const GpuFigures allocator = measured.value_or(GpuFigures{});
    // The trial may reset the allocator's own peak.
    peak_ = std::max(peak_, allocator.peak + stated_.peak);
    message["gpu"] = {{"reserved", allocator.reserved + stated_.reserved}, {"peak", peak_}};
    return message;
  }

 private:
  std::atomic<std::uint64_t> bytes_{0};
  std::atomic<std::uint64_t> limit_{0};
  std::mutex mutex_;
  GpuFigures stated_;
  std::uint64_t peak_ = 0;
};

}  // namespace perdure::sdk

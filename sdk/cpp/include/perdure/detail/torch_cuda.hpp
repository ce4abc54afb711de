// Caps and reads LibTorch's CUDA allocator. A CPU build has the other c10/cuda headers, but not the one
// tested for here.
#pragma once

#include <torch/cuda.h>
#include <torch/types.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <tuple>

#include "perdure/detail/gpu_lease.hpp"

#if !defined(PERDURE_NO_CUDA) && __has_include(<c10/cuda/impl/cuda_cmake_macros.h>) && \
    __has_include(<cuda_runtime_api.h>)

#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAFunctions.h>
#include <cuda_runtime_api.h>

namespace perdure::sdk {

// Makes plain torch::kCUDA, on this thread, one of the rank's own devices.
inline void enter_own_device() {
  if (std::getenv("PERDURE_GPUS") == nullptr) return;
  const auto own = own_devices(c10::cuda::device_count());
  if (own.empty() || std::count(own.begin(), own.end(), c10::cuda::current_device()) > 0) return;
  c10::cuda::set_device(static_cast<c10::DeviceIndex>(own.front()));
}

inline void cap_torch(std::uint64_t limit) {
  enter_own_device();  // The guard goes back to the current device, which may make a context on it.
  for (const int own : own_devices(c10::cuda::device_count())) {
    const auto index = static_cast<c10::DeviceIndex>(own);
    const torch::Device device(torch::kCUDA, index);
    const c10::DeviceGuard on_device(device);
    // The one way to start the allocator that every release has.
    const torch::Tensor nothing = torch::empty({0}, device);
    std::size_t free = 0;
    std::size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    const double fraction = limit == 0 ? 1 : static_cast<double>(limit) / static_cast<double>(total);
    c10::cuda::CUDACachingAllocator::setMemoryFraction(std::min(fraction, 1.0), index);
  }
}

inline std::optional<GpuFigures> measure_torch() {
  GpuFigures fullest;
  try {
    // This throws if CUDA has not started, whereas counting devices would start it. It reads only the host.
    std::ignore = c10::cuda::CUDACachingAllocator::getDeviceStats(0);
    for (const int own : own_devices(c10::cuda::device_count())) {
      const auto index = static_cast<c10::DeviceIndex>(own);
      const auto reserved = c10::cuda::CUDACachingAllocator::getDeviceStats(index).reserved_bytes[0];
      fullest.reserved = std::max(fullest.reserved, static_cast<std::uint64_t>(reserved.current));
      fullest.peak = std::max(fullest.peak, static_cast<std::uint64_t>(reserved.peak));
    }
  } catch (const c10::Error&) {
    return std::nullopt;
  }
  return fullest;
}

}  // namespace perdure::sdk

#else

namespace perdure::sdk {

inline void enter_own_device() {}

inline void cap_torch(std::uint64_t limit) {
  if (limit == 0 || !torch::cuda::is_available()) return;
  std::cerr << "perdure: this program was compiled without CUDA's headers, so it cannot hold LibTorch to its "
               "lease; link it to the CMake target perdure::torch\n";
}

inline std::optional<GpuFigures> measure_torch() {
  return std::nullopt;
}

}  // namespace perdure::sdk

#endif

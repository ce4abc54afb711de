#include "host/signatures.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "host/text.hpp"
#include "messages/bytes.hpp"

namespace perdure::host {
namespace {

struct Signature {
  Symptom symptom;
  std::string_view words;
  /// Must be on the line too.
  std::string_view also{};
  bool doubtful = false;
};

/// The first that matches decides. An illegal address, a device-side assert, a launch failure and their like
/// are absent on purpose: they are the program's own errors.
constexpr auto signatures = std::to_array<Signature>({
    {Symptom::gpu_fault, "uncorrectable ECC error"},
    {Symptom::gpu_fault, "uncorrectable NVLink error"},
    {Symptom::gpu_fault, "cudaErrorECCUncorrectable"},
    {Symptom::gpu_fault, "CUDA_ERROR_ECC_UNCORRECTABLE"},
    {Symptom::gpu_fault, "fallen off the bus"},
    {Symptom::gpu_fault, "GPU is lost"},

    {Symptom::gpu_busy, "busy or unavailable", "CUDA"},
    {Symptom::gpu_busy, "cudaErrorDevicesUnavailable"},
    {Symptom::gpu_busy, "CUDA_ERROR_DEVICE_UNAVAILABLE"},

    {Symptom::host_oom, "DefaultCPUAllocator: can't allocate memory"},
    {Symptom::host_oom, "DefaultCPUAllocator: not enough memory"},
    {Symptom::host_oom, "Unable to allocate ", " for an array"},      // NumPy
    {Symptom::host_oom, "OOM when allocating tensor", "device:CPU"},  // TensorFlow
    {Symptom::host_oom, "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED"},

    {Symptom::gpu_oom, "out of memory", "CUDA"},        // PyTorch's allocator, the runtime and the driver
    {Symptom::gpu_oom, "out of memory", "Cuda"},        // NCCL
    {Symptom::gpu_oom, "out of memory", "cuda"},        // Programs that name the call that failed
    {Symptom::gpu_oom, "would exceed allowed memory"},  // PyTorch with cudaMallocAsync, capped or not
    {Symptom::gpu_oom, "cudaErrorMemoryAllocation"},
    {Symptom::gpu_oom, "CUDA_ERROR_OUT_OF_MEMORY"},
    // PyTorch asks NVML for the figures of its OOM message, which a container with MIG refuses.
    {Symptom::gpu_oom, "NVML_SUCCESS == r INTERNAL ASSERT FAILED", "CUDACachingAllocator"},
    {Symptom::gpu_oom, "CUDNN_STATUS_ALLOC_FAILED"},
    {Symptom::gpu_oom, "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"},
    {Symptom::gpu_oom, "CUFFT_ALLOC_FAILED"},
    {Symptom::gpu_oom, "CUSOLVER_STATUS_ALLOC_FAILED"},
    {Symptom::gpu_oom, "CUSPARSE_STATUS_ALLOC_FAILED"},
    {Symptom::gpu_oom, "OOM when allocating tensor"},           // TensorFlow
    {Symptom::gpu_oom, "RESOURCE_EXHAUSTED", "Out of memory"},  // JAX
    {Symptom::gpu_oom, "RESOURCE_EXHAUSTED: Failed to allocate"},
    {Symptom::gpu_oom, "Out of memory allocating ", "allocated so far"},  // CuPy
    {Symptom::gpu_oom, "CUBLAS_STATUS_ALLOC_FAILED"},
    // A workspace that did not fit, or a shape that cuDNN cannot take.
    {.symptom = Symptom::gpu_oom, .words = "cuDNN error: CUDNN_STATUS_NOT_SUPPORTED.", .doubtful = true},

    // Last, as Thrust and RMM wrap a GPU's error in it.
    {Symptom::host_oom, "std::bad_alloc"},
    // ENOMEM. The loader's "cannot allocate memory in static TLS block" is something else.
    {Symptom::host_oom, "Cannot allocate memory"},
});

constexpr std::string_view numerals = "0123456789.,";

/// Reads "1.50 GiB", "2.59GiB", "512 bytes" or "1,024 bytes" from the start of `text`.
std::optional<std::uint64_t> leading_size(std::string_view text) {
  constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"});
  std::string number(text.substr(0, text.find_first_not_of(numerals)));
  if (number.empty()) return std::nullopt;
  text.remove_prefix(number.size());
  if (text.starts_with(' ')) text.remove_prefix(1);

  std::erase(number, ',');
  // By hand, as strtod follows the embedding program's locale.
  double value = 0;
  double divisor = 1;
  bool in_fraction = false;
  for (const char digit : number.substr(0, 30)) {
    if (digit != '.') value = 10 * value + (digit - '0');
    if (in_fraction) divisor *= 10;
    in_fraction = in_fraction || digit == '.';
  }
  std::uint64_t scale = 1;
  for (const auto unit : units) {
    if (text.starts_with(unit) || text.starts_with("byte")) return scaled(scale, value / divisor);
    scale <<= 10U;
  }
  return std::nullopt;
}

/// The size that ends just before `words`, as in "2.00 GiB allowed".
std::optional<std::uint64_t> size_before(std::string_view line, std::string_view words) {
  const auto end = line.find(words);
  if (end == std::string_view::npos) return std::nullopt;
  const auto unit = line.substr(0, end).rfind(' ');
  if (unit == std::string_view::npos) return std::nullopt;
  return leading_size(line.substr(line.substr(0, unit).find_last_not_of(numerals) + 1));
}

std::uint64_t requested_in(std::string_view line) {
  if (contains(line, "to allocate more than 1EB")) return 1'000'000'000'000'000'000;
  for (const std::string_view words : {"to allocate ", "allocating ", "request for "}) {
    const auto at = line.find(words);
    if (at == std::string_view::npos) continue;
    if (const auto size = leading_size(line.substr(at + words.size()))) return *size;
  }
  return 0;
}

/// PyTorch says "allowed" whenever it has a cap, also when the cap let the request through to a full device.
bool hit_allocator_cap(std::string_view line, std::uint64_t requested) {
  const auto allowed = size_before(line, " allowed;");
  if (!allowed) return false;
  const auto either = [&](std::string_view old_words, std::string_view new_words) {
    const auto size = size_before(line, old_words);
    return size ? size : size_before(line, new_words);
  };
  const auto free = either(" free;", " is free");
  const auto held = either(" reserved in total", " is allocated by PyTorch").value_or(0) +
                    size_before(line, " is reserved by PyTorch but unallocated").value_or(0);
  // A device refuses a little before its last byte is taken.
  constexpr std::uint64_t unusable = 64 * mebibyte;
  const bool device_was_full = free && *free < requested + unusable;
  return !device_was_full || held + requested > *allowed;
}

Diagnosis with_figures(Symptom symptom, std::string_view line) {
  if (symptom == Symptom::unknown) return {};
  const auto requested = symptom == Symptom::gpu_oom || symptom == Symptom::host_oom ? requested_in(line) : 0;
  return {symptom, requested, symptom == Symptom::gpu_oom && hit_allocator_cap(line, requested),
          std::string(line)};
}

Symptom symptom_of_type(std::string_view type, std::string_view line) {
  const auto name = type.substr(type.find_last_of(".:") + 1);
  if (name == "OutOfMemoryError" || name == "CUDAOutOfMemoryError") {
    return type.starts_with("java.") || type.starts_with("ray.") ? Symptom::host_oom : Symptom::gpu_oom;
  }
  if (name == "ResourceExhaustedError") {
    // TensorFlow raises it for descriptors and disk space too.
    return contains_any(line, {"open files", "space left", "quota"}) ? Symptom::unknown : Symptom::gpu_oom;
  }
  const bool host = name == "MemoryError" || name == "_ArrayMemoryError" || name == "ArrowMemoryError";
  return host ? Symptom::host_oom : Symptom::unknown;
}

}  // namespace

Diagnosis diagnose_wording(std::string_view line) {
  for (const auto& [symptom, words, also, doubtful] : signatures) {
    if (!contains(line, words) || !contains(line, also)) continue;
    auto diagnosis = with_figures(symptom, line);
    diagnosis.doubtful = doubtful;
    return diagnosis;
  }
  return {};
}

Diagnosis diagnose_type(std::string_view type, std::string_view line) {
  return with_figures(symptom_of_type(type, line), line);
}

bool tells_of_no_room(std::string_view line) {
  return contains_any(line, {"No space left on device", "Disk quota exceeded",
                             "PytorchStreamWriter failed writing file"}) ||
         (contains(line, "inline_container") && contains(line, "unexpected pos")) ||  // torch.save
         (contains(line, " requested and ") && line.ends_with(" written"));           // NumPy
}

bool tells_of_lost_rank(std::string_view line, bool in_collective) {
  const bool is_theirs =
      in_collective || contains_any(line, {"gloo", "Gloo", "NCCL", "TCPStore", "c10d::", "DistNetworkError",
                                           "DistStoreError"});
  if (is_theirs &&
      contains_any(line, {"Connection closed", "Connection reset", "Connection refused", "Broken pipe",
                          "Socket closed", "Socket Timeout", "Timed out", "timed out", "timeout after"})) {
    return true;
  }
  return contains_any(line, {
                                "Connection closed by peer",  // Gloo
                                "Application timeout caused pair closure",
                                "Connection closed by remote peer",  // NCCL
                                "remote process exited or there was a network error",
                                "ncclRemoteError",
                                "Watchdog caught collective operation timeout",
                                "to recv, got 0 bytes",  // TCPStore
                                "The client socket has timed out",
                            });
}

}  // namespace perdure::host

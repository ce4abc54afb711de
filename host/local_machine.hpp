#pragma once

#include <cstdint>
#include <memory>
#include <perdure/input_error.hpp>
#include <perdure/schema/settings.hpp>

#include "host/attempt_registry.hpp"
#include "messages/seams.hpp"

namespace perdure {

/// How much of this machine a session may use.
struct MachineShare {
  std::uint32_t milli_cpus = 0;
  /// For all trials together. By default, `usable_memory`.
  std::optional<std::uint64_t> memory{};
  /// Indices among the visible devices, or UUIDs. By default, all.
  std::vector<std::string> gpus{};
  /// What messages call `gpus`.
  std::string gpus_option = "--gpus";
};

struct LocalMachine {
  /// Under the host's name. Its entries in the GPU ledger last as long as it does.
  std::unique_ptr<Devices> devices{};
  /// For the launcher, so that `devices` can tell whose processes the driver lists.
  std::shared_ptr<host::AttemptRegistry> registry{};
  /// What the user should know, in whole sentences.
  std::vector<std::string> notes{};
};

/// No trial could ever run on this machine, though one might on another.
class UnfitMachine : public InputError {
 public:
  using InputError::InputError;
};

/// Loads NVML only if trials want GPUs. Throws UnfitMachine, or InputError if the share makes no sense.
LocalMachine open_local_machine(const MachineShare& share, const Resources& wanted);

/// What a node in a cluster says of itself, beside its hardware. See `NodeInfo`.
struct NodePlace {
  std::string name{};
  bool own_disk = false;
  std::string address{};
  std::string adapter{};
};

/// The same devices, with the place in their inventory.
std::unique_ptr<Devices> placed_at(NodePlace place, std::unique_ptr<Devices> devices);

/// The wall time at its creation plus the steady time since, so that setting the date does not move it.
std::unique_ptr<Clock> make_system_clock();

/// Whether the driver shows an NVIDIA card. Loads no library and opens no device.
bool has_nvidia_device();

}  // namespace perdure

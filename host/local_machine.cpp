#include "host/local_machine.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <chrono>
#include <map>
#include <perdure/input_error.hpp>

#include "host/gpus/offered_gpu.hpp"
#include "host/gpus/survey.hpp"
#include "host/host_name.hpp"
#include "host/machine_memory.hpp"
#include "host/port_picker.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

class LocalDevices final : public Devices {
 public:
  LocalDevices(NodeInfo node, const host::GpuSurvey& survey,
               std::shared_ptr<const host::AttemptRegistry> registry)
      : node_(std::move(node)), registry_(std::move(registry)) {
    for (const auto& gpu : node_.gpus)
      gpus_.try_emplace(gpu.uuid, survey.driver, survey.visible[gpu.index], host::ledger_path());
  }

  [[nodiscard]] NodeInfo inventory() const override { return node_; }

  GpuSight look(const std::string& uuid, const LedgerEntry& ours) override {
    const auto gpu = gpus_.find(uuid);
    if (gpu == gpus_.end()) return {{.fault = "there is no such GPU"}};
    return gpu->second.look(ours, *registry_);
  }

  std::uint32_t free_port() override { return ports_.next(); }

 private:
  host::PortPicker ports_;
  NodeInfo node_;
  std::shared_ptr<const host::AttemptRegistry> registry_;
  std::map<std::string, host::OfferedGpu> gpus_;
};

class PlacedDevices final : public Devices {
 public:
  PlacedDevices(NodePlace place, std::unique_ptr<Devices> devices)
      : place_(std::move(place)), devices_(std::move(devices)) {}

  [[nodiscard]] NodeInfo inventory() const override {
    auto node = devices_->inventory();
    node.name = place_.name;
    node.own_disk = place_.own_disk;
    node.address = place_.address;
    node.adapter = place_.adapter;
    return node;
  }

  GpuSight look(const std::string& uuid, const LedgerEntry& ours) override {
    return devices_->look(uuid, ours);
  }
  std::uint32_t free_port() override { return devices_->free_port(); }

 private:
  NodePlace place_;
  std::unique_ptr<Devices> devices_;
};

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override {
    return std::chrono::time_point_cast<Duration>(wall_start_ + (std::chrono::steady_clock::now() - start_));
  }

 private:
  std::chrono::system_clock::time_point wall_start_ = std::chrono::system_clock::now();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Those of the chosen devices that trials can use. `notes` hears of the rest.
std::vector<GpuInfo> usable_gpus(const host::GpuSurvey& survey, const MachineShare& share,
                                 std::vector<std::string>& notes) {
  std::vector<GpuInfo> gpus;
  if (survey.visible.empty()) return gpus;
  std::map<std::string, std::size_t> pools;
  for (const auto index : host::choose_devices(survey.visible, share.gpus, share.gpus_option)) {
    const auto& device = survey.visible[index];
    if (!device.problem.empty()) {
      notes.push_back(fmt::format("GPU {} is left out: {}.", index, device.problem));
    } else if (const auto [first, is_new] = pools.emplace(device.memory_pool(), index); !is_new) {
      notes.push_back(fmt::format("GPU {} is left out: its memory is that of GPU {}.", index, first->second));
    } else {
      gpus.push_back({device.uuid, static_cast<std::uint32_t>(index), device.name, device.capacity,
                      device.mig.has_value()});
    }
  }
  return gpus;
}

void check_ledger_directory() {
  try {
    const host::LedgerDirectory usable(host::ledger_path());
  } catch (const std::runtime_error& error) {
    throw InputError(std::string(error.what()) + ".");
  }
}

}  // namespace

LocalMachine open_local_machine(const MachineShare& share, const Resources& wanted) {
  NodeInfo node{host::host_name(), share.milli_cpus, share.memory ? *share.memory : usable_memory()};
  if (const auto unmet = find_unmet_request({.memory = wanted.memory}, node)) throw UnfitMachine(*unmet);

  const auto survey = wanted.gpus > 0 ? host::survey_gpus() : host::GpuSurvey{};
  LocalMachine machine{.registry = std::make_shared<host::AttemptRegistry>(), .notes = survey.remarks};
  node.gpus = usable_gpus(survey, share, machine.notes);
  if (auto unmet = find_unmet_request(wanted, node)) {
    for (const auto& reason : survey.absences) *unmet += "\n" + reason;
    for (const auto& reason : machine.notes) *unmet += "\n" + reason;
    throw UnfitMachine(*unmet);
  }
  if (wanted.gpus > 0) check_ledger_directory();
  machine.devices = std::make_unique<LocalDevices>(std::move(node), survey, machine.registry);
  return machine;
}

std::unique_ptr<Devices> placed_at(NodePlace place, std::unique_ptr<Devices> devices) {
  return std::make_unique<PlacedDevices>(std::move(place), std::move(devices));
}

std::unique_ptr<Clock> make_system_clock() {
  return std::make_unique<SystemClock>();
}

bool has_nvidia_device() {
  // /proc/driver/nvidia would also list cards that a container was not given.
  glob_t matches{};
  const bool found = ::glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &matches) == 0;
  ::globfree(&matches);
  return found;
}

}  // namespace perdure

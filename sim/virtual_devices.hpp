#pragma once

#include <map>
#include <memory>

#include "messages/seams.hpp"
#include "sim/virtual_gpu.hpp"

namespace perdure::sim {

using VirtualGpus = std::vector<std::shared_ptr<VirtualGpu>>;

/// One node's memory and GPUs, as one session of one run has them.
class VirtualDevices final : public Devices {
 public:
  explicit VirtualDevices(NodeInfo node, VirtualGpus gpus = {}, std::uint64_t run = 0);

  [[nodiscard]] NodeInfo inventory() const override { return node_; }
  GpuSight look(const std::string& uuid, const LedgerEntry& ours) override;
  std::uint32_t free_port() override { return 20'000 + ports_given_++ % 10'000; }

  void enter(const ProcessSpec& spec);
  void allow(const AttemptKey& key, const GpuAllowance& allowance);

  /// The process has spoken, and waits for a reply.
  Usage pause(const AttemptKey& key);

  /// Takes what a step needs of the GPUs, or returns how that fails.
  std::optional<Exit> take_gpu_memory(const AttemptKey& key, std::uint64_t bytes);

  /// The same for host memory, though the one to be killed for it may be another.
  std::optional<std::pair<AttemptKey, Exit>> take_host_memory(const AttemptKey& key, std::uint64_t bytes);

  /// False if the step needs no GPU's time.
  bool compute(const AttemptKey& key, const StepResult& step, const std::function<void()>& done);

  /// It has begun to exit.
  void stop_computing(const AttemptKey& key);
  Usage leave(const AttemptKey& key);

  /// The session is over.
  void withdraw();

  [[nodiscard]] const VirtualGpus& gpus_of(const AttemptKey& key) const { return processes_.at(key).gpus; }

 private:
  struct Process {
    VirtualGpus gpus;
    std::uint64_t host_lease = 0;
    bool host_lease_is_limit = false;
    bool has_sdk = false;
    std::uint64_t allocator_limit = 0;
    Usage usage{};
  };

  [[nodiscard]] const std::shared_ptr<VirtualGpu>& find(const std::string& uuid) const;

  NodeInfo node_;
  VirtualGpus gpus_;
  std::uint64_t run_;
  std::uint32_t ports_given_ = 0;
  std::map<AttemptKey, Process> processes_;
};

}  // namespace perdure::sim

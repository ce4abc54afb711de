// Checkpoints and pretrained weights for LibTorch trials. Including this header also makes perdure::main seed
// LibTorch and, in a CUDA build, hold its allocator to the trial's lease.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <typeinfo>

#include "perdure/detail/torch_cuda.hpp"
#include "perdure/detail/torch_optimizer.hpp"
#include "perdure/detail/torch_state.hpp"
#include "perdure/detail/torch_weights.hpp"
#include "perdure/trial.hpp"

namespace perdure {
namespace sdk {

// The running attempt's parameters, which tell a plain resume from one with new hyperparameters.
inline std::string params_at_start;

inline bool register_torch() noexcept {
  prepare_torch = [](const Trial& trial) {
    params_at_start = to_text(trial.params());
    enter_own_device();
    torch::manual_seed(trial.seed());
  };
  cap_allocator = cap_torch;
  measure_allocator = measure_torch;
  return true;
}
inline const bool torch_registered = register_torch();

}  // namespace sdk

// Whether a checkpoint holds the parameters that need no gradient. If not, load_torch expects the model to
// have them already.
enum class Frozen : bool { keep, skip };

// Writes the model's parameters and buffers, and the state of the random generators, into `directory`.
inline void save_torch(const std::filesystem::path& directory, const torch::nn::Module& model,
                       Frozen frozen = Frozen::keep) {
  sdk::OutputArchive archive;
  sdk::NamedTensors tensors = sdk::model_tensors(model);
  if (frozen == Frozen::skip) archive.write("frozen", c10::IValue(sdk::take_out_frozen(tensors, model)));
  archive.write("tensors", c10::IValue(tensors));
  archive.write("random", c10::IValue(sdk::random_states(model)));
  sdk::write_archive(archive, directory / "model.pt");
}

// Also writes the optimizer's state and, given a scheduler, how far it has got.
inline void save_torch(const std::filesystem::path& directory, const torch::nn::Module& model,
                       const torch::optim::Optimizer& optimizer,
                       const torch::optim::LRScheduler* scheduler = nullptr, Frozen frozen = Frozen::keep) {
  save_torch(directory, model, frozen);
  sdk::OutputArchive archive;
  optimizer.save(archive);
  archive.write("perdure_kind", c10::IValue(typeid(optimizer).name()));
  archive.write("perdure_shapes", c10::IValue(sdk::parameter_shapes(optimizer)));
  archive.write("perdure_params", c10::IValue(sdk::params_at_start));
  archive.write("perdure_base_rate", c10::IValue(optimizer.defaults().get_lr()));
  archive.write("perdure_rates", c10::IValue(sdk::learning_rates(optimizer)));
  if (scheduler != nullptr) {
    archive.write("perdure_scheduler_steps", c10::IValue(sdk::SchedulerAccess::steps(*scheduler)));
  }
  sdk::write_archive(archive, directory / "optimizer.pt");
}

// Restores into the model's own tensors, so each stays on its device and frozen ones stay frozen.
// Throws, with the model untouched, if a name or shape differs.
inline void load_torch(const std::filesystem::path& directory, torch::nn::Module& model) {
  auto archive = sdk::read_archive(directory / "model.pt", torch::Device(torch::kCPU));
  sdk::restore_model(archive, model);
  sdk::restore_random(sdk::read_value(archive, "random").toTensorVector(), model);
}

// Also restores a freshly built optimizer, and advances a fresh scheduler to the saved step.
// The optimizer keeps its options. Only when the trial's parameters are unchanged does the learning
// rate go back to its saved value, so that a decay carries on.
inline void load_torch(const std::filesystem::path& directory, torch::nn::Module& model,
                       torch::optim::Optimizer& optimizer, torch::optim::LRScheduler* scheduler = nullptr) {
  load_torch(directory, model);
  auto archive = sdk::read_archive(directory / "optimizer.pt", torch::Device(torch::kCPU));
  if (scheduler != nullptr) {
    c10::IValue steps;
    if (!archive.try_read("perdure_scheduler_steps", steps)) {
      throw std::runtime_error("the checkpoint holds no scheduler; give it to save_torch too");
    }
    for (auto step = sdk::SchedulerAccess::steps(*scheduler); step < steps.toInt(); ++step) scheduler->step();
  }
  // Another algorithm's moments mean nothing to this one.
  if (sdk::read_value(archive, "perdure_kind").toStringRef() != typeid(optimizer).name()) return;
  sdk::check_same_parameters(archive, optimizer);
  if (!sdk::move_moments_to_parameters(archive, optimizer)) {
    archive = sdk::read_archive(directory / "optimizer.pt", sdk::sole_device(optimizer));
  }
  sdk::restore_moments(archive, optimizer);
  const bool unchanged =
      sdk::read_value(archive, "perdure_params").toStringRef() == sdk::params_at_start &&
      sdk::read_value(archive, "perdure_base_rate").toDouble() == optimizer.defaults().get_lr();
  if (unchanged)
    sdk::set_learning_rates(optimizer, sdk::read_value(archive, "perdure_rates").toDoubleVector());
}

}  // namespace perdure

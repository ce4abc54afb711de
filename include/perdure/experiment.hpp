#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <perdure/input_error.hpp>
#include <perdure/schema/settings.hpp>
#include <perdure/search.hpp>
#include <string_view>

// A search, described in code.
namespace perdure {

/// The step that an in-process trial is to compute.
struct TrialStep {
  TrialId trial;
  std::uint32_t attempt;
  std::uint32_t seed;
  const Json& params;
  /// Counts from 1.
  std::uint64_t step;
  /// Whatever the trial needs to go on: null at first, and then as the step before left it. It is the
  /// checkpoint, so keep nothing anywhere else.
  Json& state;
  /// The steps that were done before this attempt.
  std::uint64_t from_step = 0;
  /// With `resources.num_workers`, in a simulation. Each rank has a `state` of its own.
  std::uint32_t rank = 0;
};

struct StepResult {
  Json metrics = Json::object();
  /// The trial is complete.
  bool last = false;
  /// Only a part of the step is done: the metrics are logged, not judged, and the same step is called again.
  bool partial = false;
  /// Whether `state` can be checkpointed now.
  bool can_save = true;
  /// How long the call takes in a simulation.
  Duration duration = std::chrono::seconds(1);
  /// In a simulation, the bytes that the call needs: of its node, and of each of its GPUs, context included.
  std::uint64_t memory = 0;
  std::uint64_t gpu_memory = 0;
  /// The share of a GPU's compute at which it takes `duration`. Trials that ask for more than all of it
  /// together slow down alike.
  double gpu_load = 0;
};

/// An exception fails the attempt. On a real machine, different trials call it from different threads.
using StepFunction = std::function<StepResult(const TrialStep&)>;

struct Experiment {
  Settings settings{};

  /// Runs trials in the host's process, in place of `settings.command`. A simulation needs one.
  StepFunction trial{};

  /// In place of what the settings name. Each is called again after every restart. `settings.num_samples`
  /// bounds a searcher of your own too.
  std::function<std::unique_ptr<Searcher>()> make_searcher{};
  std::function<std::unique_ptr<Scheduler>()> make_scheduler{};

  /// When the searcher has no more, wait for `add_trial` until `close`.
  bool keep_open = false;

  /// For a host that can tell how many bytes a trial will hold on each GPU, or 0 where it cannot. With
  /// `gpu_memory: auto` it takes the place of the estimate. Trials call it from different threads.
  std::function<std::uint64_t(const TrialRecord&)> gpu_peak_of{};
};

/// Settings from the keys of an experiment file, as YAML or JSON text; `command` is optional. Throws
/// InputError.
Settings parse_settings(std::string_view text);

/// Throws InputError if settings that were filled in or changed by hand would be refused in a file. Starting
/// a run calls it.
void check_settings(const Settings& settings);

}  // namespace perdure

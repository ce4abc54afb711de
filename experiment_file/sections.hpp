#pragma once

#include <optional>
#include <perdure/schema/settings.hpp>
#include <string>
#include <vector>

#include "experiment_file/reader.hpp"

// One reader for each part of the experiment file. `so_far` holds the settings that were read before it.
namespace perdure {

/// A host program needs no `command`, and may have `num_samples: 0` and add every trial itself.
Settings read_settings(const Field& root, const std::string& default_name, bool from_host = false);

std::vector<Parameter> read_space(const Field& field);

std::vector<std::string> read_command(const Field& field, const Settings& so_far);
std::vector<Variable> read_env(const Field& field, const Settings& so_far);
std::vector<Pattern> read_parse(const Field& field, const Settings& so_far);

SearchSettings read_search(const Field& field, const Settings& so_far);
/// Also adds to the space the parameters that only `hyperparam_mutations` names.
void read_scheduler(const Field& field, Settings& settings);
/// Refuses a `scheduler` that is `pbt`, if the search does not give it a population to work on.
void check_population(const Field& field, const Settings& settings);
std::vector<StartingPoint> read_points(const Field& field, const Settings& so_far);
StopRules read_stop(const Field& field, const Settings& so_far);

std::vector<SharedObject> read_shared(const Field& field, const Settings& so_far);

/// A size above 0, with its unit. `forms` says what the setting takes.
std::uint64_t read_size(const Field& field, std::string_view forms);

Resources read_resources(const Field& field);
/// Refuses an `env` that would undo the choice of each trial's GPUs.
void check_visible_devices(const Field& env, const Resources& resources);
/// Refuses an `env` that would undo what tells the ranks of a gang apart.
void check_rank_variables(const Field& env, const Resources& resources);
/// Lets a program that is written for gangs run under `num_workers: 1`. Without that key a trial gets none of
/// torchrun's variables, since some libraries change their ways on seeing them.
void add_variables_of_lone_rank(const Field& resources, Settings& settings);
/// Notes a `command` that would start a gang inside each rank.
void check_rank_command(const Field& command, const Settings& settings);

ClusterSettings read_cluster(const Field& field);

FailurePolicy read_failure(const Field& field);
CheckpointPolicy read_checkpoints(const std::optional<Field>& field, const Settings& so_far);

inline Mode read_mode(const Field& field) {
  return field.one_of({"min", "max"}) == "min" ? Mode::min : Mode::max;
}

/// Refuses `field`, a setting that compares trials, if there is nothing to compare them by.
inline void require_metric(const Field& field, const Settings& so_far) {
  if (so_far.metric.empty()) {
    field.refuse("needs `metric` to compare trials by. Add it with its `mode`, as in `metric: loss`.");
  }
}

std::string read_name(const std::optional<Field>& field, const Field& root, const std::string& default_name);

}  // namespace perdure

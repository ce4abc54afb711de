#include <fmt/format.h>

#include "experiment_file/sections.hpp"

namespace perdure {
namespace {

/// The top-level keys, taken before any is read so that a misspelt one is not reported as a missing one.
struct TopLevel {
  explicit TopLevel(const Field& root) : section(root) {}

  Section section;
  std::optional<Field> name = section.take("name");
  std::optional<Field> command = section.take("command");
  std::optional<Field> env = section.take("env");
  std::optional<Field> seed = section.take("seed");
  std::optional<Field> space = section.take("space");
  std::optional<Field> metric = section.take("metric");
  std::optional<Field> mode = section.take("mode");
  std::optional<Field> num_samples = section.take("num_samples");
  std::optional<Field> max_concurrent_trials = section.take("max_concurrent_trials");
  std::optional<Field> search = section.take("search");
  std::optional<Field> points_to_evaluate = section.take("points_to_evaluate");
  std::optional<Field> scheduler = section.take("scheduler");
  std::optional<Field> stop = section.take("stop");
  std::optional<Field> resources = section.take("resources");
  std::optional<Field> failure = section.take("failure");
  std::optional<Field> checkpoints = section.take("checkpoints");
  std::optional<Field> parse = section.take("parse");
  std::optional<Field> shared = section.take("shared");
  std::optional<Field> cluster = section.take("cluster");
  std::optional<Field> tensorboard = section.take("tensorboard");
  std::optional<Field> warm_start = section.take("warm_start");
};

/// Names that people put at the top, though they belong in a section.
std::vector<std::string> nested_names(const std::optional<Field>& space) {
  std::vector<std::string> names{"stop.time_budget",
                                 "stop.trial_time",
                                 "stop.target",
                                 "stop.plateau",
                                 "resources.cpus",
                                 "failure.max_failures",
                                 "failure.fail_fast",
                                 "failure.hang_timeout",
                                 "checkpoints.num_to_keep",
                                 "scheduler.max_t",
                                 "scheduler.hyperparam_mutations",
                                 "search.startup_trials",
                                 "resources.memory",
                                 "resources.gpus",
                                 "resources.gpu_memory",
                                 "resources.max_trials_per_gpu",
                                 "cluster.node_timeout",
                                 "cluster.head_timeout",
                                 "cluster.pinned_timeout",
                                 "cluster.ignore",
                                 "cluster.max_folder_size"};
  if (space && space->is_map()) {
    for (const Field& parameter : space->entries()) names.push_back("space." + parameter.name());
  }
  // Last, because a parameter of this name is a data loader's.
  names.emplace_back("resources.num_workers");
  return names;
}

bool is_folder_name(const std::string& name) {
  // Leaves room, below the 255 bytes of most file systems, for the number that `--new` adds.
  constexpr std::size_t longest = 200;
  return !name.empty() && name.size() <= longest && name != "." && name != ".." &&
         name.find_first_of("/\n\r\t") == std::string::npos;
}

void refuse_rays_sections(const Field& root) {
  if (const auto rays = root.find("resources_per_trial")) {
    rays->refuse("unknown key. Write `resources`, as in `resources: {cpus: 2, gpus: 1}`.");
  }
  if (const auto rays = root.find("scaling_config")) {
    rays->refuse("unknown key. Write `resources`, as in `resources: {num_workers: 4, gpus: 1}`.");
  }
}

void read_and_check_resources(const TopLevel& top, Settings& settings) {
  if (top.resources) settings.resources = read_resources(*top.resources);
  if (top.env) check_visible_devices(*top.env, settings.resources);
  if (top.env) check_rank_variables(*top.env, settings.resources);
  if (top.command && top.resources) add_variables_of_lone_rank(*top.resources, settings);
  if (top.command) check_rank_command(*top.command, settings);
}

bool read_tensorboard(const Field& field, bool from_host) {
  const bool wanted = field.boolean();
  if (wanted && from_host)
    field.refuse("works only under `perdure run`. Use `perdure export DIR --to tensorboard`.");
  return wanted;
}

bool read_warm_start(const Field& field) {
  if (field.is_off()) return false;
  return field.is_on() || field.one_of({"auto", "false"}) == "auto";
}

}  // namespace

std::string read_name(const std::optional<Field>& field, const Field& root, const std::string& default_name) {
  std::string name = field ? field->text() : default_name;
  if (!is_folder_name(name)) {
    field.value_or(root).refuse(fmt::format(
        "`{}` cannot name the run's folder. Give a `name` of 1 to 200 bytes on one line, without `/`.",
        name));
  }
  return name;
}

Settings read_settings(const Field& root, const std::string& default_name, bool from_host) {
  TopLevel top(root);
  refuse_rays_sections(root);
  top.section.finish(nested_names(top.space));
  if (!from_host && !top.command) {
    root.refuse("command: is missing. Add a line such as `command: [python3, train.py]`.");
  }

  Settings settings;
  settings.name = read_name(top.name, root, default_name);
  if (top.seed) settings.seed = top.seed->count(0);
  if (top.space) settings.space = read_space(*top.space);
  if (top.metric) settings.metric = top.metric->nonempty_text();
  if (top.mode) settings.mode = read_mode(*top.mode);
  if (top.metric && !top.mode)
    top.metric->note("has no `mode`, so lower is better. Add `mode: min` or `mode: max`.");
  if (top.parse) settings.parse = read_parse(*top.parse, settings);
  if (top.num_samples) settings.num_samples = top.num_samples->limit(from_host ? 0 : 1);
  if (top.max_concurrent_trials) settings.max_concurrent_trials = top.max_concurrent_trials->count(1);
  if (top.search) settings.search = read_search(*top.search, settings);
  if (top.scheduler) read_scheduler(*top.scheduler, settings);
  // Only now is the space complete.
  if (top.points_to_evaluate) settings.points_to_evaluate = read_points(*top.points_to_evaluate, settings);
  if (top.scheduler) check_population(*top.scheduler, settings);
  if (top.shared) settings.shared = read_shared(*top.shared, settings);
  if (top.command) settings.command = read_command(*top.command, settings);
  if (top.env) settings.env = read_env(*top.env, settings);
  if (top.stop) settings.stop = read_stop(*top.stop, settings);
  read_and_check_resources(top, settings);
  if (top.cluster) settings.cluster = read_cluster(*top.cluster);
  if (top.failure) settings.failure = read_failure(*top.failure);
  if (top.tensorboard) settings.tensorboard = read_tensorboard(*top.tensorboard, from_host);
  if (top.warm_start) settings.warm_start = read_warm_start(*top.warm_start);
  settings.checkpoints = read_checkpoints(top.checkpoints, settings);
  return settings;
}

}  // namespace perdure

// Settings that come from a host program pass through the same reader as a file's, so that there is one set
// of rules and messages.

#include <fmt/format.h>

#include <algorithm>
#include <perdure/experiment.hpp>

#include "experiment_file/scalars.hpp"
#include "experiment_file/sections.hpp"
#include "experiment_file/yaml_tree.hpp"
#include "messages/schema_json.hpp"
#include "search/space.hpp"

namespace perdure {
namespace {

constexpr const char* code_origin = "settings";

constexpr std::string_view space_key = "space";
constexpr std::string_view mutations_key = "scheduler.hyperparam_mutations";

[[noreturn]] void refuse_parameter(std::string_view section, const Parameter& parameter,
                                   std::string_view problem) {
  refuse_input(code_origin, fmt::format("{}.{}", section, dotted(parameter.path)), problem);
}

/// A map would keep only the last of two entries with one name.
void add_once(Json& map, const std::string& section, const std::string& name, Json value) {
  if (map.contains(name)) refuse_input(code_origin, section + "." + name, "is there twice. Remove one.");
  map[name] = std::move(value);
}

Json parameter_document(std::string_view section, const Parameter& parameter) {
  const bool constant = parameter.distribution == Distribution::constant;
  if (parameter.path.empty() || !parameter.arguments.is_array() ||
      (constant && parameter.arguments.size() != 1))
    refuse_parameter(section, parameter, "needs a path, and an array of arguments: one for a constant.");
  Json document;
  document[name_of(parameter.distribution)] = constant ? parameter.arguments[0] : parameter.arguments;
  for (const auto& condition : parameter.when) {
    if (!condition.values.is_array())
      refuse_parameter(section, parameter, "needs an array of values in each condition.");
    document["when"][dotted(condition.path)] = condition.values;
  }
  return finite_json(std::move(document));
}

Json space_document(std::string_view section, std::vector<Parameter> space) {
  // Sorted, a path comes just before those that lead through it.
  std::ranges::sort(space, {}, &Parameter::path);
  auto document = Json::object();
  const Parameter* before = nullptr;
  for (const auto& parameter : space) {
    if (before != nullptr && std::ranges::mismatch(before->path, parameter.path).in1 == before->path.end())
      refuse_parameter(section, *before, "is there twice, or has another parameter inside it. Rename one.");
    Json* place = &document;
    for (const auto& key : parameter.path) place = &(*place)[key];
    *place = parameter_document(section, parameter);
    before = &parameter;
  }
  return document;
}

/// The reader takes more forms than it gives, such as numbers in quotes; a searcher takes only those it
/// gives.
void check_normal_form(std::string_view section, const std::vector<Parameter>& space,
                       const std::vector<Parameter>& as_read) {
  for (const auto& parameter : space) {
    const auto read = std::ranges::find(as_read, parameter.path, &Parameter::path);
    if (read == as_read.end())
      refuse_parameter(section, parameter, "has a keyword of `space` in its path. Rename it.");
    if (read->arguments != parameter.arguments)
      refuse_parameter(section, parameter, fmt::format("needs its arguments as {}.", dump(read->arguments)));
    for (const auto& condition : parameter.when) {
      if (std::ranges::count(space, condition.path, &Parameter::path) == 0)
        refuse_parameter(section, parameter,
                         "needs the whole path of a parameter in each condition, key by key.");
    }
  }
}

/// Unlike a file's, a host's space is used as it is, so the reader can add nothing to it.
void check_mutations(const Settings& settings, const Settings& as_read) {
  const auto* pbt = std::get_if<Pbt>(&settings.scheduler);
  if (pbt == nullptr) return;
  for (const auto& mutation : pbt->hyperparam_mutations) {
    if (std::ranges::count(settings.space, mutation.path, &Parameter::path) == 0)
      refuse_parameter(mutations_key, mutation, "has the path of no parameter in `space`. Add one there.");
  }
  check_normal_form(mutations_key, pbt->hyperparam_mutations,
                    std::get<Pbt>(as_read.scheduler).hyperparam_mutations);
}

void check_points(const std::vector<StartingPoint>& points, const std::vector<StartingPoint>& as_read) {
  // As text, so that 1 differs from 1.0; sorted, so that the order of the keys does not count.
  const auto sorted_text = [](const Json& params) { return nlohmann::json::parse(dump(params)).dump(); };
  for (std::size_t nth = 0; nth < points.size(); ++nth) {
    if (sorted_text(finite_json(points[nth].params)) != sorted_text(as_read[nth].params)) {
      refuse_input(code_origin, fmt::format("points_to_evaluate[{}]", nth),
                   fmt::format("needs its params as {}.", dump(as_read[nth].params)));
    }
  }
}

Json pbt_document(const Pbt& pbt) {
  auto document = schema_json(pbt);
  document.erase("grow_factor");
  document.erase("shrink_factor");
  document["type"] = Pbt::schema_name;
  document["perturbation_factors"] = {json_number(pbt.grow_factor), json_number(pbt.shrink_factor)};
  document["hyperparam_mutations"] = space_document(mutations_key, pbt.hyperparam_mutations);
  return document;
}

Json stop_document(const StopRules& rules) {
  auto document = schema_json(rules);
  document.erase("thresholds");
  for (const auto& [key, value] : rules.thresholds) add_once(document, "stop", key, json_number(value));
  return document;
}

Json checkpoints_document(const CheckpointPolicy& policy) {
  auto document = schema_json(policy);
  document.erase("every_reports");
  document.erase("every_time");
  if (policy.disk_budget) document["disk_budget"] = bytes_as_setting(*policy.disk_budget);
  document["every"] = policy.every_time ? Json(fmt::format("{:.6f}s", seconds_of(*policy.every_time)))
                                        : Json(policy.every_reports);
  if (policy.score_attribute.empty()) document["score_attribute"] = document["score_order"] = nullptr;
  return document;
}

Json resources_document(const Resources& resources) {
  const auto& gpu_memory = resources.gpu_memory;
  if ((gpu_memory.bytes != 0 && gpu_memory.kind != GpuMemoryKind::bytes) ||
      (gpu_memory.share != 0 && gpu_memory.kind != GpuMemoryKind::share)) {
    refuse_input(
        code_origin, "resources.gpu_memory",
        "has an amount that its `kind` would ignore. Set `kind` to GpuMemoryKind::bytes or ::share.");
  }
  auto document = schema_json(resources);
  document.erase("milli_cpus");
  document["cpus"] = resources.milli_cpus / 1000.0;
  if (resources.memory) document["memory"] = bytes_as_setting(*resources.memory);
  if (const auto guess = resources.gpu_memory_guess) document["gpu_memory_guess"] = share_as_setting(*guess);
  document["gpu_memory"] = gpu_memory == GpuMemory{} ? Json() : Json(gpu_memory_as_setting(gpu_memory));
  return document;
}

/// Most fields have the file's own names and forms; these are the others.
Json document_of(const Settings& settings) {
  auto document = schema_json(settings);
  document["space"] = space_document(space_key, settings.space);
  document["stop"] = stop_document(settings.stop);
  document["checkpoints"] = checkpoints_document(settings.checkpoints);
  document["resources"] = resources_document(settings.resources);
  document["cluster"]["max_folder_size"] = bytes_as_setting(settings.cluster.max_folder_size);
  document["env"] = document["parse"] = document["shared"] = document["points_to_evaluate"] = nullptr;
  for (const auto& point : settings.points_to_evaluate)
    document["points_to_evaluate"].push_back(finite_json(point.params));
  if (const auto* pbt = std::get_if<Pbt>(&settings.scheduler)) document["scheduler"] = pbt_document(*pbt);
  for (const auto& [name, path] : settings.shared) add_once(document["shared"], "shared", name, path);
  for (const auto& [name, value] : settings.env) add_once(document["env"], "env", name, value);
  for (const auto& [key, regex] : settings.parse) add_once(document["parse"], "parse", key, regex);
  if (settings.metric.empty()) document["metric"] = document["mode"] = nullptr;
  // A host may leave these out: its run needs no folder name, and its trials may be functions.
  if (settings.name.empty()) document["name"] = nullptr;
  if (settings.command.empty()) document["command"] = nullptr;
  return document;
}

Settings read_code_settings(const Node& document) {
  std::vector<std::string> notes;
  return read_settings(Field(document, "", notes), "experiment", /*from_host=*/true);
}

}  // namespace

Settings parse_settings(std::string_view text) {
  return read_code_settings(parse_document(std::string(text), code_origin));
}

void check_settings(const Settings& settings) {
  const auto as_read = read_code_settings(Node::from_json(document_of(settings), code_origin));
  check_normal_form(space_key, settings.space, as_read.space);
  check_mutations(settings, as_read);
  check_points(settings.points_to_evaluate, as_read.points_to_evaluate);
}

}  // namespace perdure

#include <chrono>

#include "experiment_file/sections.hpp"

namespace perdure {
namespace {

/// Head and agents speak once a second, so a shorter silence says nothing.
Duration read_silence(const Field& field) {
  if (field.duration() < std::chrono::seconds(2)) field.expect("at least 2s");
  return field.duration();
}

std::vector<std::string> read_ignored(const Field& field) {
  if (field.is_map()) field.expect("a list of patterns, as in `[data, '*.pt']`");
  std::vector<std::string> patterns;
  for (const Field& item : field.is_list() ? field.items() : std::vector{field}) {
    patterns.push_back(item.nonempty_text());
  }
  return patterns;
}

}  // namespace

ClusterSettings read_cluster(const Field& field) {
  Section section(field);
  ClusterSettings cluster;
  if (const auto value = section.take("node_timeout")) cluster.node_timeout = read_silence(*value);
  if (const auto value = section.take("head_timeout")) cluster.head_timeout = read_silence(*value);
  if (const auto value = section.take("pinned_timeout")) cluster.pinned_timeout = value->duration();
  if (const auto value = section.take("ignore")) cluster.ignore = read_ignored(*value);
  if (const auto value = section.take("max_folder_size")) {
    cluster.max_folder_size = read_size(*value, "a size such as 512MiB");
  }
  section.finish();
  return cluster;
}

}  // namespace perdure

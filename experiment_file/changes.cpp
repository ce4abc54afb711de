#include <fmt/format.h>

#include <type_traits>
#include <utility>

#include "experiment_file/experiment_file.hpp"
#include "experiment_file/scalars.hpp"
#include "messages/json.hpp"
#include "search/quoting.hpp"
#include "search/space.hpp"

namespace perdure {
namespace {

constexpr std::string_view not_set = "(not set)";

std::string describe_parameter(const Parameter& parameter) {
  std::string text = parameter.distribution == Distribution::constant
                         ? dump(parameter.arguments.at(0))
                         : fmt::format("{} {}", name_of(parameter.distribution), dump(parameter.arguments));
  for (const Condition& condition : parameter.when) {
    text += fmt::format(" when {} in {}", dotted(condition.path), dump(condition.values));
  }
  return text;
}

/// Settings as text, under the keys of the experiment file. It walks the schema, so it misses no new field.
class SettingList {
 public:
  explicit SettingList(const Settings& settings) {
    add("", settings);
    if (settings.warm_start) by_key_["warm_start"] = "auto";
  }

  [[nodiscard]] const Json& by_key() const { return by_key_; }

 private:
  template <class Value>
  void add(const std::string& key, const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      by_key_[key] = name_of(value);
    } else if constexpr (std::is_arithmetic_v<Value>) {
      by_key_[key] = fmt::to_string(value);
    } else {
      value.for_each_field([&](const std::string& name, const auto& field) {
        add(key.empty() ? name : key + "." + name, field);
      });
    }
  }

  template <class Value>
  void add(const std::string& key, const std::optional<Value>& value) {
    if (value) add(key, *value);
  }

  template <class Value>
  void add(const std::string& key, const std::vector<Value>& values) {
    for (const Value& value : values) add(key, value);
  }

  template <class... Types>
  void add(const std::string& key, const std::variant<Types...>& choice) {
    std::visit(
        [&](const auto& chosen) {
          by_key_[key + ".type"] = chosen.schema_name;
          add(key, chosen);
        },
        choice);
  }

  void add(const std::string& key, const std::string& text) {
    if (!text.empty()) by_key_[key] = text;
  }
  void add(const std::string& key, const std::vector<std::string>& words) {
    if (!words.empty()) by_key_[key] = shell_words(words);
  }
  void add(const std::string& key, const std::vector<StartingPoint>& points) {
    for (std::size_t nth = 0; nth < points.size(); ++nth)
      by_key_[fmt::format("{}[{}]", key, nth)] = dump(points[nth].params);
  }
  void add(const std::string& key, const Duration& duration) { by_key_[key] = duration_as_setting(duration); }
  void add(const std::string& key, const Variable& variable) {
    by_key_[key + "." + variable.name] = shell_words({variable.value});
  }
  void add(const std::string& key, const Parameter& parameter) {
    by_key_[key + "." + dotted(parameter.path)] = describe_parameter(parameter);
  }
  void add(const std::string& key, const Pattern& pattern) { add(key + "." + pattern.key, pattern.regex); }
  void add(const std::string& key, const SharedObject& object) { add(key + "." + object.name, object.path); }
  void add(const std::string& key, const GpuMemory& memory) { add(key, gpu_memory_as_setting(memory)); }
  void add(const std::string& /*key*/, const Threshold& rule) { add("stop." + rule.key, rule.value); }

  void add(const std::string& key, const Resources& resources) {
    add<Resources>(key, resources);
    by_key_.erase(key + ".milli_cpus");
    add(key + ".cpus", resources.milli_cpus / 1000.0);
    if (const auto guess = resources.gpu_memory_guess)
      add(key + ".gpu_memory_guess", share_as_setting(*guess));
    add(key + ".memory", resources.memory ? bytes_as_setting(*resources.memory) : "auto");
  }

  void add(const std::string& key, const ClusterSettings& cluster) {
    add<ClusterSettings>(key, cluster);
    add(key + ".max_folder_size", bytes_as_setting(cluster.max_folder_size));
  }

  void add(const std::string& key, const Pbt& pbt) {
    add<Pbt>(key, pbt);
    by_key_.erase(key + ".grow_factor");
    by_key_.erase(key + ".shrink_factor");
    add(key + ".perturbation_factors", fmt::format("[{}, {}]", pbt.grow_factor, pbt.shrink_factor));
  }

  void add(const std::string& key, const CheckpointPolicy& policy) {
    add<CheckpointPolicy>(key, policy);
    by_key_.erase(key + ".every_reports");
    by_key_.erase(key + ".every_time");
    add(key + ".every", policy.every_reports);
    add(key + ".every", policy.every_time);
    if (policy.disk_budget) add(key + ".disk_budget", bytes_as_setting(*policy.disk_budget));
  }

  Json by_key_ = Json::object();
};

struct SettingChange {
  std::string key;
  std::string from;
  std::string to;

  [[nodiscard]] std::string line() const { return fmt::format("{}: {} -> {}", key, from, to); }

  [[nodiscard]] bool breaks_history() const {
    // Marks mean nothing to another type or under another `time_attr`, but a scheduler may come or go.
    if (key == "scheduler.type") return from != Fifo::schema_name && to != Fifo::schema_name;
    if (key == "scheduler.time_attr") return from != not_set && to != not_set;
    return key == "name" || key == "metric" || key == "mode";
  }
};

std::vector<SettingChange> changes_between(const Json& before, const Json& after) {
  std::vector<SettingChange> changes;
  for (auto item = after.begin(); item != after.end(); ++item) {
    const std::string from = before.value(item.key(), std::string(not_set));
    if (from != text_of(*item)) changes.push_back({item.key(), from, text_of(*item)});
  }
  for (auto item = before.begin(); item != before.end(); ++item) {
    if (!after.contains(item.key())) changes.push_back({item.key(), text_of(*item), std::string(not_set)});
  }
  return changes;
}

}  // namespace

std::vector<std::string> check_changes(const Definition& previous, const Definition& next) {
  const SettingList before(previous.settings);
  const SettingList after(next.settings);
  std::vector<std::string> lines;
  std::vector<std::string> refused;
  for (const SettingChange& change : changes_between(before.by_key(), after.by_key())) {
    (change.breaks_history() ? refused : lines).push_back(change.line());
  }
  if (!std::holds_alternative<Fifo>(previous.set_aside)) {
    Settings earlier = next.settings;
    earlier.scheduler = previous.set_aside;
    for (const SettingChange& change : changes_between(SettingList(earlier).by_key(), after.by_key())) {
      if (change.breaks_history()) refused.push_back(change.line() + " (from before the change to fifo)");
    }
  }
  if (refused.empty()) return lines;
  throw InputError(
      fmt::format("The run's results would lose their meaning with this change:\n  {}\n"
                  "Undo it, or start a separate run with `perdure run` and --new or another --dir.",
                  fmt::join(refused, "\n  ")));
}

}  // namespace perdure

#include "cli/simulate/forecast_report.hpp"

#include <fmt/format.h>

#include "cli/simulate/model_file.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "messages/json.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

double share_of(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

/// Shares of the whole cluster over the whole makespan.
struct Utilisation {
  Utilisation(const Assumptions& assumed, const Forecast& forecast) {
    const auto& cluster = assumed.cluster;
    const double node_seconds = seconds_of(forecast.makespan) * cluster.nodes;
    cards = share_of(forecast.card_seconds, node_seconds * cluster.cards_per_node);
    cpus =
        share_of(forecast.running_seconds * assumed.settings.resources.milli_cpus * cluster.ranks_per_trial,
                 node_seconds * cluster.milli_cpus_per_node);
    memory = share_of(forecast.byte_seconds,
                      node_seconds * std::max(cluster.cards_per_node, 1U) * assumed.memory_limit());
    overall = cluster.has_cards() ? cards : cpus;
  }

  double cards;
  double cpus;
  double memory;
  double overall;
};

std::string percent_text(double share) {
  return fmt::format("{:.1f}%", share * 100);
}

/// Unlike `duration_text`, for sums over a cluster.
std::string trial_time_text(double seconds) {
  return seconds >= 100 * 3600
             ? fmt::format("{:.0f}h", seconds / 3600)
             : duration_text(std::chrono::round<Duration>(std::chrono::duration<double>(seconds)));
}

/// Whether it takes the trials' measured sizes to tell how many fit.
bool memory_decides(const Assumptions& assumed, const Forecast& forecast) {
  const auto& resources = assumed.settings.resources;
  if (assumed.cluster.has_cards())
    return resources.gpu_memory.kind == GpuMemoryKind::measured && resources.max_trials_per_gpu > 1;
  return !resources.memory && forecast.largest_memory * static_cast<double>(assumed.cluster.ranks_per_node) >
                                  assumed.memory_limit();
}

std::uint64_t trials_at_once(const Assumptions& assumed, const Forecast& forecast) {
  if (memory_decides(assumed, forecast)) return forecast.most_at_once;
  const auto room = assumed.cluster.trials_at_once();
  return std::min(room, assumed.settings.max_concurrent_trials.value_or(room));
}

double mean_trials_at_once(const Forecast& forecast) {
  return share_of(forecast.running_seconds, seconds_of(forecast.makespan));
}

std::string cluster_text(const Assumptions& assumed, const Forecast& forecast) {
  const auto& cluster = assumed.cluster;
  const auto at_once = trials_at_once(assumed, forecast);
  const bool capped = at_once < cluster.trials_at_once() && at_once == assumed.settings.max_concurrent_trials;
  return fmt::format("{} with {} and {}{}, running up to {} at once{}", counted(cluster.nodes, "node"),
                     cluster.has_cards() ? counted(cluster.cards_per_node, "card") : "no cards",
                     cpus_text(cluster.milli_cpus_per_node), cluster.nodes == 1 ? "" : " each",
                     counted(at_once, "trial"), capped ? " (max_concurrent_trials)" : "");
}

std::string utilisation_text(const Assumptions& assumed, const Forecast& forecast) {
  const Utilisation used(assumed, forecast);
  if (!assumed.cluster.has_cards())
    return fmt::format("{} of CPUs, {} of memory", percent_text(used.cpus), percent_text(used.memory));
  return fmt::format("{} of cards, {} of their memory, {} of CPUs", percent_text(used.cards),
                     percent_text(used.memory), percent_text(used.cpus));
}

std::string sharing_text(const Assumptions& assumed, const Forecast& forecast) {
  return fmt::format("up to {} on a card, each needing {} of its compute (the model's gpu_load)",
                     counted(forecast.most_on_a_card, "trial"), percent_text(assumed.model.gpu_load));
}

std::string memory_text(const Assumptions& assumed, const Forecast& forecast) {
  const auto& resources = assumed.settings.resources;
  const bool on_cards = assumed.cluster.has_cards();
  auto text = fmt::format("the largest trial needs {} of a {}'s {}", bytes_text(forecast.largest_memory),
                          on_cards ? "card" : "node", bytes_text(assumed.memory_limit()));
  const auto limit = on_cards ? gpu_memory_limit(resources.gpu_memory, whole_bytes(assumed.model.card_memory))
                              : resources.memory;
  if (limit)
    text +=
        fmt::format(", and resources.{} allows {}", on_cards ? "gpu_memory" : "memory", bytes_text(*limit));
  if (forecast.trials_out_of_memory > 0)
    return fmt::format("{}; {} did not fit", text, counted(forecast.trials_out_of_memory, "trial"));
  if (!on_cards && memory_decides(assumed, forecast))
    return fmt::format("{}; {} such trials at once would not fit", text, assumed.cluster.ranks_per_node);
  return text;
}

/// "3 completed, 7 stopped by the scheduler".
std::string fates_text(const RunState& state) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& trial : state.trials) ++counts[state_text(trial.record)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [fate, count] : counts) parts.push_back(fmt::format("{} {}", count, fate));
  return parts.empty() ? "none" : fmt::to_string(fmt::join(parts, ", "));
}

Json trial_counts_json(const RunState& state) {
  const TrialCounts counts(state);
  auto json = Json::object();
  for (std::size_t index = 0; index < names_of(TrialState{}).size(); ++index) {
    const auto trial_state = static_cast<TrialState>(index);
    json[name_of(trial_state)] = counts.of(trial_state);
  }
  return json;
}

}  // namespace

std::string forecast_text(const Assumptions& assumed, const Forecast& forecast) {
  auto text =
      fmt::format("Simulated {} on {}.\n", printable(assumed.settings.name), cluster_text(assumed, forecast));
  const auto add = [&text](std::string_view label, std::string_view value) {
    text += fmt::format("  {:<12} {}\n", label, value);
  };
  add("makespan:", duration_text(forecast.makespan));
  add("utilisation:", utilisation_text(assumed, forecast));
  if (forecast.most_on_a_card > 1) add("sharing:", sharing_text(assumed, forecast));
  add("work lost:", fmt::format("{}, or {} of the {} that trials ran", trial_time_text(forecast.lost_seconds),
                                percent_text(share_of(forecast.lost_seconds, forecast.running_seconds)),
                                trial_time_text(forecast.running_seconds)));
  add("trials:", fates_text(forecast.state));
  if (forecast.pauses > 0)
    add("pauses:", fmt::format("{}, with {}", forecast.pauses, counted(forecast.clonings, "cloning")));
  add("memory:", memory_text(assumed, forecast));
  if (forecast.attempts_out_of_memory > 0)
    add("OOM:", counted(forecast.attempts_out_of_memory, "attempt") + " ran out of memory");
  add("faults:", faults_text(forecast.faults) +
                     (forecast.resumes > 0 ? "; " + counted(forecast.resumes, "resume") : ""));
  if (const auto& ending = forecast.state.run.ending; ending && ending->reason != EndReason::exhausted)
    add(is_final(ending->reason) ? "ended:" : "cut short:", ending_text(*ending));
  return text +
         "These figures are simulated: they come from a model of the trials, and no program was run.\n";
}

std::string assumed_model_text(const TrialModel& model) {
  return "This model was assumed. Copy it to a file, put in your own figures, and pass that with --model:\n" +
         model_yaml(model, "  ");
}

Json forecast_json(const Assumptions& assumed, const Forecast& forecast) {
  const auto& cluster = assumed.cluster;
  const auto& ending = forecast.state.run.ending;
  const Utilisation used(assumed, forecast);
  return {{"simulated", true},
          {"name", assumed.settings.name},
          {"seed", assumed.seed},
          {"nodes", cluster.nodes},
          {"gpus", cluster.cards_per_node},
          {"cpus", cluster.milli_cpus_per_node / 1000.0},
          {"trials_at_once", trials_at_once(assumed, forecast)},
          {"mean_trials_at_once", mean_trials_at_once(forecast)},
          {"trials_per_card", forecast.most_on_a_card},
          {"makespan", seconds_of(forecast.makespan)},
          {"utilisation", used.overall},
          {"cpu_utilisation", used.cpus},
          {"memory_utilisation", used.memory},
          {"work", forecast.running_seconds},
          {"work_lost", forecast.lost_seconds},
          {"trials", trial_counts_json(forecast.state)},
          {"pauses", forecast.pauses},
          {"clonings", forecast.clonings},
          {"largest_memory", json_number(forecast.largest_memory)},
          {"out_of_memory", forecast.trials_out_of_memory},
          {"oom_attempts", forecast.attempts_out_of_memory},
          {"faults", faults_json(forecast.faults)},
          {"resumes", forecast.resumes},
          {"end_reason", ending ? Json(name_of(ending->reason)) : Json()},
          {"violations", forecast.violations.size()},
          {"model", model_json(assumed.model)}};
}

}  // namespace perdure

#include "cli/views/json_views.hpp"

#include <ostream>
#include <perdure/lineage.hpp>
#include <span>

#include "cli/views/node_text.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "messages/block_workers.hpp"
#include "messages/schema_json.hpp"
#include "policy/retention.hpp"

namespace perdure {
namespace {

/// Keys are const, so an object that outgrows its storage copies everything in it.
Json roomy_object() {
  auto json = Json::object();
  json.get_ref<Json::object_t&>().reserve(12);
  return json;
}

Json peak_json(const MemoryCurve& curve) {
  return curve.level.peak == 0 ? Json() : Json(curve.level.peak);
}

Json leases_json(std::span<const RankLease> ranks) {
  auto json = Json::array();
  for (const auto& rank : ranks) {
    for (const auto& gpu : rank.gpus)
      json.push_back({{"uuid", gpu.uuid}, {"bytes", gpu.bytes}, {"alone", gpu.alone}});
  }
  return json;
}

Json ranks_json(const std::vector<RankLease>& ranks) {
  auto json = Json::array();
  for (const auto& rank : ranks) json.push_back({{"node", rank.node}, {"gpus", leases_json({&rank, 1})}});
  return json;
}

Json nodes_json(const RunState& state, bool running) {
  auto json = Json::array();
  for (const auto& [name, node] : state.nodes) {
    json.push_back({{"name", name},
                    {"state", node_state_name(node, running)},
                    {"since", schema_json(node.since)},
                    {"cpus", node.milli_cpus / 1000.0},
                    {"memory", node.memory},
                    {"gpus", node.gpus},
                    {"address", node.address},
                    {"own_disk", node.own_disk},
                    {"detail", node.detail.empty() ? Json() : Json(node.detail)}});
  }
  return json;
}

Json attempt_json(const AttemptRecord& attempt) {
  auto json = roomy_object();
  json["number"] = attempt.number;
  json["node"] = attempt.ranks.empty() ? Json() : Json(attempt.ranks.front().node);
  json["from_step"] = attempt.from_step;
  json["outcome"] = schema_json(attempt.outcome);
  json["charged"] = attempt.charged;
  json["started_at"] = schema_json(attempt.started_at);
  json["ended_at"] = attempt.outcome ? schema_json(attempt.ended_at) : Json();
  json["gpus"] = leases_json(attempt.ranks);
  json["ranks"] = ranks_json(attempt.ranks);
  json["gpu_peak"] = peak_json(attempt.gpu_memory);
  json["host_peak"] = peak_json(attempt.host_memory);
  if (attempt.params) json["params"] = *attempt.params;
  return json;
}

Json clonings_json(const std::vector<Cloning>& clonings) {
  auto json = Json::array();
  for (const auto& [step, source, source_step] : clonings)
    json.push_back({{"step", step}, {"source_trial", source.trial}, {"source_step", source_step}});
  return json;
}

Json checkpoint_json(const TrialRecord& holder, const CheckpointRecord& checkpoint, const RunLayout& layout) {
  Json json;
  json["step"] = checkpoint.step;
  json["path"] = layout.checkpoint(checkpoint.id).native();
  if (is_borrowed(holder, checkpoint.id)) json["borrowed_from"] = checkpoint.id.trial;
  return json;
}

Json trial_json(const TrialEntry& trial, const RunLayout& layout) {
  const auto& record = trial.record;
  auto checkpoints = Json::array();
  for (const auto& checkpoint : trial.checkpoints)
    checkpoints.push_back(checkpoint_json(record, checkpoint, layout));
  auto attempts = Json::array();
  for (const auto& attempt : record.attempts) attempts.push_back(attempt_json(attempt));
  auto json = roomy_object();
  json["id"] = record.id;
  json["state"] = name_of(record.state);
  json["params"] = record.params;
  json["step"] = record.step;
  json["metrics"] = record.metrics;
  json["score"] = schema_json(record.score);
  json["failures"] = record.failures;
  json["error"] = error_json(record);
  json["stop"] = schema_json(record.stop);
  json["checkpoints"] = std::move(checkpoints);
  json["attempts"] = std::move(attempts);
  if (!record.clonings.empty()) json["clonings"] = clonings_json(record.clonings);
  return json;
}

}  // namespace

Json error_json(const TrialRecord& trial) {
  return has_failed(trial.state) && !trial.attempts.empty() ? Json(trial.attempts.back().detail) : Json();
}

void write_status_json(const RunState& state, bool live, const RunLayout& layout, std::ostream& out) {
  const auto& settings = state.definition.settings;
  Json head;
  head["name"] = settings.name;
  head["state"] = run_state_name(state.run, live);
  head["metric"] = settings.metric.empty() ? Json() : Json(settings.metric);
  head["mode"] = name_of(settings.mode);
  head["end_reason"] = state.run.ending ? schema_json(state.run.ending->reason) : Json();
  head["running_time"] = schema_json(state.run.running_time);
  const auto waiting = reason_for_waiting(state.run, live);
  head["waiting"] = waiting.empty() ? Json() : Json(waiting);
  head["gpus"] = schema_json(state.gpus);
  head["nodes"] = nodes_json(state, live && !state.run.ended);
  auto opening = json_text(head);
  opening.back() = ',';
  out << opening << R"("trials":[)";
  const auto text_of_all = [&](const std::vector<const TrialEntry*>& trials) {
    std::string text;
    for (const auto* trial : trials)
      text.append(trial->record.id > 0 ? "," : "").append(json_text(trial_json(*trial, layout)));
    return text;
  };
  BlockWorkers<const TrialEntry*, std::string> writers(text_of_all,
                                                       [&](const std::string& text) { out << text; });
  for (const auto& trial : state.trials) writers.add(&trial);
  writers.finish();
  out << "]}\n";
}

Json best_json(const TrialEntry& trial, const Point* report, const Settings& settings,
               const RunLayout& layout) {
  auto json = trial_json(trial, layout);
  json["params"] = winning_params(trial.record, report);
  if (report != nullptr) {
    json["best_report"] = {
        {"step", report->step}, {"score", schema_json(report->score)}, {"metrics", report->metrics}};
  }
  auto& chosen = json["best_checkpoint"];
  if (const auto best = best_checkpoint(trial, settings.checkpoints)) {
    chosen = checkpoint_json(trial.record, *best->record, layout);
    chosen["score"] = schema_json(best->score);
    if (!trial.record.clonings.empty()) chosen["params"] = params_of(trial.record, best->record->id.attempt);
  }
  return json;
}

}  // namespace perdure

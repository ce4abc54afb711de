#include "cli/views/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <perdure/lineage.hpp>
#include <sstream>

#include "cli/views/failures.hpp"
#include "cli/views/gpu_text.hpp"
#include "cli/views/next_steps.hpp"
#include "cli/views/node_text.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/table.hpp"
#include "messages/json.hpp"
#include "policy/session.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_best = 5;
constexpr std::size_t most_running = 16;
constexpr std::size_t most_causes = 10;

struct TrialRow {
  const TrialRecord* trial;
  const Json* params;
};

std::string trial_table(std::string_view title, const std::vector<TrialRow>& trials,
                        const std::string& metric) {
  if (trials.empty()) return {};
  std::ostringstream out;
  out << title << ":\n";
  Table table(Table::Style::aligned, out);
  table.add({"trial", "state", "step", metric, "parameters"});
  for (const auto& [trial, params] : trials) {
    // A clone that has yet to report earned its score with other parameters.
    const bool scored = trial->score && *params == reported_params(*trial);
    table.add({trial->id, name_of(trial->state), trial->step, scored ? json_number(*trial->score) : "",
               pairs_text(*params, std::string::npos)});
  }
  table.finish();
  return out.str();
}

std::string running_paragraph(const RunState& state) {
  std::vector<TrialRow> running;
  for (const auto& trial : state.trials) {
    if (trial.record.state == TrialState::running) running.push_back({&trial.record, &trial.record.params});
  }
  const auto title =
      running.size() > most_running ? fmt::format("Running (the first {})", most_running) : "Running";
  running.resize(std::min(running.size(), most_running));
  return trial_table(title, running, state.definition.settings.metric);
}

std::string leaders_paragraph(const RunState& state) {
  std::vector<TrialRow> leaders;
  for (const auto& standing : best_trials(state, most_best))
    leaders.push_back({&standing.trial->record, &reported_params(standing.trial->record)});
  if (leaders.empty()) return no_result_paragraph(state);
  return trial_table("Best trials", leaders, state.definition.settings.metric);
}

std::string lineage_hint(const RunState& state, const std::filesystem::path& directory) {
  std::uint64_t clonings = 0;
  for (const auto& trial : state.trials) clonings += trial.record.clonings.size();
  if (clonings == 0) return {};
  return fmt::format("See the best trial's schedule and the run's {} with:\n  {}\n",
                     counted(clonings, "cloning"), command_text("lineage", directory));
}

std::string causes_paragraph(const RunState& state, bool running, const std::filesystem::path& directory) {
  const auto failures = group_failures(state);
  if (failures.empty()) return {};
  std::string text;
  for (std::size_t index = 0; index < std::min(failures.size(), most_causes); ++index) {
    text += failure_heading(failures[index]) + "\n";
  }
  if (failures.size() > most_causes)
    text += fmt::format("And {}.\n", counted(failures.size() - most_causes, "more cause"));
  const auto rank = failing_rank(*failures.front().example);
  const auto example = failures.front().trials.front();
  text += fmt::format("See a trial's story and its output with:\n  {} {}\n  {} {}{}\n",
                      command_text("why", directory), example, command_text("logs", directory), example,
                      rank == 0 ? "" : fmt::format(" --rank {}", rank));
  if (!running || is_embedded(state.definition)) return text;
  return fmt::format("{}Once the cause is fixed, retry them with:\n  {}\n", text,
                     command_text("retry", directory));
}

}  // namespace

std::string status_text(const RunState& state, bool live, const std::filesystem::path& directory_as_typed) {
  const bool running = live && !state.run.ended;
  return join_paragraphs({heading_paragraph(state, live), nodes_paragraph(state, running),
                          gpus_paragraph(state, running), running_paragraph(state), leaders_paragraph(state),
                          lineage_hint(state, directory_as_typed),
                          causes_paragraph(state, running, directory_as_typed), infeasible_paragraph(state),
                          running ? "" : next_steps_paragraph(state, directory_as_typed)});
}

}  // namespace perdure

#include "cli/views/status.hpp"

#include <fmt/format.h>

#include <algorithm>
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

namespace perdure {
namespace {

constexpr std::size_t most_best = 5;
constexpr std::size_t most_running = 16;
constexpr std::size_t most_causes = 10;

std::string trial_table(std::string_view title, const std::vector<ListedTrial>& trials,
                        const std::string& metric) {
  if (trials.empty()) return {};
  std::ostringstream out;
  out << title << ":\n";
  Table table(Table::Style::aligned, out);
  table.add({"trial", "state", "step", metric, "parameters"});
  for (const auto& listed : trials) {
    const auto& [trial, params] = listed;
    const auto score = listed.score();
    table.add({trial->id, name_of(trial->state), trial->step, score ? json_number(*score) : "",
               pairs_text(*params, std::string::npos)});
  }
  table.finish();
  return out.str();
}

std::string running_paragraph(const RunState& state) {
  const bool lists_all = TrialCounts(state).of(TrialState::running) <= most_running;
  const auto title = lists_all ? "Running" : fmt::format("Running (the first {})", most_running);
  return trial_table(title, list_running(state, most_running), state.definition.settings.metric);
}

std::string leaders_paragraph(const RunState& state) {
  const auto leaders = list_best(state, most_best);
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

std::string causes_paragraph(const RunState& state, const std::filesystem::path& directory) {
  const auto failures = group_failures(state);
  if (failures.empty()) return {};
  std::string text;
  for (std::size_t index = 0; index < std::min(failures.size(), most_causes); ++index) {
    text += failure_heading(failures[index]) + "\n";
  }
  if (failures.size() > most_causes)
    text += fmt::format("And {}.\n", counted(failures.size() - most_causes, "more cause"));
  const auto& largest = failures.front();
  const auto example = largest.trials.front();
  return fmt::format("{}See a trial's story and its output with:\n  {} {}\n  {}\n", text,
                     command_text("why", directory), example,
                     logs_command(directory, example, *largest.example));
}

}  // namespace

std::string status_text(const RunState& state, bool live, const std::filesystem::path& directory_as_typed) {
  const bool running = live && !state.run.ended;
  return join_paragraphs({heading_paragraph(state, live), nodes_paragraph(state, running),
                          gpus_paragraph(state, running), running_paragraph(state), leaders_paragraph(state),
                          lineage_hint(state, directory_as_typed),
                          causes_paragraph(state, directory_as_typed), infeasible_paragraph(state),
                          next_steps_paragraph(state, running, directory_as_typed)});
}

}  // namespace perdure

#include "cluster/slurm/agent_steps.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>

#include "cluster/slurm/step_command.hpp"
#include "host/text.hpp"
#include "host/unique_fd.hpp"

namespace perdure::cluster {
namespace {

constexpr int most_agent_restarts = 3;
constexpr int status_of_bad_input = 2;

/// For questions that the session's start or end would otherwise hang on.
constexpr std::chrono::seconds patience_for_steps{10};

/// The line that best says why an agent ended. `srun` ends with one that only repeats the exit status.
std::string last_words_in(const std::filesystem::path& log) {
  constexpr std::streamoff tail = 4096;
  std::ifstream file(log, std::ios::ate);
  file.seekg(std::max<std::streamoff>(file.tellg() - tail, 0));
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !host::contains(line, "Exited with exit code")) last = line;
  }
  return host::excerpt(last);
}

/// It is no failure if they have ended meanwhile.
void signal_steps(const std::vector<std::string>& ids, const std::string& signal) {
  if (ids.empty()) return;
  std::vector<std::string> command{"scancel", "--signal=" + signal};
  command.insert(command.end(), ids.begin(), ids.end());
  try {
    ask_slurm(command, patience_for_steps);
  } catch (const SlurmError&) {
  }
}

}  // namespace

AgentSteps::AgentSteps(AgentStepsOptions options)
    : options_(std::move(options)),
      step_name_(fmt::format("perdure-{:06x}", std::hash<std::string>()(options_.layout.root()) & 0xffffff)) {
  auto survivors = listed_steps();
  for (const auto& share : options_.shares) {
    auto& step = steps_.emplace_back(Step{.share = share, .adopted = survivors[share.node]});
    if (!step.adopted.empty()) step.start_at.reset();
  }
}

void AgentSteps::tend(bool may_start, const std::set<std::string>& attached) {
  for (auto& step : steps_) {
    step.is_attached = attached.contains(step.share.node);
    if (step.is_attached) step.attached_at = std::chrono::steady_clock::now();
    if (!step.adopted.empty() && !step.is_attached) {
      signal_steps({std::exchange(step.adopted, {})}, "KILL");
      step.start_at = Instant();
    }
    if (const auto status = step.srun ? step.srun->exit_status() : std::nullopt)
      note_exit(step, *status, may_start);
    if (!may_start) step.start_at.reset();
    if (step.start_at && *step.start_at <= std::chrono::steady_clock::now()) start(step);
  }
}

std::vector<std::string> AgentSteps::nodes_left() const {
  std::vector<std::string> nodes;
  for (const auto& step : steps_) {
    if ((step.srun || step.start_at || !step.adopted.empty()) && !is_overdue(step))
      nodes.push_back(step.share.node);
  }
  return nodes;
}

bool AgentSteps::some_were_taken_away() const {
  return some_drained_ ||
         std::ranges::any_of(steps_, [](const Step& step) { return step.attached_at && !step.is_attached; });
}

bool AgentSteps::is_overdue(const Step& step) const {
  return !step.is_attached && step.attached_at &&
         std::chrono::steady_clock::now() - *step.attached_at > options_.patience;
}

void AgentSteps::end_all() {
  const bool has_adopted =
      std::ranges::any_of(steps_, [](const Step& step) { return !step.adopted.empty(); });
  if (all_end_within(std::chrono::seconds(1)) && !has_adopted) return;
  // Through Slurm, since `srun` answers SIGTERM by killing the agent, which would then not tidy up.
  std::vector<std::string> ids;
  for (auto& [node, id] : listed_steps()) ids.push_back(std::move(id));
  signal_steps(ids, "TERM");
  if (all_end_within(std::chrono::seconds(2))) return;
  for (auto& step : steps_) {
    if (step.srun) step.srun->signal(SIGTERM);
  }
  all_end_within(std::chrono::seconds(1));
}

void AgentSteps::start(Step& step) {
  step.start_at.reset();
  const std::string join_file = options_.layout.join_file();
  std::vector<std::string> agent{options_.program, "agent", "--join",
                                 step.join_file_is_piped ? "/dev/stdin" : join_file};
  agent.insert(agent.end(), options_.agent_arguments.begin(), options_.agent_arguments.end());
  // A file rather than a pipe, so that the agent can outlive this process.
  UniqueFd log(::open(log_of(step).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log) log = UniqueFd(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  try {
    step.srun = std::make_unique<SlurmProcess>(
        step_command(step.share, step_name_, agent), step_environment(inherited_environment()),
        step.join_file_is_piped ? join_file : "/dev/null", log.get(), log.get());
  } catch (const SlurmError& error) {
    note_failure(step, error.what(), true);
  }
}

void AgentSteps::note_exit(Step& step, int status, bool may_start) {
  step.srun.reset();
  if (!may_start) return;
  if (status == 0) {
    some_drained_ = true;
  } else if (status == status_of_bad_input && !step.join_file_is_piped) {
    // The node may not see the run directory.
    step.join_file_is_piped = true;
    step.start_at = Instant();
  } else {
    note_failure(step, fmt::format("exit status {}: {}", status, last_words_in(log_of(step))),
                 status != status_of_bad_input);
  }
}

void AgentSteps::note_failure(Step& step, const std::string& why, bool may_pass) const {
  if (may_pass && step.failures < most_agent_restarts) {
    step.start_at = std::chrono::steady_clock::now() + std::chrono::seconds(1 << step.failures++);
  }
  options_.say(fmt::format("The agent on {} failed ({}). {}", step.share.node, why,
                           step.start_at ? "Starting it again." : "The run goes without that node."));
}

std::filesystem::path AgentSteps::log_of(const Step& step) const {
  return options_.layout.cluster() / fmt::format("agent-{}.log", step.share.node);
}

std::map<std::string, std::string> AgentSteps::listed_steps() const {
  std::map<std::string, std::string> ids;
  try {
    std::istringstream lines(
        ask_slurm({"squeue", "--noheader", "--steps", "--jobs=" + options_.job.id, "--format=%i %N %j"},
                  patience_for_steps));
    for (std::string id, node, name; std::getline(lines >> id >> node >> std::ws, name);) {
      if (name == step_name_) ids[node] = id;
    }
  } catch (const SlurmError&) {
    // The head refuses a second agent of one name, and the end of the job ends every step.
  }
  return ids;
}

bool AgentSteps::all_end_within(std::chrono::seconds span) {
  const auto deadline = std::chrono::steady_clock::now() + span;
  return std::ranges::all_of(steps_,
                             [&](const Step& step) { return !step.srun || step.srun->wait_until(deadline); });
}

}  // namespace perdure::cluster

#include "cluster/slurm/slurm_job.hpp"

#include <fmt/format.h>

#include <csignal>
#include <mutex>
#include <perdure/input_error.hpp>

#include "cluster/slurm/agent_steps.hpp"
#include "cluster/slurm/end_timer.hpp"
#include "cluster/slurm/requeue.hpp"
#include "cluster/slurm/session_news.hpp"
#include "cluster/slurm/shares.hpp"
#include "host/machine_memory.hpp"
#include "host/repeater.hpp"
#include "host/text.hpp"
#include "host/wall_time.hpp"

namespace perdure::cluster {
namespace {

constexpr std::chrono::milliseconds tending_interval{500};
constexpr std::chrono::seconds least_time_to_rejoin{10};

/// Where the libraries are bundled, the running executable is their loader, and the command lies beside it.
std::filesystem::path own_program() {
  auto path = std::filesystem::read_symlink("/proc/self/exe");
  return path.filename() == "ld.so" ? path.replace_filename("perdure") : path;
}

JobIdentity require_job() {
  const auto job = own_job();
  if (!job)
    throw InputError("--slurm works only inside a Slurm job. Start this command with sbatch or salloc.");
  if (leading_number(slurm_variable("SLURM_STEP_NUM_TASKS")) > 1U) {
    throw InputError(
        "--slurm starts its own agents, so it must run only once in a job. Leave out srun, or give it "
        "--nodes=1 --ntasks=1.");
  }
  return *job;
}

void require_requeueing(const JobRecord& record) {
  if (!record.is_batch) throw InputError("--requeue needs a job that was submitted with sbatch.");
  if (!record.may_requeue)
    throw InputError("--requeue: Slurm will not requeue this job. Give sbatch --requeue too.");
}

}  // namespace

std::optional<SlurmGrant> slurm_grant() {
  SlurmGrant grant{slurm_variable("SLURMD_NODENAME")};
  // The shell of salloc has the job's variables, on a node that is not the job's.
  if (!own_job() || grant.node.empty()) return std::nullopt;
  const auto cpus = leading_number(slurm_variable("SLURM_CPUS_ON_NODE")).value_or(0);
  if (cpus > 0) grant.cpus = static_cast<double>(cpus);

  const auto mib_for = [](const char* variable, std::uint64_t count) {
    return leading_number(slurm_variable(variable)).value_or(0) * count;
  };
  auto mib = mib_for("SLURM_MEM_PER_NODE", 1);
  if (mib == 0) mib = mib_for("SLURM_MEM_PER_CPU", cpus);
  if (mib == 0)
    mib = mib_for("SLURM_MEM_PER_GPU", leading_number(slurm_variable("SLURM_GPUS_ON_NODE")).value_or(0));
  if (mib > 0) grant.memory = std::min(memory_for_trials(mib << 20), usable_memory());
  return grant;
}

struct SlurmJob::State {
  SlurmOptions options;
  Settings settings;
  JobIdentity job;
  JobRecord record;
  SlurmSite site;
  UsableShares usable{};

  std::mutex mutex{};
  SessionNews news{};

  SlurmControls controls{};
  std::filesystem::path memory_file{};
  JobMemory memory{};
  bool is_remembered = false;
  std::optional<JobEndTimer> end_timer{};
  std::optional<AgentSteps> agents{};
  bool told_of_no_agent = false;
  // Two, so that the end is not missed while a call to Slurm hangs.
  std::optional<host::Repeater> timing{};
  std::optional<host::Repeater> tending{};

  template <class Use>
  auto with_news(Use use) {
    const std::scoped_lock lock(mutex);
    return use(news);
  }

  void note_cause(CutShort cause) {
    with_news([&](auto& now) { now.note_cause(cause); });
  }

  void keep_time() {
    if (with_news([](auto& now) { return std::exchange(now.has_new_signal, false); })) end_timer->on_signal();
    end_timer->tick(with_news([](auto& now) { return now.timer.longest(); }), wall_time());
  }

  void remember() {
    const auto [times, progress] =
        with_news([](auto& now) { return std::pair(now.timer.longest(), now.first_progress); });
    if (!progress || (is_remembered && times == memory.times)) return;
    memory.times = times;
    memory.begin_job(options.requeue ? fmt::format("{}, restart {}", job.id, job.restarts) : "", *progress);
    is_remembered = store_job_memory(memory, memory_file);
  }

  void tend_agents() {
    // Until the first commit, nothing is known of the agents that an earlier head has left.
    if (!with_news([](auto& now) { return now.first_progress.has_value(); })) return;
    remember();
    const auto [is_ending, attached] =
        with_news([](auto& now) { return std::pair(now.is_ending, now.attached); });
    agents->tend(!is_ending, attached);
    std::uint64_t room = 0;
    for (const auto& node : agents->nodes_left()) room += usable.ranks.at(node);
    // While the run ends, those that are left may still be saving.
    if (room >= (is_ending ? 1 : settings.resources.num_workers) || std::exchange(told_of_no_agent, true))
      return;
    if (!is_ending) {
      note_cause(agents->some_were_taken_away() ? CutShort::by_slurm : CutShort::for_lack_of_agents);
      controls.say(fmt::format("{} in this job, so the run stops. Their logs are in {}.",
                               room == 0 ? "No agent is left" : "Too few agents for one trial are left",
                               host::plain_text(memory_file.parent_path().native())));
    }
    controls.interrupt(true);
  }
};

SlurmJob::SlurmJob(SlurmOptions options, const Settings& settings) {
  const auto job = require_job();
  try {
    state_.reset(  // NOLINT(modernize-make-unique): it cannot initialise an aggregate before Clang 16.
        new State{std::move(options), settings, job, read_job_record(job), read_site()});
    if (state_->options.requeue) require_requeueing(state_->record);
    state_->usable = usable_shares(read_node_shares(state_->record), settings.resources, state_->site);
  } catch (const SlurmError& error) {
    throw InputError(fmt::format("--slurm: {}. Check that Slurm's commands work here.", error.what()));
  }
}

SlurmJob::~SlurmJob() {
  end_agents();
}

void SlurmJob::begin(const RunLayout& layout, SlurmControls controls) {
  auto& state = *state_;
  std::error_code ignored;
  std::filesystem::create_directories(layout.cluster(), ignored);
  state.controls = std::move(controls);
  state.memory_file = layout.cluster() / "slurm.json";
  state.memory = load_job_memory(state.memory_file);
  state.with_news([&](auto& news) { news.timer.recall(state.memory.times, wall_time()); });

  const auto count = state.usable.shares.size();
  for (const auto& note : state.usable.notes) state.controls.say(note);
  state.controls.say(fmt::format("Starting agents on {} node{} of Slurm job {}.", count,
                                 count == 1 ? "" : "s", host::excerpt(state.job.id)));

  const auto interrupt = [&state](bool at_once) {
    state.note_cause(CutShort::by_slurm);
    state.controls.interrupt(at_once);
  };
  state.end_timer.emplace(state.job, state.record, state.site, state.settings.failure.shutdown_grace,
                          SlurmControls{state.controls.say, interrupt}, wall_time());
  state.agents.emplace(AgentStepsOptions{
      state.job, layout, state.usable.shares, own_program(), state.options.agent_arguments,
      state.controls.say, std::max<Duration>(state.settings.cluster.node_timeout, least_time_to_rejoin)});
  state.timing.emplace(tending_interval, [&state] { state.keep_time(); });
  state.tending.emplace(tending_interval, [&state] { state.tend_agents(); });
}

void SlurmJob::on_commit(std::span<const Event> events, const RunState& state) {
  state_->with_news([&](auto& news) { news.observe(events, state); });
}

void SlurmJob::on_signal(int number) {
  state_->note_cause(number == SIGTERM || number == SIGUSR1 ? CutShort::by_slurm : CutShort::by_user);
  state_->with_news([](auto& news) { news.has_new_signal = true; });
}

void SlurmJob::end_agents() {
  state_->timing.reset();
  state_->tending.reset();
  if (!state_->agents) return;
  state_->remember();
  state_->agents->end_all();
  state_->agents.reset();
}

void SlurmJob::requeue_if_due(const RunState& state, const std::function<void(const std::string&)>& say) {
  if (!state_->options.requeue) return;
  const auto end = state.run.ending ? std::optional(state.run.ending->reason) : std::nullopt;
  try {
    // Asked only now, since the job may have been cancelled while trials were saving.
    const auto fate = end == EndReason::interrupted ? read_job_record(state_->job).fate : JobFate::running;
    const auto cause = state_->with_news([](auto& news) { return news.cause; });
    const auto ruling = rule_on_requeue(end, cause, fate, state_->memory.idle_jobs_by(progress_mark(state)));
    // Jobs that nothing counts could follow each other for ever.
    if (ruling.requeue && !state_->is_remembered) {
      return say("Not requeueing: the run directory cannot be written to.");
    }
    say(ruling.reason);
    if (ruling.requeue) {
      ask_slurm({"scontrol", "requeue", state_->job.id});
    } else if (fate != JobFate::requeued) {
      // A job that the user submits next starts with a clean slate.
      store_job_memory({.times = state_->memory.times}, state_->memory_file);
    }
  } catch (const SlurmError& error) {
    say(fmt::format("The job may not have been requeued: {}. If it was not, submit it again.", error.what()));
  }
}

}  // namespace perdure::cluster

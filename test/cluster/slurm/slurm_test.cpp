// The decisions. What Slurm makes of them is tested against the real thing, in test/slurm.

#include <boost/test/unit_test.hpp>
#include <fstream>
#include <perdure/input_error.hpp>

#include "cluster/slurm/end_timer.hpp"
#include "cluster/slurm/requeue.hpp"
#include "cluster/slurm/shares.hpp"
#include "cluster/slurm/slurm_tools.hpp"
#include "cluster/slurm/step_command.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::cluster {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t one_mib = 1 << 20;

std::string record_with(const std::string& state, const std::string& more = "") {
  return "JobId=7 JobName=JobState=CANCELLED EndTime=1\n   JobState=" + state + "\n   " + more + R"(
   Requeue=1 Restarts=1 BatchFlag=1 Reboot=0 ExitCode=0:0
   StartTime=1798380163 EndTime=1798383763 Deadline=N/A
   JOB_GRES=gpu:5
     Nodes=node[1-2] CPU_IDs=0-3,8 Mem=1200 GRES=gpu:a100:2(IDX:0,3),gpu:1(IDX:1),nic:4(CNT:4)
     Nodes=node3 CPU_IDs=5 Mem=0 GRES=
   Comment=Requeue=0 EndTime=2
)";
}

JobRecord parsed(const std::string& state, const std::string& more = "") {
  return parse_job_record(record_with(state, more), {"7", 1});
}

std::string refusal_of(const std::vector<NodeShare>& shares, const Resources& wanted) {
  try {
    usable_shares(shares, wanted, {.manages_gpus = true});
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

bool has(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

Time at(Duration offset) {
  return Time(1000h + offset);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_job_record_is_read_whatever_the_job_is_called) {
  const auto record = parsed("RUNNING");
  BOOST_TEST((record.fate == JobFate::running && record.is_batch && record.may_requeue));
  BOOST_TEST((record.end == Time(1798383763s)));
  BOOST_TEST_REQUIRE(record.shares.size() == 2U);
  const auto& [node, cpus, memory, gpus] = record.shares[0];
  BOOST_TEST((node == "node[1-2]" && cpus == 5 && memory == 1200 * one_mib && gpus == 3));
  BOOST_TEST((record.shares[1].cpus == 1 && record.shares[1].memory == 0 && record.shares[1].gpus == 0));
  BOOST_TEST(!parsed("RUNNING", "EndTime=Unknown").end.has_value());
  BOOST_CHECK_THROW(parse_job_record("nonsense", {"7"}), SlurmError);
}

BOOST_AUTO_TEST_CASE(what_ended_a_job_is_told_apart) {
  BOOST_TEST((parsed("COMPLETING Reason=None", "PreemptTime=None").fate == JobFate::cancelled));
  BOOST_TEST((parsed("COMPLETING Reason=TimeLimit").fate == JobFate::timed_out));
  BOOST_TEST((parsed("COMPLETING Reason=None", "PreemptTime=1798380999").fate == JobFate::preempted));
  BOOST_TEST((parsed("COMPLETING Reason=None", "Restarts=2").fate == JobFate::requeued));

  const auto site = parse_site("GresTypes               = mps,gpu\nKillWait                = 45 sec\n");
  BOOST_TEST(site.manages_gpus);
  BOOST_TEST(!parse_site("GresTypes               = (null)\n").manages_gpus);
  BOOST_TEST((time_of_death(parsed("RUNNING"), site) == Time(1798383763s)));
  BOOST_TEST((time_of_death(parsed("COMPLETING"), site) == Time(1798383763s + 45s)));
}

BOOST_AUTO_TEST_CASE(a_job_that_holds_no_trial_is_refused) {
  const std::vector<NodeShare> shares{{"big", 4, 2000 * one_mib, 2}, {"small", 1, 400 * one_mib, 0}};
  BOOST_TEST(refusal_of(shares, {.num_workers = 5}).empty());
  BOOST_TEST(has(refusal_of(shares, {.num_workers = 6}), "num_workers is 6, but this job has room for 5"));
  BOOST_TEST(has(refusal_of(shares, {.milli_cpus = 5000}), "resources.cpus is 5, and the job has 4 on big"));
  BOOST_TEST(has(refusal_of(shares, {.memory = 2000 * one_mib}), "leaves trials 1744 MiB"));
  BOOST_TEST(has(refusal_of(shares, {.gpus = 1, .num_workers = 3}), "--gpus-per-node"));
  BOOST_TEST(has(refusal_of({}, {}), "no node"));

  const auto usable = usable_shares(shares, {.gpus = 1}, {.manages_gpus = true});
  BOOST_TEST((usable.shares.size() == 1 && has(usable.notes.at(0), "no trial fits on small")));
  BOOST_TEST(usable_shares(shares, {.gpus = 1}, {}).shares.size() == 2U);
}

BOOST_AUTO_TEST_CASE(srun_inherits_nothing_that_it_would_take_for_an_option) {
  const std::vector<std::string> kept{"PATH=/bin", "SLURM_CONF=/x", "SLURM_JOB_ID=7", "SLURM_TMPDIR=/t"};
  auto inherited = kept;
  inherited.insert(inherited.end(),
                   {"SLURM_MEM_PER_CPU=9", "SRUN_CPUS_PER_TASK=1", "SLURM_CPU_BIND=mask_cpu:1"});
  BOOST_TEST(step_environment(inherited) == kept);
}

BOOST_AUTO_TEST_CASE(a_command_that_fails_or_hangs_says_so) {
  const auto failure_of = [](const std::vector<std::string>& command, std::chrono::seconds patience) {
    try {
      return ask_slurm(command, patience);
    } catch (const SlurmError& error) {
      return std::string(error.what());
    }
  };
  BOOST_TEST(failure_of({"printenv", "SLURM_TIME_FORMAT"}, 60s) == "%s\n");
  BOOST_TEST(has(failure_of({"sh", "-c", R"(printf 'no\033[31m way' >&2; exit 1)"}, 60s), "failed: no way"));
  BOOST_TEST(has(failure_of({"sleep", "600"}, 0s), "no answer"));
  BOOST_TEST(has(failure_of({"/no/such/scontrol"}, 60s), "cannot start /no/such/scontrol"));
}

BOOST_AUTO_TEST_CASE(the_drain_begins_early_enough_and_leaves_time_to_work) {
  struct Row {
    const char* why;
    SaveTimes times;
    Duration length;
    Duration grace;
    Duration lead;
  };
  const std::vector<Row> rows{
      {"one minute, quick trials", {400ms, 250ms}, 1min, 5min, 11s},
      {"one minute, nothing measured", {}, 1min, 5min, 16s},
      {"one minute, slow trials", {2min, 10s}, 1min, 5min, 30s},
      {"three days, quick trials", {4s, 1s}, 72h, 5min, 2min + 7s},
      {"three days, nothing measured", {}, 72h, 5min, 7min},
      {"three days, long epochs", {40min, 3min}, 72h, 2h, 58min},
      {"long epochs, which the grace cuts short", {40min, 3min}, 72h, 5min, 7min},
  };
  for (const auto& row : rows) {
    const auto plan = plan_drain(row.times, row.length, row.grace);
    BOOST_TEST(plan.lead.count() == row.lead.count(), row.why);
    BOOST_TEST((plan.last_call > 0s && plan.last_call < plan.lead), row.why);
  }
  BOOST_TEST((plan_drain({40min, 3min}, 72h, 5min).grace_needed == 56min));
  BOOST_TEST(!plan_drain({40min, 3min}, 72h, 2h).grace_needed.has_value());
}

BOOST_AUTO_TEST_CASE(waits_and_saves_are_measured_and_a_stall_is_forgotten) {
  SaveTimer timer;
  const auto see = [&](Duration time, auto body) { timer.observe({.time = at(time), .body = body}); };
  see(0s, AttemptStarted{.trial = 1});
  see(5s, Logged{.trial = 1, .can_save = false});
  see(20s, Reported{.trial = 1, .can_save = true});
  see(23s, CheckpointCommitted{.trial = 1});
  see(33s, Reported{.trial = 1, .can_save = true});
  BOOST_TEST((timer.longest() == SaveTimes{20s, 3s}));

  // The time between two attempts is no wait.
  see(34s, AttemptEnded{.trial = 1});
  see(2h, AttemptStarted{.trial = 1});
  see(2h + 4s, Logged{.trial = 1, .can_save = true});
  BOOST_TEST((timer.longest() == SaveTimes{4s, 3s}));
}

BOOST_AUTO_TEST_CASE(earlier_sessions_tell_the_pace_and_the_progress) {
  RunState state;
  auto& trial = state.trials.emplace_back().record;
  const auto nothing = progress_mark(state);
  trial.attempts.push_back({.from_step = 2, .started_at = at(0s), .saved_step = 2, .saved_at = at(0s)});
  BOOST_TEST(progress_mark(state) == nothing);

  trial.attempts.back().saved_step = 5;
  trial.attempts.back().saved_at = at(90s);
  const auto saved = progress_mark(state);
  BOOST_TEST(saved != nothing);
  SaveTimer timer;
  timer.recall(state, at(1h));
  BOOST_TEST((timer.longest().wait == 30s));

  trial.attempts.back().step = 6;
  BOOST_TEST(progress_mark(state) == saved, "a step that was not saved is no progress");
  state.definition.settings.parse.push_back({.key = "step"});
  const auto numbered = progress_mark(state);
  trial.attempts.back().step = 7;
  BOOST_TEST(progress_mark(state) != numbered, "unless the program keeps its own checkpoints");
  state.definition.settings.parse.clear();

  trial.state = TrialState::completed;
  BOOST_TEST(progress_mark(state) != saved);
}

BOOST_AUTO_TEST_CASE(the_timer_drains_once_and_then_kills) {
  std::vector<bool> interruptions;
  const SlurmControls controls{[](const std::string&) {},
                               [&](bool at_once) { interruptions.push_back(at_once); }};
  // Too short for a question to Slurm to fall due.
  JobEndTimer timer({"7"}, {.end = at(8s)}, {}, 5min, controls, at(0s));
  timer.tick({}, at(3s));
  BOOST_TEST(interruptions.empty());
  for (const auto time : {4s, 5s}) timer.tick({}, at(time));
  BOOST_TEST((interruptions == std::vector{false}));
  for (const auto time : {6s, 7s}) timer.tick({}, at(time));
  BOOST_TEST((interruptions == std::vector{false, true}));
}

BOOST_AUTO_TEST_CASE(only_a_run_that_slurm_cut_short_is_requeued) {
  struct Row {
    EndReason end;
    CutShort cause;
    JobFate fate;
    std::uint32_t idle_jobs;
    const char* says;
  };
  constexpr auto cut = EndReason::interrupted;
  const std::vector<Row> rows{
      {cut, CutShort::by_slurm, JobFate::running, 1, "Requeueing"},
      {cut, CutShort::by_slurm, JobFate::timed_out, 0, "Requeueing"},
      {cut, CutShort::for_lack_of_agents, JobFate::preempted, 0, "Requeueing"},
      {cut, CutShort::by_slurm, JobFate::running, 2, "giving up after 2 jobs"},
      {cut, CutShort::by_slurm, JobFate::cancelled, 0, "cancelled"},
      {cut, CutShort::by_slurm, JobFate::requeued, 0, "already"},
      {cut, CutShort::by_user, JobFate::running, 0, "by hand"},
      {cut, CutShort::for_lack_of_agents, JobFate::running, 0, "no agent"},
      {EndReason::exhausted, CutShort::by_slurm, JobFate::timed_out, 0, "the run is over"},
      {EndReason::fail_fast, CutShort::by_slurm, JobFate::running, 0, "the same way"},
      {EndReason::disk_full, CutShort::no, JobFate::running, 0, "the same way"},
  };
  for (const auto& row : rows) {
    const auto ruling = rule_on_requeue(row.end, row.cause, row.fate, row.idle_jobs);
    BOOST_TEST(has(ruling.reason, row.says), ruling.reason);
    BOOST_TEST(ruling.requeue == has(row.says, "Requeueing"), ruling.reason);
  }
}

BOOST_AUTO_TEST_CASE(jobs_without_progress_are_counted_even_if_they_are_killed) {
  const test::TempDirectory temp;
  const auto file = temp.path() / "slurm.json";
  const auto begin = [&](const char* job, const char* progress) {
    auto memory = load_job_memory(file);
    memory.begin_job(job, progress);
    memory.times.save += 1s;
    BOOST_TEST(store_job_memory(memory, file));
    return memory;
  };
  BOOST_TEST(begin("first", "a").idle_jobs_by("a") == 1U);
  BOOST_TEST(begin("first", "a").idle_jobs_by("a") == 1U);
  BOOST_TEST(begin("second", "a").idle_jobs_by("a") == 2U);
  BOOST_TEST(load_job_memory(file).idle_jobs_by("b") == 0U);
  BOOST_TEST(begin("third", "b").idle_jobs_by("b") == 1U);
  BOOST_TEST((load_job_memory(file).times.save == 4s));

  std::ofstream(file) << R"({"job": 3})";
  BOOST_TEST(load_job_memory(file).job.empty());
  BOOST_TEST(!store_job_memory({}, temp.path() / "missing" / "slurm.json"));
}

}  // namespace perdure::cluster

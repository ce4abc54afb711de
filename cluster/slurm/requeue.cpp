#include "cluster/slurm/requeue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace perdure::cluster {

std::string progress_mark(const RunState& state) {
  std::size_t finished = 0;
  Time last_save{};
  // A program with no SDK keeps its own checkpoints, which show only in the steps that it numbers.
  const auto& parse = state.definition.settings.parse;
  const bool numbers_its_steps = std::ranges::find(parse, "step", &Pattern::key) != parse.end();
  std::uint64_t steps = 0;
  for (const auto& entry : state.trials) {
    if (is_finished(entry.record.state)) ++finished;
    if (numbers_its_steps && !entry.record.attempts.empty())
      steps += std::ranges::max(entry.record.attempts, {}, &AttemptRecord::step).step;
    // Not by the checkpoints, since retention drops them.
    for (const auto& attempt : entry.record.attempts) {
      if (attempt.saved_at != attempt.started_at) last_save = std::max(last_save, attempt.saved_at);
    }
  }
  return fmt::format("{} finished, {} own steps, last saved at {}", finished, steps,
                     last_save.time_since_epoch().count());
}

std::uint32_t JobMemory::idle_jobs_by(const std::string& progress_now) const {
  return !job.empty() && progress == progress_now ? idle_jobs + 1 : 0;
}

void JobMemory::begin_job(const std::string& next, const std::string& progress_now) {
  if (job == next) return;
  idle_jobs = idle_jobs_by(progress_now);
  job = next;
  progress = progress_now;
}

JobMemory load_job_memory(const std::filesystem::path& file) {
  try {
    const auto fields = Json::parse(std::ifstream(file));
    const auto time = [&](const char* name) {
      return std::chrono::milliseconds(fields.at(name).get<std::uint32_t>());
    };
    return {
        fields.at("job"), fields.at("progress"), fields.at("idle_jobs"), {time("wait_ms"), time("save_ms")}};
  } catch (const Json::exception&) {
    return {};
  }
}

bool store_job_memory(const JobMemory& memory, const std::filesystem::path& file) {
  const auto in_ms = [](Duration time) { return std::chrono::ceil<std::chrono::milliseconds>(time).count(); };
  const Json fields{{"job", memory.job},
                    {"progress", memory.progress},
                    {"idle_jobs", memory.idle_jobs},
                    {"wait_ms", in_ms(memory.times.wait)},
                    {"save_ms", in_ms(memory.times.save)}};
  auto draft = file;
  std::ofstream out(draft += ".new");
  out << fields.dump(1, ' ', true, Json::error_handler_t::replace) << '\n';
  out.close();
  std::error_code error;
  if (out) std::filesystem::rename(draft, file, error);
  return out && !error;
}

RequeueRuling rule_on_requeue(std::optional<EndReason> end, CutShort cause, JobFate fate,
                              std::uint32_t idle_jobs) {
  const auto refuse = [](std::string_view why) {
    return RequeueRuling{false, fmt::format("Not requeueing: {}.", why)};
  };
  if (end && is_final(*end)) return refuse("the run is over");
  if (end == EndReason::paused) return refuse("the run was paused");
  if (end != EndReason::interrupted) return refuse("another job would end in the same way");
  if (fate == JobFate::requeued) return {false, "Slurm has requeued the job already."};
  if (fate == JobFate::cancelled) return refuse("the job was cancelled");
  if (fate == JobFate::running && cause == CutShort::for_lack_of_agents)
    return refuse("no agent could be started");
  if (fate == JobFate::running && cause != CutShort::by_slurm)
    return refuse("the run was interrupted by hand");
  if (idle_jobs >= most_idle_jobs) {
    return refuse(
        fmt::format("giving up after {} jobs in a row with no new checkpoint and no finished trial. Ask "
                    "for more time, or have trials save sooner, and submit the job again",
                    idle_jobs));
  }
  return {true, "Requeueing the job, which will continue the run."};
}

}  // namespace perdure::cluster

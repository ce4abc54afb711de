#include "cluster/slurm/end_timer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/slurm/slurm_tools.hpp"

namespace perdure::cluster {
namespace {

/// Sites ask that their controller be left in peace.
constexpr Duration least_between_questions = std::chrono::seconds(10);
constexpr Duration most_between_questions = std::chrono::minutes(10);

/// The end of a session waits for a question that is under way.
constexpr std::chrono::seconds patience_in_session{10};

std::string as_slurm_time(Duration span) {
  const auto seconds = std::max<std::int64_t>(std::chrono::round<std::chrono::seconds>(span).count(), 0);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

std::optional<Time> time_of_death(const JobRecord& record, const SlurmSite& site) {
  if (!record.end || record.fate == JobFate::running) return record.end;
  return *record.end + site.kill_wait;
}

JobEndTimer::JobEndTimer(JobIdentity job, const JobRecord& record, SlurmSite site, Duration shutdown_grace,
                         SlurmControls controls, Time now)
    : job_(std::move(job)),
      site_(site),
      shutdown_grace_(shutdown_grace),
      controls_(std::move(controls)),
      began_(now),
      end_(time_of_death(record, site)),
      asked_at_(now) {}

void JobEndTimer::tick(SaveTimes times, Time now) {
  take_answer();
  if (!end_) return ask_if_due(Duration::max(), now);

  const auto plan = plan_drain(times, *end_ - began_, shutdown_grace_);
  const auto left = *end_ - now;
  ask_if_due(draining_ ? Duration::max() : left - plan.lead, now);
  if (plan.grace_needed && !std::exchange(noted_grace_, true)) {
    controls_.say(
        fmt::format("Note: trials may need {} to reach a checkpoint when the job ends, but "
                    "failure.shutdown_grace gives them {}. Raise it, or they lose that work.",
                    as_slurm_time(*plan.grace_needed), as_slurm_time(shutdown_grace_)));
  }
  if (left <= plan.lead && !std::exchange(draining_, true)) {
    controls_.say(fmt::format("The Slurm job ends in {}, so trials checkpoint now.", as_slurm_time(left)));
    controls_.interrupt(false);
  }
  if (left <= plan.last_call && !std::exchange(killing_, true)) {
    controls_.say("The Slurm job is about to end, so trials that have not saved are killed.");
    controls_.interrupt(true);
  }
}

void JobEndTimer::on_signal() {
  draining_ = must_ask_ = true;
}

void JobEndTimer::take_answer() {
  if (!answer_.valid() || answer_.wait_for(Duration::zero()) != std::future_status::ready) return;
  try {
    end_ = time_of_death(answer_.get(), site_);
  } catch (const SlurmError&) {
    // The end that was last heard of stands.
  }
}

void JobEndTimer::ask_if_due(Duration until_drain, Time now) {
  // More often as the drain nears, so that a limit that has been raised is seen in time.
  const auto interval = std::clamp(until_drain, least_between_questions, most_between_questions);
  if (answer_.valid() || (!must_ask_ && now - asked_at_ < interval)) return;
  must_ask_ = false;
  asked_at_ = now;
  answer_ = std::async(std::launch::async, read_job_record, job_, patience_in_session);
}

}  // namespace perdure::cluster

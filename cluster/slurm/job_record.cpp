#include "cluster/slurm/job_record.hpp"

#include <charconv>
#include <map>
#include <sstream>

#include "cluster/slurm/slurm_tools.hpp"

namespace perdure::cluster {
namespace {

using RecordFields = std::map<std::string, std::string, std::less<>>;

/// The first of each name wins, as free text such as the job's comment comes late.
void collect_fields(const std::string& line, RecordFields& fields) {
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    const auto sign = word.find('=');
    if (sign != std::string::npos) fields.emplace(word.substr(0, sign), word.substr(sign + 1));
  }
}

std::vector<std::string> comma_separated(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

/// As in "0-3,8".
std::uint32_t count_cpu_ids(const std::string& ranges) {
  std::uint64_t count = 0;
  for (const auto& range : comma_separated(ranges)) {
    const auto first = leading_number(range);
    const auto last = leading_number(range.substr(range.find('-') + 1));
    if (first && last) count += *last - *first + 1;
  }
  return static_cast<std::uint32_t>(count);
}

/// As in "gpu:a100:2(IDX:0,3),gpu:1(IDX:1),nic(CNT:1)".
std::uint32_t count_gpus(const std::string& resources) {
  std::uint64_t count = 0;
  for (const auto& item : comma_separated(resources)) {
    const auto resource = item.substr(0, item.find('('));
    if (resource.starts_with("gpu:"))
      count += leading_number(resource.substr(resource.rfind(':') + 1)).value_or(0);
  }
  return static_cast<std::uint32_t>(count);
}

JobFate fate_in(RecordFields& fields, const JobIdentity& job) {
  const auto& state = fields["JobState"];
  if (leading_number(fields["Restarts"]) > job.restarts || state == "PENDING") return JobFate::requeued;
  if (state == "RUNNING" || state == "SUSPENDED" || state == "CONFIGURING" || state == "RESIZING" ||
      state == "SIGNALING" || state == "STOPPED") {
    return JobFate::running;
  }
  // While its processes live, an ended job is COMPLETING whatever ended it.
  if (state == "TIMEOUT" || fields["Reason"] == "TimeLimit") return JobFate::timed_out;
  if (state == "PREEMPTED" || leading_number(fields["PreemptTime"])) return JobFate::preempted;
  return JobFate::cancelled;
}

/// More would overflow when counted in microseconds.
std::chrono::seconds bounded_seconds(std::uint64_t count) {
  return std::chrono::seconds(std::min(count, std::uint64_t{1} << 40U));
}

}  // namespace

std::optional<JobIdentity> own_job() {
  JobIdentity job{slurm_variable("SLURM_JOB_ID"),
                  leading_number(slurm_variable("SLURM_RESTART_COUNT")).value_or(0)};
  if (!leading_number(job.id)) return std::nullopt;
  const auto array = slurm_variable("SLURM_ARRAY_JOB_ID");
  const auto task = slurm_variable("SLURM_ARRAY_TASK_ID");
  if (leading_number(array) && leading_number(task)) job.id = array + "_" + task;
  return job;
}

std::optional<std::uint64_t> leading_number(std::string_view text) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

JobRecord parse_job_record(const std::string& text, const JobIdentity& job) {
  JobRecord record;
  RecordFields fields;
  // The first line ends with the job's name, which may be anything. Of a heterogeneous job, the first part
  // counts.
  std::istringstream lines(text.substr(0, text.find("\nJobId=")));
  std::string line;
  std::getline(lines, line);
  while (std::getline(lines, line)) {
    if (!line.starts_with("     Nodes=")) {
      collect_fields(line, fields);
      continue;
    }
    RecordFields share;
    collect_fields(line, share);
    record.shares.push_back({share["Nodes"], count_cpu_ids(share["CPU_IDs"]),
                             leading_number(share["Mem"]).value_or(0) << 20, count_gpus(share["GRES"])});
  }
  if (!fields.contains("JobState")) throw SlurmError("scontrol did not give the state of job " + job.id);
  record.fate = fate_in(fields, job);
  record.is_batch = leading_number(fields["BatchFlag"]) > 0U;
  record.may_requeue = fields["Requeue"] == "1";
  if (const auto end = leading_number(fields["EndTime"])) record.end = Time(bounded_seconds(*end));
  return record;
}

SlurmSite parse_site(const std::string& text) {
  SlurmSite site;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::string sign;
    std::string value;
    std::istringstream(line) >> name >> sign >> value;
    if (name == "KillWait") site.kill_wait = bounded_seconds(leading_number(value).value_or(0));
    if (name == "GresTypes") site.manages_gpus = ("," + value + ",").find(",gpu,") != std::string::npos;
  }
  return site;
}

JobRecord read_job_record(const JobIdentity& job, std::chrono::seconds patience) {
  return parse_job_record(ask_slurm({"scontrol", "--details", "show", "job", job.id}, patience), job);
}

SlurmSite read_site() {
  return parse_site(ask_slurm({"scontrol", "show", "config"}));
}

std::vector<NodeShare> read_node_shares(const JobRecord& record) {
  std::vector<NodeShare> shares;
  for (auto share : record.shares) {
    const bool is_list = share.node.find_first_of("[,") != std::string::npos;
    std::istringstream names(is_list ? ask_slurm({"scontrol", "show", "hostnames", share.node}) : share.node);
    while (names >> share.node) shares.push_back(share);
  }
  return shares;
}

}  // namespace perdure::cluster

#include "cli/doctor/report.hpp"

#include <fmt/format.h>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "messages/bytes.hpp"
#include "messages/schema_json.hpp"

namespace perdure::doctor {
namespace {

class Page {
 public:
  void line(std::string_view words) { text_ += printable(words) + '\n'; }
  void row(std::string_view label, std::string_view words) { line(fmt::format("  {:<11} {}", label, words)); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string describe_probe(const ProbeFinding& probe) {
  if (probe.outcome == ProbeOutcome::not_run) return "not run: " + probe.detail;
  if (probe.outcome == ProbeOutcome::failed) return "failed: " + probe.detail;
  return probe.context_bytes ? "passed; a context takes " + bytes_text(*probe.context_bytes) : "passed";
}

std::string describe_figures(std::optional<bool> by_process) {
  if (!by_process) return "unknown, with no process to tell by";
  return *by_process ? "for each process" : "only for the whole device";
}

std::string describe_process(const host::nvml::Process& process) {
  const auto name = process_name(process.pid);
  return fmt::format("{} ({}), {}", process.pid, name.empty() ? "not visible from here" : name,
                     process.bytes > 0 ? bytes_text(process.bytes) : "size unknown");
}

std::string describe_search(const host::Ledger::Rival& search) {
  const auto& entry = search.entry;
  return fmt::format("process {} has leased {} to {}{}", search.pid, bytes_text(entry.claimed),
                     counted(entry.tenants, "trial"),
                     entry.wish ? ", and waits for " + bytes_text(entry.wish->bytes) : "");
}

void write_device(Page& page, std::size_t index, const DeviceFindings& found) {
  const auto& device = found.device;
  page.line(fmt::format("GPU {}: {}", index, device.name));
  if (!device.uuid.empty()) page.row("UUID", device.uuid);
  if (device.mig) page.row("MIG", "an instance of " + device.card_uuid);
  const auto* fine = found.hears_xids ? "no fault seen" : "no fault seen; the driver reports no Xids here";
  page.row("Health", found.problem.empty() ? fine : found.problem);
  if (!found.reading) return;
  const auto& [reading, processes] = *found.reading;
  page.row("Memory", fmt::format("{} free of {}{}", bytes_text(reading.free), bytes_text(device.capacity),
                                 device.unified ? ", shared with the host" : ""));
  page.row("Mode", name_of(reading.mode));
  page.row("Figures", describe_figures(found.has_process_figures));
  for (const auto& process : processes) page.row("Process", describe_process(process));
  for (const auto& search : found.searches) page.row("Search", describe_search(search));
  page.row("Probe", describe_probe(found.probe));
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json probe_json(const ProbeFinding& probe) {
  constexpr std::array outcomes{"passed", "failed", "not_run"};
  return {{"outcome", outcomes.at(static_cast<std::size_t>(probe.outcome))},
          {"detail", text_or_null(probe.detail)},
          {"context_bytes", schema_json(probe.context_bytes)}};
}

Json device_json(std::size_t index, const DeviceFindings& found) {
  const auto& [device, reading] = std::tie(found.device, found.reading);
  auto processes = Json::array();
  for (const auto& process : reading ? reading->processes : std::vector<host::nvml::Process>{}) {
    processes.push_back({{"pid", process.pid},
                         {"name", text_or_null(process_name(process.pid))},
                         {"bytes", process.bytes > 0 ? Json(process.bytes) : Json()}});
  }
  auto searches = Json::array();
  for (const auto& [entry, pid] : found.searches) {
    searches.push_back({{"pid", pid},
                        {"leased", entry.claimed},
                        {"trials", entry.tenants},
                        {"waits_for", entry.wish ? Json(entry.wish->bytes) : Json()}});
  }
  return {{"index", index},
          {"uuid", text_or_null(device.uuid)},
          {"name", device.name},
          {"mig_of", device.mig ? Json(device.card_uuid) : Json()},
          {"capacity", device.capacity},
          {"free", reading ? Json(reading->device.free) : Json()},
          {"unified_memory", device.unified},
          {"mode", reading ? schema_json(reading->device.mode) : Json()},
          {"problem", text_or_null(found.problem)},
          {"reports_xids", found.hears_xids},
          {"process_figures", schema_json(found.has_process_figures)},
          {"processes", processes},
          {"searches", searches},
          {"probe", probe_json(found.probe)}};
}

}  // namespace

std::string findings_text(const Findings& findings) {
  Page page;
  page.line("Host " + findings.host_name);
  page.row("CPUs", fmt::format("{:g}", findings.milli_cpus / 1000.0));
  page.row("Memory", fmt::format("{}, of which trials may use {}", bytes_text(findings.allowed_memory),
                                 bytes_text(findings.usable_memory)));
  page.row("Limits", findings.cgroup ? "enforced by cgroups beneath " + findings.cgroup->folder.string()
                                     : "enforced by polling, with no delegated cgroup");
  if (!findings.driver_version.empty()) {
    const auto& cuda = findings.cuda_version;
    page.row("Driver", findings.driver_version + (cuda.empty() ? "" : ", for CUDA up to " + cuda));
    page.row("GPU ledger", findings.ledger.string());
  }
  for (const auto& device : findings.hidden) page.row("Hidden", device.name + " " + device.uuid);
  for (std::size_t index = 0; index < findings.devices.size(); ++index) {
    page.line("");
    write_device(page, index, findings.devices[index]);
  }
  page.line("");
  if (findings.devices.empty()) page.line("There is no GPU for trials to use.");
  for (const auto& note : findings.notes) page.line(note);
  for (const auto& problem : findings.problems) page.line("Problem: " + problem);
  if (findings.problems.empty()) page.line("No problem found.");
  return page.text();
}

Json findings_json(const Findings& findings) {
  auto devices = Json::array();
  for (const auto& found : findings.devices) devices.push_back(device_json(devices.size(), found));
  auto hidden = Json::array();
  for (const auto& device : findings.hidden)
    hidden.push_back({{"uuid", text_or_null(device.uuid)}, {"name", device.name}});
  return {{"host", findings.host_name},
          {"cpus", findings.milli_cpus / 1000.0},
          {"memory", findings.allowed_memory},
          {"usable_memory", findings.usable_memory},
          {"cgroup", findings.cgroup ? Json(findings.cgroup->folder.string()) : Json()},
          {"driver", text_or_null(findings.driver_version)},
          {"cuda", text_or_null(findings.cuda_version)},
          {"ledger", findings.ledger.string()},
          {"gpus", devices},
          {"hidden_gpus", hidden},
          {"notes", findings.notes},
          {"problems", findings.problems}};
}

}  // namespace perdure::doctor

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <perdure/input_error.hpp>

#include "cli/doctor/commands.hpp"
#include "cli/doctor/examination.hpp"
#include "cli/doctor/report.hpp"
#include "cli/standard_output.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

std::optional<std::filesystem::path> find_probe(const std::optional<std::filesystem::path>& chosen) {
  auto probe =
      chosen.value_or(std::filesystem::read_symlink("/proc/self/exe").replace_filename("perdure-probe"));
  if (::access(probe.c_str(), X_OK) == 0) return probe;
  if (!chosen) return std::nullopt;
  throw InputError(fmt::format("--probe {} is missing or not executable. Give the path of a perdure-probe.",
                               shell_quote(probe.string())));
}

}  // namespace

int run_doctor(const DoctorOptions& options) {
  const auto findings =
      doctor::examine_machine({find_probe(options.probe), std::chrono::seconds(options.timeout_seconds)});
  std::cout << (options.json ? json_text(doctor::findings_json(findings)) + "\n"
                             : doctor::findings_text(findings));
  finish_output();
  return findings.problems.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace perdure

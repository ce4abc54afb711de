#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <map>

#include "cli/run/commands.hpp"

// Flags, and kinds of flag, that several commands share.
namespace perdure {

/// CLI11 would cut a path at its first space.
template <class Path>
CLI::Option* add_path(CLI::App& flags, const std::string& name, Path& path, const std::string& help) {
  const auto assign = [&path](const std::string& text) { path = text; };
  const auto not_empty = [](const std::string& text) { return text.empty() ? "the path is empty" : ""; };
  return flags.add_option_function<std::string>(name, assign, help)->check(not_empty)->type_name("PATH");
}

inline CLI::Option* add_cpu_count(CLI::App& flags, std::optional<double>& cpus, const std::string& help) {
  // NaN is outside no range.
  const auto is_number = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? text + " is not a number" : "";
  };
  return flags.add_option("--cpus", cpus, help)
      ->check(is_number)
      ->check(CLI::Range(0.0, 1e6).description(""));
}

/// Keeps an empty value apart from none.
inline CLI::Option* add_text(CLI::App& flags, const std::string& name, std::optional<std::string>& value,
                             const std::string& help) {
  return flags.add_option_function<std::string>(
      name, [&value](const std::string& text) { value = text; }, help);
}

template <class Enum>
CLI::Option* add_choice(CLI::App& flags, const std::string& name, Enum& value,
                        const std::map<std::string, Enum>& choices, const std::string& help) {
  const auto assign = [&value, choices](const std::string& text) { value = choices.at(text); };
  return flags.add_option_function<std::string>(name, assign, help)->check(CLI::IsMember(choices));
}

/// CLI11 would take a number beyond 64 bits for the largest that fits.
inline CLI::Validator whole_number(std::uint64_t least = 0, std::uint64_t most = UINT64_MAX) {
  const auto check = [=](const std::string& text) -> std::string {
    const bool digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
    if (!digits || (text.size() > 1 && text[0] == '0'))
      return "`" + text + "` is not a number such as 0 or 12";
    std::uint64_t value = 0;
    const bool fits = std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc();
    if (!fits || value > most) return "must be at most " + std::to_string(most);
    return value < least ? "must be at least " + std::to_string(least) : "";
  };
  return {check, ""};
}

inline CLI::Option* add_set(CLI::App& flags, std::vector<std::string>& sets) {
  return flags.add_option("--set", sets, "Change a setting, such as num_samples=100")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

inline void add_hardware_flags(CLI::App& flags, HardwareOptions& options) {
  add_text(flags, "--memory", options.memory, "Memory to share among trials (default: most of what there is)")
      ->type_name("SIZE");
  add_text(flags, "--gpus", options.gpus,
           "GPUs to share among trials, such as 0,1 (default: all that are visible)")
      ->type_name("LIST");
}

inline void add_cpus(CLI::App& flags, std::optional<double>& cpus) {
  add_cpu_count(flags, cpus, "CPUs to share among trials (default: all that this process may use)");
}

inline void add_cluster_flags(CLI::App& flags, ClusterOptions& options) {
  add_text(flags, "--listen", options.listen,
           "Let agents join at this address; with --cpus 0, run trials only on them")
      ->type_name("HOST:PORT");
  auto* slurm = flags.add_flag("--slurm", options.slurm, "Start an agent on each node of this Slurm job");
  flags.add_flag("--requeue", options.requeue, "Requeue the job if it ends before the run does")
      ->needs(slurm);
  flags
      .add_flag("--copy", options.copy, "Have those agents copy files, even if they see the run's directory")
      ->needs(slurm);
}

inline void add_leftover_flags(CLI::App& flags, LeftoverOptions& options) {
  auto* errored =
      flags.add_flag("--errored", options.errored, "Also continue errored trials, from their checkpoints");
  flags.add_flag("--restart-errored", options.restart_errored, "Start errored trials over")
      ->excludes(errored);
  flags.add_flag("--skip-unfinished", options.skip_unfinished, "Stop unfinished trials where they are");
}

inline void add_display_flags(CLI::App& flags, DisplayOptions& options) {
  add_choice(flags, "--progress", options.kind,
             {{"auto", DisplayKind::automatic}, {"plain", DisplayKind::plain}, {"live", DisplayKind::live}},
             "A live view, or plain lines (default: live on a terminal)");
  const auto check = [](const std::string& text) {
    char* end = nullptr;
    const auto seconds = std::strtod(text.c_str(), &end);
    return *end == '\0' && seconds >= 0.1 && seconds <= 86400 ? "" : "must be from 0.1 to 86400 seconds";
  };
  flags
      .add_option("--progress-interval", options.interval_seconds,
                  "Between plain lines that sum up the run (default: 30)")
      ->type_name("SECONDS")
      ->check(check);
}

inline void add_session_flags(CLI::App& flags, SessionOptions& options) {
  add_cpus(flags, options.cpus);
  add_hardware_flags(flags, options.hardware);
  add_set(flags, options.sets);
  add_path(flags, "--faults", options.faults, "A plan of faults to inject");
  add_cluster_flags(flags, options.cluster);
  add_display_flags(flags, options.display);
}

}  // namespace perdure

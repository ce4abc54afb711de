#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "cli/run/cluster_plan.hpp"
#include "cli/run/offered_machine.hpp"
#include "cli/run/process_setup.hpp"
#include "cli/run/session_command.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

/// Two projects' files may well have one name, and so one default directory.
void refuse_a_namesake(const RunDirectory& directory, const std::filesystem::path& file) {
  if (directory.definition() == nullptr) return;
  const auto& source = directory.definition()->source;
  std::error_code missing;
  const auto is_this_file = [&](const auto& other) {
    return std::filesystem::equivalent(other, file, missing);
  };
  if (!std::filesystem::exists(source.file, missing) || is_this_file(source.file) ||
      is_this_file(directory.layout().root() / source.file_from_run)) {
    return;
  }
  throw InputError(
      fmt::format("{0} holds the search of another file, {1}. Start this one with --new or another `name`, "
                  "or continue that search from this file with --dir {0}.",
                  shell_quote(directory.typed().native()), shell_quote(source.file)));
}

}  // namespace

int run_search(const RunOptions& options) {
  prepare_process(signallers_of(options.session));
  const auto load = [&](const Definition* previous) {
    return load_experiment_file(options.file, options.session.sets, previous);
  };
  const auto place = options.directory ? *options.directory
                                       : std::filesystem::path("perdure-runs") /
                                             experiment_name(options.file, options.session.sets);

  if (options.new_sibling && options.session.cluster.requeue) {
    throw InputError(
        "--new cannot go with --requeue, since each job would start the search afresh. Name a new directory "
        "with --dir instead.");
  }
  if (options.new_sibling) {
    auto loaded = load(nullptr);
    // Before the directory is made, so that a refusal leaves none.
    machine_for_session(options.session, loaded.definition.settings);
    plan_cluster(options.session, loaded.definition.settings, RunLayout(place));
    requested_faults(options.session, loaded.definition.settings);
    RunDirectory::check_shared(loaded.definition, place);
    auto directory = RunDirectory::create_sibling(place);
    return run_session(std::move(directory), std::move(loaded), {}, options.session);
  }
  RunDirectory directory(place);
  if (!options.directory) refuse_a_namesake(directory, options.file);
  auto loaded = load(directory.definition());
  return run_session(std::move(directory), std::move(loaded), resume_of(options.leftovers, {}),
                     options.session);
}

}  // namespace perdure

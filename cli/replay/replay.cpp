#include <fmt/format.h>

#include <perdure/input_error.hpp>
#include <perdure/lineage.hpp>

#include "actors/launch.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/replay/commands.hpp"
#include "cli/replay/foreground.hpp"
#include "cli/run/process_setup.hpp"
#include "cli/run/source_files.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "host/port_picker.hpp"
#include "host/scratch_folder.hpp"
#include "messages/scheduling.hpp"
#include "policy/attempt.hpp"
#include "policy/session.hpp"
#include "storage/digest.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

/// A cloning may have changed them since.
Json params_after(const TrialRecord& trial, const CheckpointId& checkpoint) {
  const auto sequel = std::ranges::find(trial.attempts, checkpoint, &AttemptRecord::source);
  if (sequel != trial.attempts.end()) return params_of(trial, sequel->number);
  return is_borrowed(trial, checkpoint) ? trial.params : params_of(trial, checkpoint.attempt);
}

/// The trial as it was at the chosen checkpoint, which is then its last.
TrialEntry rewound(TrialEntry entry, const ReplayOptions& options) {
  auto& kept = entry.checkpoints;
  if (options.fresh) {
    kept.clear();
    entry.record.step = 0;
    entry.record.params = Json(initial_params(entry.record));
  } else if (options.step) {
    std::vector<std::uint64_t> steps;
    steps.reserve(kept.size());
    for (const auto& checkpoint : kept) steps.push_back(checkpoint.step);
    while (!kept.empty() && kept.back().step != *options.step) kept.pop_back();
    if (kept.empty()) {
      throw InputError(fmt::format(
          "trial {} has no checkpoint of step {}. {}; --fresh needs none.", options.trial, *options.step,
          steps.empty() ? "It has none at all" : fmt::format("It has those of {}", fmt::join(steps, ", "))));
    }
    entry.record.params = params_after(entry.record, kept.back().id);
  }
  return entry;
}

void lend_checkpoint(const StoredRun& run, const CheckpointRecord& checkpoint, const RunLayout& scratch) {
  const auto source = run.layout().checkpoint(checkpoint.id);
  constexpr std::string_view way_on = "Choose another with --step, or none with --fresh.";
  try {
    // A live run may drop it at any moment.
    if (run.live()) {
      make_folders(scratch.checkpoints());
      copy_folder(source, scratch.checkpoint(checkpoint.id));
    } else {
      fs::create_directory_symlink(run.layout().checkpoints(), scratch.checkpoints());
    }
    if (digest_tree(scratch.checkpoint(checkpoint.id), false) == checkpoint.content) return;
  } catch (const StorageError& error) {
    throw InputError(fmt::format("the checkpoint of step {} cannot be used: {}. {}", checkpoint.step,
                                 error.what(), way_on));
  }
  throw InputError(fmt::format("the checkpoint of step {}, {}, is not as it was saved. {}", checkpoint.step,
                               shell_quote(source.native()), way_on));
}

void lend_files(const StoredRun& run, const TrialEntry& entry, const RunLayout& scratch, bool fresh) {
  const auto& trial = entry.record;
  fs::create_directory_symlink(run.layout().shared(), scratch.shared());
  if (!entry.checkpoints.empty()) lend_checkpoint(run, entry.checkpoints.back(), scratch);
  const auto own_files = run.layout().trial_dir(trial.id, trial.restarts);
  if (fresh || !path_exists(own_files)) return;
  try {
    make_folders(scratch.trial(trial.id));
    copy_folder(own_files, scratch.trial_dir(trial.id, trial.restarts));
  } catch (const StorageError& error) {
    throw InputError(fmt::format("{}. Set TMPDIR to a folder with room, or use --fresh.", error.what()));
  }
}

std::vector<ProcessSpec> specs_for(const Definition& definition, TrialEntry entry, const RunLayout& scratch) {
  const auto& settings = definition.settings;
  const std::vector ranks(settings.resources.num_workers,
                          RankLease{.milli_cpus = settings.resources.milli_cpus});
  apply(entry, Event{.body = next_attempt(settings, entry, ranks, 0)});
  const Rendezvous meeting{"127.0.0.1", ranks.size() > 1 ? host::PortPicker().next() : 0};
  std::vector<ProcessSpec> specs;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    auto launch = launch_of(definition, entry.record, rank);
    launch.gang.rendezvous = meeting;
    auto& spec = specs.emplace_back(
        process_spec_of(launch, scratch, fs::path(definition.source.file).parent_path(), ""));
    // It has no lease, and sees the GPUs that the user's shell does.
    const auto hidden = std::ranges::find(spec.env, "CUDA_VISIBLE_DEVICES", &Variable::name);
    if (settings.resources.gpus > 0 && hidden != spec.env.end()) spec.env.erase(hidden);
  }
  return specs;
}

void announce(const StoredRun& run, const ProcessSpec& spec) {
  std::vector<std::string> words;
  words.reserve(spec.command.size());
  for (const auto& word : spec.command) words.push_back(shell_quote(word));
  say_in_replay(fmt::format("replaying trial {} from step {}, in {}: {}", spec.key.trial, spec.step,
                            shell_quote(spec.directory), fmt::join(words, " ")));
  if (!spec.params.empty()) say_in_replay("parameters: " + pairs_text(spec.params, std::string::npos));
  if (run.live() && run.state().definition.settings.resources.gpus > 0)
    say_in_replay(
        "the run is live, and this takes no lease; choose a GPU with room through CUDA_VISIBLE_DEVICES");
}

}  // namespace

int replay_trial(const ReplayOptions& options) {
  hold_replay_signals();
  anchor_python_path();
  const StoredRun run(options.directory);
  auto definition = run.state().definition;
  if (is_embedded(definition))
    throw InputError("this run belongs to a host program, which alone can run its trials.");
  definition.source.file = find_experiment_file(definition.source, run.layout().root());
  if (!options.command.empty()) definition.settings.command = options.command;
  const auto entry = rewound(run.state().trials[run.trial(options.trial).id], options);

  const ScratchFolder scratch("replay");
  const RunLayout layout(scratch.path());
  lend_files(run, entry, layout, options.fresh);
  const auto specs = specs_for(definition, entry, layout);
  announce(run, specs.front());
  const int status = run_in_foreground(specs, {definition.settings, specs.front().step}, layout.staging());
  say_in_replay(fmt::format("the replay ended with status {}; the run is unchanged", status));
  return status;
}

}  // namespace perdure

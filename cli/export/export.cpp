#include <fmt/format.h>

#include <ostream>
#include <perdure/input_error.hpp>

#include "cli/export/commands.hpp"
#include "cli/export/destination.hpp"
#include "cli/export/trial_exports.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "storage/files.hpp"

namespace perdure {

void export_run(const ExportOptions& options, std::ostream& out) {
  const bool to_ray = options.kind == ExportKind::ray;
  if (options.no_checkpoints && !to_ray)
    throw InputError("--no-checkpoints goes with --to ray; leave it out.");
  const FollowedRun run(options.directory,
                        to_ray ? ReportHistory::Keep::reports : ReportHistory::Keep::reports_and_logs);
  const auto& root = run.stored().layout().root();
  const auto folder =
      options.folder.value_or(fmt::format("{}-{}", root.filename().native(), kind_name(options.kind)));
  const auto name = shell_quote(folder.native());
  if (std::error_code absent; run.stored().live() && run.state().definition.settings.tensorboard &&
                              equivalent(folder, run.stored().layout().tensorboard(), absent)) {
    throw InputError(
        fmt::format("the run itself keeps {} up to date. Name another folder, or use that as it is.", name));
  }
  try {
    claim_destination(folder, options.kind, run);
    for (const auto& entry : run.state().trials) {
      if (to_ray) {
        export_to_ray(run, entry, folder, !options.no_checkpoints);
      } else {
        export_to_tensorboard(run, entry.record, folder);
      }
    }
  } catch (const FileError& error) {
    throw InputError(fmt::format(
        "{}. The export is incomplete; mend that, or name another folder with --out.", error.what()));
  }
  out << fmt::format("Exported {} to {}.\n", counted(run.state().trials.size(), "trial"), name);
  if (!to_ray) out << fmt::format("See them with:\n  tensorboard --logdir {}\n", name);
}

}  // namespace perdure

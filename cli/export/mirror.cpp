#include "cli/export/mirror.hpp"

#include "cli/export/destination.hpp"
#include "cli/export/trial_exports.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

constexpr std::chrono::seconds mirror_interval{2};
/// Holds the mirror to a twentieth of a core, however large the run.
constexpr int rest_for_each_unit_of_work = 20;

}  // namespace

TensorBoardMirror::TensorBoardMirror(RunLayout layout, std::function<void(const std::string&)> on_problem)
    : layout_(std::move(layout)),
      on_problem_(std::move(on_problem)),
      due_(std::chrono::steady_clock::now() + mirror_interval) {
  rounds_.emplace(mirror_interval, [this] {
    const auto began = std::chrono::steady_clock::now();
    if (began < due_) return;
    catch_up();
    due_ = began + (std::chrono::steady_clock::now() - began) * rest_for_each_unit_of_work;
  });
}

TensorBoardMirror::~TensorBoardMirror() {
  rounds_.reset();
  catch_up();
}

void TensorBoardMirror::catch_up() {
  try {
    write_changes();
  } catch (const std::exception& error) {
    if (!std::exchange(has_complained_, true)) on_problem_(error.what());
  }
}

void TensorBoardMirror::write_changes() {
  if (run_) {
    run_->refresh();
  } else {
    run_.emplace(layout_.root(), ReportHistory::Keep::reports_and_logs);
  }
  // Someone may have removed the folder.
  if (!path_exists(layout_.tensorboard())) written_up_to_ = 0;
  claim_destination(layout_.tensorboard(), ExportKind::tensorboard, *run_);
  for (const auto& [trial, checkpoints] : run_->state().trials) {
    if (run_->revision_of(trial.id) > written_up_to_)
      export_to_tensorboard(*run_, trial, layout_.tensorboard());
  }
  written_up_to_ = run_->revision();
}

}  // namespace perdure

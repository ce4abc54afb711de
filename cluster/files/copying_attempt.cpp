#include "cluster/files/copying_attempt.hpp"

#include <fmt/format.h>

#include "cluster/files/cancellation.hpp"
#include "host/text.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

bool is_for_lack_of_room(const std::exception& error) {
  if (const auto* here = dynamic_cast<const StorageError*>(&error)) return here->no_space();
  const auto* there = dynamic_cast<const TransferRefused*>(&error);
  return there != nullptr && there->obstacle() == FileObstacle::disk_full;
}

/// Removes the folders around a rank's, unless another rank's is still in them.
void remove_empty_staging(const fs::path& saved, const RunLayout& layout) {
  if (saved.empty()) return;
  std::error_code in_use;
  for (auto above = saved.parent_path(); above != layout.staging() && is_within(above, layout.staging());
       above = above.parent_path()) {
    fs::remove(above, in_use);
  }
}

}  // namespace

void CopyingAttempt::run() {
  ProcessEvent end{key_, Exit{.kind = ExitKind::not_started, .terminated = true}};
  try {
    if (auto failed = fetch_files()) {
      end.body = std::move(*failed);
    } else if (start_process()) {
      end = relay_events();
    }
  } catch (const TransferCancelled&) {
    // Terminated before its start, or abandoned.
  }
  if (abandoned_.stop_requested()) return;
  tidy_up();
  ended_ = true;
  tell(std::move(end));
}

void CopyingAttempt::refuse(const std::string& why) {
  ended_ = true;
  tell({key_, Exit{.kind = ExitKind::not_started, .detail = why}});
}

void CopyingAttempt::reply(ProcessReply reply) {
  const std::scoped_lock lock(mutex_);
  if (reply.instruction == Instruction::save) save_directory_ = reply.directory;
  if (started_) services_.processes.reply(key_, std::move(reply));
}

void CopyingAttempt::terminate(Duration grace) {
  const std::scoped_lock lock(mutex_);
  if (started_) {
    services_.processes.terminate(key_, grace);
  } else {
    transfer_.request_stop();
  }
}

void CopyingAttempt::abandon() {
  abandoned_.request_stop();
  transfer_.request_stop();
}

std::optional<Exit> CopyingAttempt::fetch_files() {
  tell({key_, Transfer{true}});
  std::string what = "the experiment's folder";
  try {
    fetch({TreeKind::folder, ""});
    spec_.directory = *inputs_.back();
    for (const auto& [name, path] : has_own_disk() ? spec_.shared : std::vector<Variable>{}) {
      what = "shared." + name;
      fetch({TreeKind::shared, fs::path(path).parent_path().filename()});
    }
    if (has_own_disk() && !spec_.checkpoint.empty()) {
      const auto name = RunLayout::name(RunLayout::checkpoint_at(spec_.checkpoint).value());
      what = "checkpoint " + name;
      fetch({TreeKind::checkpoint, name});
    }
  } catch (const TransferCancelled&) {
    throw;
  } catch (const std::exception& error) {
    return failure(fmt::format("fetch {} from the head", what), error);
  }
  tell({key_, Transfer{false}});
  return std::nullopt;
}

void CopyingAttempt::fetch(const TreeName& name) {
  inputs_.push_back(services_.copies.fetch(name, transfer_.get_token()));
}

bool CopyingAttempt::start_process() {
  const std::scoped_lock lock(mutex_);
  if (transfer_.stop_requested()) return false;
  started_ = true;
  if (has_own_disk()) services_.logs->follow(key_);
  services_.processes.start(spec_, [this](ProcessEvent event) { hear(std::move(event)); });
  return true;
}

void CopyingAttempt::hear(ProcessEvent event) {
  // All under the lock, since this may be destroyed as soon as `run` has seen the `Exit`.
  const std::scoped_lock lock(mutex_);
  if (std::holds_alternative<Exit>(event.body)) transfer_.request_stop();
  events_.push_back(std::move(event));
  heard_.notify_one();
}

ProcessEvent CopyingAttempt::relay_events() {
  std::optional<Exit> failed;
  while (true) {
    auto event = next_event();
    if (std::holds_alternative<Exit>(event.body)) {
      if (failed) event.body = std::move(*failed);
      return event;
    }
    if (failed) continue;
    if (has_own_disk() && std::holds_alternative<Saved>(event.body)) {
      failed = upload_checkpoint(std::move(event));
      if (failed) services_.processes.terminate(key_, Duration::zero());
    } else {
      tell(std::move(event));
    }
  }
}

ProcessEvent CopyingAttempt::next_event() {
  std::unique_lock lock(mutex_);
  if (!heard_.wait(lock, abandoned_.get_token(), [this] { return !events_.empty(); }))
    throw TransferCancelled();
  auto event = std::move(events_.front());
  events_.pop_front();
  return event;
}

std::optional<Exit> CopyingAttempt::upload_checkpoint(ProcessEvent saved) {
  tell({key_, Transfer{true}, saved.usage});
  std::unique_lock lock(mutex_);
  const auto directory = save_directory_;
  lock.unlock();
  try {
    // Of a trial that made nothing, the head finds nothing, as it would on its own disk.
    if (stamp_of(directory)) {
      require_room_beside(directory);
      UploadPlace place{.checkpoint = RunLayout::checkpoint_at(directory).value()};
      if (directory != services_.layout.staged(place.checkpoint)) place.rank = key_.rank;
      // Only now is it certain that no other rank is about to save there.
      remove_empty_staging(std::exchange(last_sent_, directory), services_.layout);
      auto kept = services_.copies.upload(directory, place, transfer_.get_token());
      services_.copies.retire(std::exchange(last_saved_, std::move(kept)));
    }
    tell(std::move(saved));
  } catch (const TransferCancelled&) {
    // The process has ended.
  } catch (const std::exception& error) {
    const auto* refused = dynamic_cast<const TransferRefused*>(&error);
    // The head has given up on the attempt, and sees to its end.
    if (refused != nullptr && refused->obstacle() == FileObstacle::stale) return std::nullopt;
    return failure("send its checkpoint to the head", error);
  }
  return std::nullopt;
}

Exit CopyingAttempt::failure(const std::string& action, const std::exception& error) const {
  const bool on_head = dynamic_cast<const TransferRefused*>(&error) != nullptr;
  const auto detail = host::plain_text(
      fmt::format("could not {}: {}{}", action, error.what(), on_head ? "" : " (on the agent)"));
  if (services_.say) services_.say(fmt::format("Trial {} {}", key_.trial, detail));
  return {.kind = ExitKind::transfer_failed,
          .disk_full = is_for_lack_of_room(error),
          .detail = detail,
          .full_on_head = on_head && is_for_lack_of_room(error)};
}

void CopyingAttempt::tidy_up() {
  // The checkpoint that it saved is the likeliest to be wanted next, so it is the last to be used.
  inputs_.clear();
  last_saved_.reset();
  if (!has_own_disk()) return;
  std::unique_lock lock(mutex_);
  const auto unsent = save_directory_;
  lock.unlock();
  if (!unsent.empty()) discard_tree(unsent);
  for (const auto& saved : {last_sent_, unsent}) remove_empty_staging(saved, services_.layout);
  if (!spec_.params_file.empty()) discard_tree(spec_.params_file);
  services_.logs->finish(key_, abandoned_.get_token());
}

void CopyingAttempt::tell(ProcessEvent event) {
  if (!abandoned_.stop_requested()) listener_(std::move(event));
}

}  // namespace perdure::cluster

#include "cluster/files/copy_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/files/cancellation.hpp"
#include "cluster/files/tree_upload.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

/// Starts over if the tree turns out to have changed, as after a restart of the head, but not for ever.
template <class Transfer>
auto with_fresh_starts(const Transfer& transfer) {
  constexpr int most_starts = 3;
  for (int start = 1;; ++start) {
    try {
      return transfer(/*again=*/start > 1);
    } catch (const TransferRefused& refused) {
      if (refused.obstacle() != FileObstacle::changed || start == most_starts) throw;
    }
  }
}

}  // namespace

/// The sole right to change a copy that is held.
class CopyCache::Turn {
 public:
  Turn(CopyCache& cache, const fs::path& path, const std::stop_token& stop) : cache_(cache) {
    std::unique_lock lock(cache_.mutex_);
    copy_ = &cache_.copies_.at(path);
    if (!cache_.turn_ended_.wait(lock, stop, [this] { return !copy_->busy; })) throw TransferCancelled();
    copy_->busy = true;
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    const auto bytes = copy_->tree ? manifest_bytes(copy_->tree->manifest) : 0;
    const std::scoped_lock lock(cache_.mutex_);
    copy_->bytes = bytes;
    copy_->busy = false;
    cache_.turn_ended_.notify_all();
  }

  [[nodiscard]] Copy& copy() const { return *copy_; }

 private:
  CopyCache& cache_;
  Copy* copy_ = nullptr;
};

CopyCache::Hold CopyCache::fetch(const TreeName& name, const std::stop_token& stop) {
  const auto fetch_it = [&](bool again) { return fetch_once(name, again, stop); };
  try {
    return with_fresh_starts(fetch_it);
  } catch (const StorageError& error) {
    if (!error.no_space()) throw;
  }
  trim(/*all=*/true);
  return with_fresh_starts(fetch_it);
}

CopyCache::Hold CopyCache::upload(const fs::path& staged, const UploadPlace& place,
                                  const std::stop_token& stop) {
  // A rank's part is no checkpoint, but its files need not be fetched for the whole.
  const TreeName name{TreeKind::checkpoint, RunLayout::name(place.checkpoint) +
                                                (place.rank ? fmt::format("-rank-{}", *place.rank) : "")};
  auto held = hold(name.kind, work_.run().checkpoints() / name.name);
  try {
    const Turn turn(*this, *held, stop);
    make_folders(held->parent_path());
    move_path(staged, *held);
    auto manifest = with_fresh_starts([&](bool) { return upload_tree(head_, *held, place, index_, stop); });
    turn.copy().tree =
        std::make_shared<ListedTree>(ListedTree{name, manifest_version(manifest), std::move(manifest)});
  } catch (const std::exception&) {
    retire(std::move(held));
    throw;
  }
  return held;
}

void CopyCache::retire(Hold hold) {
  if (!hold) return;
  const auto path = *hold;
  hold.reset();
  remove_if_idle(path);
}

CopyCache::Hold CopyCache::fetch_once(const TreeName& name, bool list_again, const std::stop_token& stop) {
  // The folder alone may be another in each session, so the head is asked about it every time.
  const auto folder = name.kind == TreeKind::folder ? list_folder(stop) : nullptr;
  const auto home = name.kind == TreeKind::shared ? work_.run().shared() : work_.run().checkpoints();
  auto held = hold(name.kind, folder ? work_.folders() / folder->version : home / name.name);
  {
    const Turn turn(*this, *held, stop);
    auto& copy = turn.copy();
    if (!copy.tree || list_again) copy.tree = folder ? folder : list_tree(head_, name, copy.tree, stop);
    bring_up_to_date(copy, *held, stop);
  }
  if (folder) {
    const std::scoped_lock lock(mutex_);
    newest_folder_ = *held;
  }
  return held;
}

std::shared_ptr<const ListedTree> CopyCache::list_folder(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  auto known = folder_;
  lock.unlock();
  auto listed = list_tree(head_, {TreeKind::folder, ""}, std::move(known), stop);
  lock.lock();
  return folder_ = std::move(listed);
}

void CopyCache::bring_up_to_date(Copy& copy, const fs::path& path, const std::stop_token& stop) {
  try {
    // Left by an attempt that was ended meanwhile. What it found in order may no longer be, so a new one
    // follows.
    if (copy.download) copy.download->run(head_, stop);
    copy.download = std::make_unique<TreeDownload>(copy.tree, path, fresh_scratch(), index_);
    copy.download->run(head_, stop);
    copy.download.reset();
  } catch (const TransferCancelled&) {
    throw;
  } catch (const std::exception&) {
    copy.download.reset();
    throw;
  }
}

CopyCache::Hold CopyCache::hold(TreeKind kind, const fs::path& path) {
  const auto release = [this](const fs::path* held) {
    {
      const std::scoped_lock lock(mutex_);
      auto& copy = copies_.at(*held);
      --copy.holds;
      copy.last_used = ++serial_;
    }
    trim(/*all=*/false);
  };
  const std::scoped_lock lock(mutex_);
  auto& [key, copy] = *copies_.try_emplace(path).first;
  copy.kind = kind;
  ++copy.holds;
  return {&key, release};
}

void CopyCache::trim(bool all) {
  std::vector<fs::path> surplus;
  {
    const std::scoped_lock lock(mutex_);
    std::map<std::uint64_t, fs::path, std::greater<>> newest_first;
    for (const auto& [path, copy] : copies_) {
      if (copy.holds > 0) continue;
      if (copy.kind == TreeKind::checkpoint) newest_first.emplace(copy.last_used, path);
      const bool is_current = path == newest_folder_ || (folder_ && path.filename() == folder_->version);
      if (copy.kind == TreeKind::folder && !is_current) surplus.push_back(path);
    }
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    for (const auto& [used, path] : newest_first) {
      bytes += copies_.at(path).bytes;
      ++count;
      if (all || count > most_idle_checkpoints || (count > 1 && bytes > most_idle_bytes))
        surplus.push_back(path);
    }
  }
  for (const auto& path : surplus) remove_if_idle(path);
}

void CopyCache::remove_if_idle(const fs::path& path) {
  const auto doomed = fresh_scratch();
  std::unique_lock lock(mutex_);
  const auto found = copies_.find(path);
  if (found == copies_.end() || found->second.holds > 0) return;
  const auto copy = copies_.extract(found);
  index_.forget_within(path);
  // Moved first, so that the slow part holds up nobody, and cannot meet a new copy.
  std::error_code error;
  fs::rename(path, doomed, error);
  if (error) discard_tree(path);
  lock.unlock();
  discard_tree(doomed);
}

fs::path CopyCache::fresh_scratch() {
  return work_.scratch() / std::to_string(++serial_);
}

}  // namespace perdure::cluster

#include "cluster/files/upload_receiver.hpp"

#include <fcntl.h>

#include "cluster/files/cancellation.hpp"
#include "cluster/files/manifest.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

/// Makes what is missing of the way from `base`. Refuses to pass a link, which an earlier piece may have
/// made.
fs::path enter_directories(fs::path base, const fs::path& way) {
  for (const auto& name : way) {
    base /= name;
    const auto found = stamp_of(base);
    if (!found) make_folders(base);
    if (found && !found->is_directory())
      throw TransferRefused(FileObstacle::failed, base.string() + " is not a directory");
  }
  return base;
}

/// Chunks come in any order, and any may come twice.
void write_uploaded_piece(const fs::path& root, const ManifestEntry& entry, std::uint64_t offset,
                          std::string_view bytes) {
  if (!is_plain_path(entry.path) || offset > entry.size || bytes.size() > entry.size - offset)
    throw TransferRefused(FileObstacle::failed, "the agent sent what has no place in a checkpoint");
  const auto mode = mode_of_copy(entry.kind, entry.mode);
  if (entry.kind == ManifestKind::directory) {
    ::chmod(enter_directories(root, entry.path).c_str(), mode);
    return;
  }
  enter_directories(root, fs::path(entry.path).parent_path());
  const auto path = root / entry.path;
  const auto found = stamp_of(path);
  if (entry.kind == ManifestKind::link) {
    if (!found) make_link(entry.content, path);
    return;
  }
  if (found && found->is_file() && (found->mode & S_IWUSR) == 0) ::chmod(path.c_str(), mode | S_IWUSR);
  const PlainFile file(path, O_WRONLY | O_CREAT);
  file.write_at(offset, bytes);
  file.set_attributes(mode, entry.modified);
}

std::string sync_and_digest(const fs::path& root, const fs::path& staging, const std::stop_token& stop) {
  const auto manifest =
      describe_tree(root, [&](const fs::path& file) { return hash_file(file, /*sync=*/true, stop).digest; });
  for (const auto& entry : manifest) {
    if (entry.kind == ManifestKind::directory) sync_directory(root / entry.path);
  }
  for (auto above = root; is_within(above, staging); above = above.parent_path()) sync_directory(above);
  return content_digest(manifest);
}

}  // namespace

struct UploadReceiver::Incoming {
  CheckpointId id;
  /// From `staging`.
  fs::path way;
  std::mutex mutex;
  /// Once this is set, a chunk is a late repeat, and must not disturb the commit.
  std::shared_ptr<const SlowAnswer<std::string>> digest;
};

void UploadReceiver::write(const std::string& node, const WriteUpload& request, std::string_view bytes) {
  while_awaited(node, request.place, [&](Incoming& upload) {
    const std::scoped_lock lock(upload.mutex);
    if (upload.digest) return;
    const auto root = enter_directories(layout_.staging(), upload.way);
    for (const auto& piece : request.pieces) {
      if (piece.entry >= request.entries.size())
        throw TransferRefused(FileObstacle::failed, "the agent sent a piece of no file");
      write_uploaded_piece(root, request.entries[piece.entry], piece.offset, take_bytes(bytes, piece.length));
    }
  });
}

void UploadReceiver::seal(const std::string& node, const SealUpload& request) {
  while_awaited(node, request.place, [&](Incoming& upload) {
    std::unique_lock lock(upload.mutex);
    if (!upload.digest) {
      upload.digest = std::make_shared<SlowAnswer<std::string>>(
          [root = enter_directories(layout_.staging(), upload.way), staging = layout_.staging()](
              const std::stop_token& stop) { return sync_and_digest(root, staging, stop); });
    }
    const auto digest = upload.digest;
    lock.unlock();
    digest->await_briefly();
    if (digest->get() == request.digest) return;
    lock.lock();
    if (upload.digest == digest) {
      upload.digest.reset();
      discard_tree(layout_.staging() / upload.way);
    }
    throw TransferRefused(
        FileObstacle::changed,
        "what arrived is not what was saved; does the trial write on after `save` returns?");
  });
}

void UploadReceiver::while_awaited(const std::string& node, const UploadPlace& place,
                                   const std::function<void(Incoming&)>& work) {
  const auto refuse = [] { throw TransferRefused(FileObstacle::stale, "the head no longer awaits it"); };
  // The journal removes a checkpoint when it gives up on it, and so misses what is written at that moment.
  const auto undo_if_given_up = [&] {
    if (expected_.awaits(place.checkpoint)) return;
    discard_tree(layout_.staged(place.checkpoint));
    refuse();
  };
  expected_.require_journal();
  if (!expected_.awaits(place, node)) refuse();
  try {
    work(*incoming_at(place));
  } catch (const std::exception&) {
    undo_if_given_up();
    throw;
  }
  undo_if_given_up();
}

std::shared_ptr<UploadReceiver::Incoming> UploadReceiver::incoming_at(const UploadPlace& place) {
  fs::path way = RunLayout::name(place.checkpoint);
  if (place.rank) way = RunLayout::rank_in(way, *place.rank);
  // Destroyed after the lock is released, as each may wait for a sync.
  std::vector<std::shared_ptr<Incoming>> over;
  const std::scoped_lock lock(mutex_);
  if (const auto found = incoming_.find(way); found != incoming_.end()) return found->second;
  std::erase_if(incoming_, [&](const auto& item) {
    if (expected_.awaits(item.second->id)) return false;
    over.push_back(item.second);
    return true;
  });
  auto upload = std::make_shared<Incoming>();
  upload->id = place.checkpoint;
  upload->way = way;
  return incoming_[way] = std::move(upload);
}

}  // namespace perdure::cluster

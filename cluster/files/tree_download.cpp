#include "cluster/files/tree_download.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>

#include "cluster/files/cancellation.hpp"
#include "messages/bytes.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

/// Better than finding out by filling the disk under other trials. Some file systems give no figures.
void require_room_for(std::uint64_t bytes, const fs::path& directory) {
  std::error_code unknown;
  const auto space = fs::space(directory, unknown);
  if (unknown || space.capacity == 0 || space.free >= bytes) return;
  throw StorageError(fmt::format("the disk is full: it needs {} in {}, and {} are free", bytes_text(bytes),
                                 directory.string(), bytes_text(space.free)),
                     /*no_space=*/true);
}

}  // namespace

std::shared_ptr<const ListedTree> list_tree(HeadClient& head, const TreeName& name,
                                            std::shared_ptr<const ListedTree> known,
                                            const std::stop_token& stop) {
  ListedTree tree{name, "", {}};
  while (true) {
    const ListTree request{name, tree.manifest.size(), known ? known->version : ""};
    auto page = head.ask<ManifestPage>({{request}}, HeadClient::IfAway::keep_trying, stop);
    if (known && page.version == known->version) return known;
    if (std::exchange(tree.version, page.version) != page.version && request.first > 0) {
      tree.manifest.clear();
      continue;
    }
    std::ranges::move(page.entries, std::back_inserter(tree.manifest));
    if (page.entries.empty() || tree.manifest.size() >= page.total) break;
  }
  if (manifest_version(tree.manifest) != tree.version || !is_confined(tree.manifest))
    throw TransferRefused(FileObstacle::failed, "the head's list of the files is not valid");
  return std::make_shared<ListedTree>(std::move(tree));
}

TreeDownload::TreeDownload(std::shared_ptr<const ListedTree> tree, fs::path root, fs::path scratch,
                           DigestIndex& index)
    : tree_(std::move(tree)), root_(std::move(root)), scratch_(std::move(scratch)), index_(index) {}

TreeDownload::~TreeDownload() {
  discard_tree(scratch_);
}

void TreeDownload::run(HeadClient& head, const std::stop_token& stop) {
  if (chunks_.empty()) plan(stop);
  const auto first = stored_chunks_;
  head.ask_each(
      chunks_.size() - first,
      [&](std::size_t n) {
        return QuestionFrame{{ReadTree{tree_->name, tree_->version, chunks_[first + n]}}};
      },
      [&](std::string_view bytes) {
        store(chunks_[stored_chunks_], bytes, stop);
        ++stored_chunks_;
      },
      stop);
}

void TreeDownload::plan(const std::stop_token& stop) {
  make_folders(root_);
  make_folders(scratch_);
  std::vector<std::uint64_t> wanted;
  std::uint64_t bytes = 0;
  for (std::uint64_t index = 0; index < tree_->manifest.size(); ++index) {
    throw_if_stopped(stop);
    if (make_from_what_is_here(index, stop)) continue;
    wanted.push_back(index);
    bytes += tree_->manifest[index].size;
  }
  // Trials run in the experiment's folder, and what they leave there may be in use.
  if (tree_->name.kind != TreeKind::folder) remove_additions();
  require_room_for(bytes, root_);
  chunks_ = plan_chunks(tree_->manifest, wanted);
}

void TreeDownload::remove_additions() const {
  std::set<std::string> listed;
  std::vector<fs::path> directories{root_};
  for (const auto& entry : tree_->manifest) {
    listed.insert(root_ / entry.path);
    if (entry.kind == ManifestKind::directory) directories.push_back(root_ / entry.path);
  }
  for (const auto& directory : directories) {
    for (const auto& path : list_directory(directory)) {
      if (!listed.contains(path)) discard_tree(path);
    }
  }
}

bool TreeDownload::make_from_what_is_here(std::uint64_t index, const std::stop_token& stop) {
  const auto& entry = tree_->manifest[index];
  const auto path = root_ / entry.path;
  const auto found = stamp_of(path).value_or(FileStamp{});
  const auto mode = mode_of_copy(entry.kind, entry.mode);
  if (entry.kind == ManifestKind::link) {
    if (found.is_link() && link_target(path) == entry.content) return true;
    discard_tree(path);
    make_link(entry.content, path);
    return true;
  }
  if (entry.kind == ManifestKind::directory && !found.is_directory()) {
    discard_tree(path);
    make_folders(path);
  }
  if (entry.kind == ManifestKind::file && (!found.is_file() || found.size != entry.size))
    return copy_from_holder(index, stop);
  if ((found.mode & 0777U) != mode) ::chmod(path.c_str(), mode);
  return entry.kind == ManifestKind::directory || index_.digest_of(path, stop) == entry.content ||
         copy_from_holder(index, stop);
}

bool TreeDownload::copy_from_holder(std::uint64_t index, const std::stop_token& stop) {
  const auto& digest = tree_->manifest[index].content;
  for (const auto& holder : index_.holders_of(digest)) {
    try {
      // Not a hard link, or a trial that changed its file would change another's.
      if (copy_and_hash(holder, unfinished(index), stop).digest != digest) continue;
    } catch (const StorageError& error) {
      if (error.no_space()) throw;
      continue;
    }
    put_in_place(index);
    return true;
  }
  discard_tree(unfinished(index));
  return false;
}

void TreeDownload::store(const FileChunk& chunk, std::string_view bytes, const std::stop_token& stop) {
  for (const auto& piece : chunk) {
    const auto& entry = tree_->manifest[piece.entry];
    const auto file = unfinished(piece.entry);
    PlainFile(file, O_WRONLY | O_CREAT).write_at(piece.offset, take_bytes(bytes, piece.length));
    if (piece.offset + piece.length < entry.size) continue;
    if (hash_file(file, /*sync=*/false, stop).digest != entry.content)
      throw TransferRefused(FileObstacle::changed, entry.path + " does not match its checksum");
    put_in_place(piece.entry);
  }
}

void TreeDownload::put_in_place(std::uint64_t index) {
  const auto& entry = tree_->manifest[index];
  const auto path = root_ / entry.path;
  const PlainFile file(unfinished(index), O_RDONLY);
  file.set_attributes(mode_of_copy(entry.kind, entry.mode), entry.modified);
  if (stamp_of(path).value_or(FileStamp{}).is_directory()) discard_tree(path);
  move_path(unfinished(index), path);
  index_.record(path, file.stamp(), entry.content);
}

fs::path TreeDownload::unfinished(std::uint64_t index) const {
  return scratch_ / std::to_string(index);
}

}  // namespace perdure::cluster

#include "cluster/files/served_tree.hpp"

#include <fcntl.h>

#include <map>

#include "cluster/files/frame.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

/// A file that is still changing after these, such as a log, is taken as the last pass found it.
constexpr int most_snapshot_passes = 3;

/// The copies that passes over the folder have made.
class SnapshotFiles {
 public:
  struct Copy {
    fs::path file;
    FileStamp original{};
    FileContent content{};
  };

  explicit SnapshotFiles(fs::path store) : store_(std::move(store)) {
    discard_tree(store_);
    make_folders(store_);
  }

  /// Returns whether anything had to be copied. Drops the entries of files that have gone.
  bool catch_up(std::vector<SurveyedEntry>& entries, const std::stop_token& stop) {
    bool changed = false;
    std::erase_if(entries, [&](const SurveyedEntry& item) {
      if (item.entry.kind != ManifestKind::file) return false;
      auto& copy =
          copies_.try_emplace(item.entry.path, Copy{store_ / std::to_string(copies_.size())}).first->second;
      if (copy.original == item.stamp) return false;
      changed = true;
      return !refresh(copy, item, stop);
    });
    return changed;
  }

  [[nodiscard]] const Copy& copy_of(const std::string& path) const { return copies_.at(path); }

 private:
  static bool refresh(Copy& copy, const SurveyedEntry& item, const std::stop_token& stop) {
    try {
      copy.content = copy_and_hash(item.source, copy.file, stop);
      copy.original = item.stamp;
      return true;
    } catch (const FileError& error) {
      if (error.code() != std::errc::no_such_file_or_directory) throw;
      return false;
    }
  }

  fs::path store_;
  std::map<std::string, Copy> copies_;
};

}  // namespace

ServedTree ServedTree::in_place(const fs::path& root, const std::stop_token& stop) {
  ServedTree tree;
  tree.manifest_ =
      describe_tree(root, [&](const fs::path& file) { return hash_file(file, /*sync=*/false, stop).digest; });
  for (const auto& entry : tree.manifest_)
    tree.origins_.push_back({root / entry.path, stamp_of(root / entry.path)});
  tree.version_ = manifest_version(tree.manifest_);
  return tree;
}

ServedTree ServedTree::snapshot(const ExperimentFolder& folder, const fs::path& store,
                                const std::stop_token& stop) {
  if (!stamp_of(folder.path)) throw StorageError(folder.path.string() + " is gone");
  SnapshotFiles files(store);
  FolderSurvey survey;
  for (int pass = 0; pass < most_snapshot_passes; ++pass) {
    survey = survey_folder(folder, {.if_too_large = std::chrono::seconds(2)}, stop);
    if (const auto problem = describe_excess(folder, survey))
      throw TransferRefused(FileObstacle::too_large, *problem);
    if (!files.catch_up(survey.entries, stop)) break;
  }
  ServedTree tree;
  for (auto& item : survey.entries) {
    auto& entry = tree.manifest_.emplace_back(std::move(item.entry));
    auto& origin = tree.origins_.emplace_back();
    if (entry.kind != ManifestKind::file) continue;
    const auto& copy = files.copy_of(entry.path);
    entry.content = copy.content.digest;
    entry.size = copy.content.size;
    origin = {copy.file, stamp_of(copy.file)};
  }
  tree.version_ = manifest_version(tree.manifest_);
  return tree;
}

ManifestPage ServedTree::page(const ListTree& request) const {
  ManifestPage page{.version = version_, .total = manifest_.size()};
  if (request.known == version_) return page;
  std::uint64_t bytes = 0;
  for (auto index = request.first; index < manifest_.size() && bytes < chunk_bytes; ++index) {
    page.entries.push_back(manifest_[index]);
    bytes += header_bytes_of(manifest_[index]);
  }
  return page;
}

std::optional<std::string> ServedTree::read(const ReadTree& request) const {
  if (request.version != version_) throw TransferRefused(FileObstacle::changed, "it has changed on the head");
  std::string bytes;
  for (const auto& [index, offset, length] : request.pieces) {
    if (index >= manifest_.size() || manifest_[index].kind != ManifestKind::file ||
        offset > manifest_[index].size || length > chunk_bytes - bytes.size() ||
        length > manifest_[index].size - offset) {
      throw TransferRefused(FileObstacle::failed, "the agent asked for what the manifest does not hold");
    }
    const auto& origin = origins_[index];
    if (stamp_of(origin.file) != origin.stamp) return std::nullopt;
    if (!PlainFile(origin.file, O_RDONLY).append_to(bytes, offset, length)) return std::nullopt;
  }
  return bytes;
}

}  // namespace perdure::cluster

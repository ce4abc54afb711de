#include "storage/rank_merge.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "messages/layout.hpp"
#include "storage/digest.hpp"
#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

bool is_real_folder(const fs::path& path) {
  return type_at(path) == fs::file_type::directory;
}

bool is_or_holds_link(const fs::path& path) {
  if (is_real_folder(path)) return std::ranges::any_of(list_directory(path), is_or_holds_link);
  return type_at(path) == fs::file_type::symlink;
}

void remove_if_empty(const fs::path& folder) {
  if (list_directory(folder).empty()) fs::remove(folder);
}

std::map<std::uint32_t, fs::path> rank_folders(const fs::path& staged) {
  std::map<std::uint32_t, fs::path> folders;
  for (const auto& path : list_directory(RunLayout::ranks_in(staged))) {
    const std::string name = path.filename();
    std::uint32_t rank = 0;
    std::from_chars(name.data(), name.data() + name.size(), rank);
    if (path == RunLayout::rank_in(staged, rank) && is_real_folder(path)) folders[rank] = path;
  }
  return folders;
}

/// Each step is one atomic call, and leaves a tree from which the same steps lead to the same end: ranks are
/// lifted in order, and what completes a view is never lifted, since the root has something of that name.
class RankMerge {
 public:
  explicit RankMerge(fs::path root) : root_(std::move(root)), ranks_(RunLayout::ranks_in(root_)) {}

  void run() {
    for (const auto& [rank, folder] : rank_folders(root_)) lift(folder, root_);
    for (const auto& [rank, folder] : rank_folders(root_)) complete(folder, root_);
    remove_if_empty(ranks_);
  }

 private:
  /// Leaves in `own` only what differs from its namesake in `common`.
  void lift(const fs::path& own, const fs::path& common) {
    for (const auto& entry : list_directory(own)) {
      const auto namesake = common / entry.filename();
      // A trial that copies its last checkpoint forward may bring a folder of this name.
      if (namesake == ranks_) continue;
      if (!path_exists(namesake)) {
        fs::rename(entry, namesake);
      } else if (is_real_folder(entry) && is_real_folder(namesake)) {
        lift(entry, namesake);
      } else if (is_copy(entry, namesake)) {
        fs::remove(entry);
      }
    }
    remove_if_empty(own);
  }

  bool is_copy(const fs::path& entry, const fs::path& original) {
    const auto type = type_at(entry);
    if (type != type_at(original)) return false;
    if (type == fs::file_type::regular && fs::file_size(entry) != fs::file_size(original)) return false;
    auto& known = digests_[original];
    if (known.empty()) known = digest_tree(original, /*sync=*/false).digest;
    return digest_tree(entry, /*sync=*/false).digest == known;
  }

  /// Adds to `view` whatever `common` has and it lacks.
  void complete(const fs::path& view, const fs::path& common) const {
    for (const auto& entry : list_directory(common)) {
      if (entry == ranks_) continue;
      const auto own = view / entry.filename();
      if (!path_exists(own)) mirror(entry, own);
      if (is_real_folder(entry) && is_real_folder(own)) complete(own, entry);
    }
  }

  /// A trial's own link is copied, so that `latest -> state` leads each rank to its own `state`.
  static void mirror(const fs::path& entry, const fs::path& own) {
    if (!is_or_holds_link(entry)) {
      fs::create_symlink(entry.lexically_relative(own.parent_path()), own);
    } else if (is_real_folder(entry)) {
      fs::create_directory(own);
    } else {
      fs::copy_symlink(entry, own);
    }
  }

  fs::path root_;
  fs::path ranks_;
  std::map<fs::path, std::string> digests_;  // Of what is at the root, which many ranks may have a copy of.
};

}  // namespace

void merge_ranks(const fs::path& staged) {
  if (!is_real_folder(staged) || !is_real_folder(RunLayout::ranks_in(staged))) return;
  try {
    RankMerge(staged).run();
  } catch (const fs::filesystem_error& error) {
    throw_file_error("merge the ranks' files in", staged, error.code());
  }
}

}  // namespace perdure

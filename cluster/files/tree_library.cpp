#include "cluster/files/tree_library.hpp"

namespace perdure::cluster {
namespace {

/// There is no end to checkpoints, and one that is wanted again after this is simply read again.
constexpr std::chrono::minutes checkpoint_shelf_life{1};

bool is_served_name(const TreeName& tree) {
  if (tree.kind == TreeKind::folder) return tree.name.empty();
  return is_plain_path(tree.name) && !tree.name.starts_with('.') && tree.name.find('/') == std::string::npos;
}

}  // namespace

TreeLibrary::TreeLibrary(ExperimentFolder folder) : folder_(std::move(folder)) {
  discard_tree(snapshot_store());
}

TreeLibrary::~TreeLibrary() {
  shelf_.clear();
  discard_tree(snapshot_store());
}

ManifestPage TreeLibrary::list(const ListTree& request) {
  return finished_listing(request.tree)->get().page(request);
}

std::string TreeLibrary::read(const ReadTree& request) {
  const auto listing = finished_listing(request.tree);
  if (auto bytes = listing->get().read(request)) return std::move(*bytes);
  forget(listing);
  throw TransferRefused(FileObstacle::changed, "it keeps changing on the head");
}

TreeLibrary::Listing TreeLibrary::finished_listing(const TreeName& name) {
  if (!is_served_name(name)) throw TransferRefused(FileObstacle::failed, "the head serves no such files");
  auto listing = listing_of(name);
  listing->await_briefly();
  try {
    std::ignore = listing->get();
  } catch (const std::exception&) {
    // The user may mend the cause and start the agent again.
    forget(listing);
    throw;
  }
  return listing;
}

TreeLibrary::Listing TreeLibrary::listing_of(const TreeName& name) {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock(mutex_);
  auto found = shelf_.find({name.kind, name.name});
  if (found == shelf_.end()) {
    std::erase_if(shelf_, [&](const auto& item) {
      return item.first.first == TreeKind::checkpoint && now - item.second.last_used > checkpoint_shelf_life;
    });
    found = shelf_.try_emplace({name.kind, name.name}, Shelved{begin_listing(name), now}).first;
  }
  found->second.last_used = now;
  return found->second.listing;
}

TreeLibrary::Listing TreeLibrary::begin_listing(const TreeName& name) const {
  return std::make_shared<SlowAnswer<ServedTree>>([this, name](const std::stop_token& stop) {
    if (name.kind == TreeKind::folder) return ServedTree::snapshot(folder_, snapshot_store(), stop);
    const auto home = name.kind == TreeKind::shared ? folder_.layout.shared() : folder_.layout.checkpoints();
    return ServedTree::in_place(home / name.name, stop);
  });
}

void TreeLibrary::forget(const Listing& listing) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(shelf_, [&](const auto& item) { return item.second.listing == listing; });
}

std::filesystem::path TreeLibrary::snapshot_store() const {
  return folder_.layout.cluster() / "folder";
}

}  // namespace perdure::cluster

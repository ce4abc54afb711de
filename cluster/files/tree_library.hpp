#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "cluster/files/cancellation.hpp"
#include "cluster/files/served_tree.hpp"

namespace perdure::cluster {

/// The trees that agents fetch from the head. None is read until an agent asks for it. Thread-safe.
class TreeLibrary {
 public:
  explicit TreeLibrary(ExperimentFolder folder);
  TreeLibrary(const TreeLibrary&) = delete;
  TreeLibrary& operator=(const TreeLibrary&) = delete;
  ~TreeLibrary();

  /// These throw TransferRefused or StorageError.
  ManifestPage list(const ListTree& request);
  std::string read(const ReadTree& request);

 private:
  using Listing = std::shared_ptr<const SlowAnswer<ServedTree>>;

  struct Shelved {
    Listing listing;
    std::chrono::steady_clock::time_point last_used;
  };

  /// It has its result.
  Listing finished_listing(const TreeName& name);
  Listing listing_of(const TreeName& name);
  [[nodiscard]] Listing begin_listing(const TreeName& name) const;
  void forget(const Listing& listing);
  [[nodiscard]] std::filesystem::path snapshot_store() const;

  ExperimentFolder folder_;
  std::mutex mutex_;
  std::map<std::pair<TreeKind, std::string>, Shelved> shelf_;
};

}  // namespace perdure::cluster

#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "cluster/files/tree_download.hpp"
#include "cluster/files/work_layout.hpp"
#include "messages/bytes.hpp"

namespace perdure::cluster {

/// The trees that an agent has on its own disk. Thread-safe; calls throw StorageError, and what HeadClient
/// does.
class CopyCache {
 public:
  /// The copy at that path is not removed while this lives.
  using Hold = std::shared_ptr<const std::filesystem::path>;

  /// Of the checkpoints that no attempt holds. The one that was used last stays, whatever its size.
  static constexpr std::size_t most_idle_checkpoints = 16;
  static constexpr std::uint64_t most_idle_bytes = 4 * gibibyte;

  CopyCache(WorkLayout work, HeadClient& head) : work_(std::move(work)), head_(head) {}

  /// On return, the copy is as the head has it, whatever a trial did to it.
  Hold fetch(const TreeName& name, const std::stop_token& stop);

  /// Sends what a trial saved to the head, and keeps it as a copy.
  Hold upload(const std::filesystem::path& staged, const UploadPlace& place, const std::stop_token& stop);

  /// For a checkpoint that has been superseded: removes it, unless another attempt holds it.
  void retire(Hold hold);

 private:
  struct Copy {
    TreeKind kind = TreeKind::folder;
    std::size_t holds = 0;
    std::uint64_t last_used = 0;
    std::uint64_t bytes = 0;
    std::shared_ptr<const ListedTree> tree;
    /// One attempt at a time brings it up to date. The others then find that done.
    bool busy = false;
    std::unique_ptr<TreeDownload> download;
  };

  class Turn;

  Hold fetch_once(const TreeName& name, bool list_again, const std::stop_token& stop);
  std::shared_ptr<const ListedTree> list_folder(const std::stop_token& stop);
  void bring_up_to_date(Copy& copy, const std::filesystem::path& path, const std::stop_token& stop);
  Hold hold(TreeKind kind, const std::filesystem::path& path);
  /// Removes the copies that nobody holds and that are not worth their room; with `all`, every such
  /// checkpoint.
  void trim(bool all);
  void remove_if_idle(const std::filesystem::path& path);
  std::filesystem::path fresh_scratch();

  WorkLayout work_;
  HeadClient& head_;
  DigestIndex index_;
  std::atomic<std::uint64_t> serial_ = 0;
  std::mutex mutex_;
  std::condition_variable_any turn_ended_;
  std::map<std::filesystem::path, Copy> copies_;
  /// As the head last listed it, and where the newest complete copy is.
  std::shared_ptr<const ListedTree> folder_;
  std::filesystem::path newest_folder_;
};

}  // namespace perdure::cluster

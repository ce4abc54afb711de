#include "storage/checkpoint_store.hpp"

#include "storage/digest.hpp"
#include "storage/files.hpp"
#include "storage/rank_merge.hpp"
#include "storage/strays.hpp"

namespace perdure {
namespace {

class DirectoryCheckpoints final : public CheckpointStore {
 public:
  explicit DirectoryCheckpoints(RunLayout layout) : layout_(std::move(layout)) {
    create_durable_directory(layout_.staging());
    create_durable_directory(layout_.checkpoints());
  }

  CheckpointContent commit(const CheckpointId& id) override {
    const auto target = layout_.checkpoint(id);
    const bool moved_before = path_exists(target);
    if (!moved_before) {
      require_room_beside(layout_.staged(id));
      merge_ranks(layout_.staged(id));
    }
    auto content = digest_tree(moved_before ? target : layout_.staged(id), /*sync=*/true);
    if (!moved_before) move_path(layout_.staged(id), target);
    sync_directory(layout_.checkpoints());
    return content;
  }

  std::optional<std::string> find_damage(const CheckpointRecord& checkpoint) override {
    return find_checkpoint_damage(layout_, checkpoint);
  }

  void remove(const CheckpointId& id) override {
    remove_tree(layout_.staged(id));
    remove_tree(layout_.checkpoint(id));
  }

  void set_aside(const CheckpointId& id) override {
    if (path_exists(layout_.checkpoint(id))) set_aside_path(layout_, layout_.checkpoint(id));
  }

  std::vector<CheckpointId> list() override {
    std::vector<CheckpointId> ids;
    for (const auto& folder : {layout_.staging(), layout_.checkpoints()}) {
      for (const auto& path : list_directory(folder)) {
        if (const auto id = RunLayout::checkpoint_at(path)) ids.push_back(*id);
      }
    }
    return ids;
  }

 private:
  RunLayout layout_;
};

}  // namespace

std::optional<std::string> find_checkpoint_damage(const RunLayout& layout,
                                                  const CheckpointRecord& checkpoint) {
  try {
    const auto found = digest_tree(layout.checkpoint(checkpoint.id), /*sync=*/false);
    const auto& saved = checkpoint.content;
    if (found == saved) return std::nullopt;
    if (found.files == saved.files && found.bytes == saved.bytes) return "its checksum has changed";
    return fmt::format("it holds {} bytes in {} files, but {} bytes in {} files were saved", found.bytes,
                       found.files, saved.bytes, saved.files);
  } catch (const FileError& error) {
    // Other errors, such as a lack of permission or of descriptors, say nothing about the checkpoint.
    if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::io_error) throw;
    return error.what();
  } catch (const StorageError& error) {
    return error.what();
  }
}

std::unique_ptr<CheckpointStore> make_checkpoint_store(RunLayout layout) {
  return std::make_unique<DirectoryCheckpoints>(std::move(layout));
}

}  // namespace perdure

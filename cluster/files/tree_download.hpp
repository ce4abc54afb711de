#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/files/digest_index.hpp"
#include "cluster/files/head_client.hpp"
#include "cluster/files/manifest.hpp"

namespace perdure::cluster {

/// One version of a tree that the head serves.
struct ListedTree {
  TreeName name;
  std::string version;
  Manifest manifest;
};

/// Returns `known` if the head still has that version.
std::shared_ptr<const ListedTree> list_tree(HeadClient& head, const TreeName& name,
                                            std::shared_ptr<const ListedTree> known,
                                            const std::stop_token& stop);

/// Makes a directory hold a tree, and fetches only the files that this node has nowhere. A file appears whole
/// and verified, or not at all. Throws StorageError, and what HeadClient does.
class TreeDownload {
 public:
  /// Unfinished files are kept in `scratch`, which is this download's alone.
  TreeDownload(std::shared_ptr<const ListedTree> tree, std::filesystem::path root,
               std::filesystem::path scratch, DigestIndex& index);
  TreeDownload(const TreeDownload&) = delete;
  TreeDownload& operator=(const TreeDownload&) = delete;
  ~TreeDownload();

  /// After a cancelled call, the next carries on where that one was.
  void run(HeadClient& head, const std::stop_token& stop);

 private:
  void plan(const std::stop_token& stop);
  void remove_additions() const;
  /// Returns false for a file that has to be fetched.
  bool make_from_what_is_here(std::uint64_t index, const std::stop_token& stop);
  bool copy_from_holder(std::uint64_t index, const std::stop_token& stop);
  void store(const FileChunk& chunk, std::string_view bytes, const std::stop_token& stop);
  void put_in_place(std::uint64_t index);
  [[nodiscard]] std::filesystem::path unfinished(std::uint64_t index) const;

  std::shared_ptr<const ListedTree> tree_;
  std::filesystem::path root_;
  std::filesystem::path scratch_;
  DigestIndex& index_;
  std::vector<FileChunk> chunks_;
  std::size_t stored_chunks_ = 0;
};

}  // namespace perdure::cluster

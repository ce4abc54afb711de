#include "cluster/files/tree_upload.hpp"

#include <fcntl.h>

#include <numeric>

#include "messages/seams.hpp"

namespace perdure::cluster {
namespace {

QuestionFrame upload_question(const std::filesystem::path& root, const UploadPlace& place,
                              const Manifest& manifest, const FileChunk& chunk) {
  WriteUpload request{.place = place};
  std::string bytes;
  for (const auto& [index, offset, length] : chunk) {
    const auto& entry = manifest[index];
    request.pieces.push_back({request.entries.size(), offset, length});
    request.entries.push_back(entry);
    if (length > 0 && !PlainFile(root / entry.path, O_RDONLY).append_to(bytes, offset, length))
      throw StorageError(entry.path + " was cut short after `save` had returned");
  }
  return {{std::move(request)}, std::move(bytes)};
}

}  // namespace

Manifest upload_tree(HeadClient& head, const std::filesystem::path& root, const UploadPlace& place,
                     DigestIndex& index, const std::stop_token& stop) {
  auto manifest = describe_tree(root, [&](const auto& file) { return index.digest_of(file, stop); });
  std::vector<std::uint64_t> all(manifest.size());
  std::iota(all.begin(), all.end(), 0);
  const auto chunks = plan_chunks(manifest, all);
  head.ask_each(
      chunks.size(), [&](std::size_t n) { return upload_question(root, place, manifest, chunks[n]); },
      [](std::string_view) {}, stop);
  head.ask<FilesDone>({{SealUpload{place, content_digest(manifest)}}}, HeadClient::IfAway::keep_trying, stop);
  return manifest;
}

}  // namespace perdure::cluster

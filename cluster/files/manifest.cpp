#include "cluster/files/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

void describe_children(const fs::path& directory, const std::string& prefix,
                       const std::function<std::string(const fs::path&)>& digest_of_file,
                       Manifest& manifest) {
  for (const auto& child : list_directory(directory)) {
    const auto path = prefix + child.filename().string();
    const auto stamp = stamp_of(child).value_or(FileStamp{});
    if (stamp.is_link()) {
      manifest.push_back({.path = path, .kind = ManifestKind::link, .content = link_target(child)});
    } else if (stamp.is_directory()) {
      manifest.push_back(entry_for(path, stamp));
      describe_children(child, path + "/", digest_of_file, manifest);
    } else if (stamp.is_file()) {
      manifest.push_back(entry_for(path, stamp));
      manifest.back().content = digest_of_file(child);
    } else {
      throw StorageError(child.string() + " is not a file, a directory or a link");
    }
  }
}

std::string digest_of_entries(const Manifest& manifest, bool with_modes) {
  std::string digest;
  for (const auto& entry : manifest) {
    digest = digest_of_bytes(fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', digest, name_of(entry.kind),
                                         entry.path, entry.content, with_modes ? entry.mode : 0));
  }
  return digest_of_bytes(digest);
}

}  // namespace

std::uint32_t mode_of_copy(ManifestKind kind, std::uint32_t mode) {
  return (mode & 0777U) | (kind == ManifestKind::directory ? 0700U : 0400U);
}

ManifestEntry entry_for(std::string path, const FileStamp& stamp) {
  const auto kind = stamp.is_directory() ? ManifestKind::directory : ManifestKind::file;
  return {.path = std::move(path),
          .kind = kind,
          .mode = mode_of_copy(kind, stamp.mode),
          .size = stamp.is_file() ? stamp.size : 0,
          .modified = stamp.modified_seconds};
}

Manifest describe_tree(const fs::path& root,
                       const std::function<std::string(const fs::path&)>& digest_of_file) {
  if (!stamp_of(root).value_or(FileStamp{}).is_directory())
    throw StorageError(root.string() + " is missing, or is not a directory");
  Manifest manifest;
  describe_children(root, "", digest_of_file, manifest);
  return manifest;
}

std::string content_digest(const Manifest& manifest) {
  return digest_of_entries(manifest, /*with_modes=*/false);
}

std::string manifest_version(const Manifest& manifest) {
  return digest_of_entries(manifest, /*with_modes=*/true);
}

std::uint64_t manifest_bytes(const Manifest& manifest) {
  std::uint64_t bytes = 0;
  for (const auto& entry : manifest) bytes += entry.size;
  return bytes;
}

bool is_plain_path(std::string_view path) {
  if (path.find('\0') != std::string_view::npos) return false;
  while (true) {
    const auto name = path.substr(0, path.find('/'));
    if (name.empty() || name == "." || name == "..") return false;
    if (name.size() == path.size()) return true;
    path.remove_prefix(name.size() + 1);
  }
}

bool is_confined(const Manifest& manifest) {
  std::map<std::string_view, ManifestKind> seen{{"", ManifestKind::directory}};
  return std::ranges::all_of(manifest, [&](const ManifestEntry& entry) {
    const std::string_view path = entry.path;
    const auto slash = path.rfind('/');
    const auto parent = seen.find(path.substr(0, slash == std::string_view::npos ? 0 : slash));
    return is_plain_path(path) && parent != seen.end() && parent->second == ManifestKind::directory &&
           seen.emplace(path, entry.kind).second;
  });
}

std::uint64_t header_bytes_of(const ManifestEntry& entry) {
  constexpr std::uint64_t numbers_and_pointers = 128;
  return entry.path.size() + entry.content.size() + numbers_and_pointers;
}

std::vector<FileChunk> plan_chunks(const Manifest& manifest, std::span<const std::uint64_t> wanted) {
  std::vector<FileChunk> chunks;
  std::uint64_t room = 0;
  for (const auto index : wanted) {
    const auto& entry = manifest[index];
    std::uint64_t offset = 0;
    do {
      const auto length = std::min(chunk_bytes, entry.size - offset);
      const auto cost = length + header_bytes_of(entry);
      if (cost > room) {
        chunks.emplace_back();
        room = chunk_bytes;
      }
      chunks.back().push_back({index, offset, length});
      room -= std::min(room, cost);
      offset += length;
    } while (offset < entry.size);
  }
  return chunks;
}

}  // namespace perdure::cluster

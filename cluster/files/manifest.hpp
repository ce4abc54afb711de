#pragma once

#include <filesystem>
#include <functional>
#include <perdure/schema/transfer.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/exchange.hpp"
#include "cluster/files/local_files.hpp"

// What a tree of files holds, and how that is cut into chunks.
namespace perdure::cluster {

/// The rest of a frame is for the few entries' worth by which a header may exceed its estimate.
inline constexpr std::uint64_t chunk_bytes = most_exchange_bytes / 8 * 7;

/// A directory comes before what it holds. The root has no entry.
using Manifest = std::vector<ManifestEntry>;

/// What one question moves: a part of a large file, or many small ones.
using FileChunk = std::vector<FilePiece>;

/// The permissions that a copy gets. Its owner can always read it, and empty a directory.
std::uint32_t mode_of_copy(ManifestKind kind, std::uint32_t mode);

/// For a file or a directory, all but `content`.
ManifestEntry entry_for(std::string path, const FileStamp& stamp);

/// Follows no link. Throws StorageError.
Manifest describe_tree(const std::filesystem::path& root,
                       const std::function<std::string(const std::filesystem::path&)>& digest_of_file);

/// Of names, bytes and links.
std::string content_digest(const Manifest& manifest);

/// Of those, and of permissions.
std::string manifest_version(const Manifest& manifest);

std::uint64_t manifest_bytes(const Manifest& manifest);

/// Whether it is relative, and made of nothing but names.
bool is_plain_path(std::string_view path);

/// Whether making its entries, in order, stays inside the root: none lies behind a link or is there twice.
bool is_confined(const Manifest& manifest);

/// At most, in a frame's header.
std::uint64_t header_bytes_of(const ManifestEntry& entry);

/// Every entry with one of these indices gets a piece, even if it has no bytes.
std::vector<FileChunk> plan_chunks(const Manifest& manifest, std::span<const std::uint64_t> wanted);

}  // namespace perdure::cluster

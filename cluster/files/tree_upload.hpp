#pragma once

#include <filesystem>
#include <stop_token>

#include "cluster/files/digest_index.hpp"
#include "cluster/files/head_client.hpp"
#include "cluster/files/manifest.hpp"

namespace perdure::cluster {

/// Returns what it sent, once the head has verified and synced it. Throws StorageError, and what HeadClient
/// does.
Manifest upload_tree(HeadClient& head, const std::filesystem::path& root, const UploadPlace& place,
                     DigestIndex& index, const std::stop_token& stop);

}  // namespace perdure::cluster

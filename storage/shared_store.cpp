#include "storage/shared_store.hpp"

#include <fmt/format.h>

#include <perdure/input_error.hpp>

#include "storage/files.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

StoredObject stored_as(const CheckpointContent& content, const std::string& file_name) {
  return {.digest = content.digest, .location = content.digest + "/" + file_name, .bytes = content.bytes};
}

}  // namespace

std::optional<std::string> SharedStore::find_damage(const StoredObject& object) const {
  std::error_code error;
  const auto path = fs::canonical(folder_ / object.location, error);
  if (error) return error == std::errc::no_such_file_or_directory ? "it is missing" : error.message();
  try {
    const auto found = digest_tree(path, /*sync=*/false, on_bytes_);
    if (found.digest == object.digest) return std::nullopt;
    if (found.bytes == object.bytes) return "its checksum has changed";
    return fmt::format("it holds {} bytes, but {} were stored", found.bytes, object.bytes);
  } catch (const StorageError& unreadable) {
    return unreadable.what();
  }
}

std::optional<StoredObject> SharedStore::reuse(const CheckpointContent& content,
                                               const std::string& file_name) const {
  const auto home = folder_ / content.digest;
  for (const auto& entry : list_directory(home)) {
    auto present = stored_as(content, entry.filename());
    if (fs::is_symlink(entry) || find_damage(present)) continue;
    if (std::error_code error; !fs::equivalent(entry, home / file_name, error)) {
      remove_tree(home / file_name);
      fs::create_symlink(entry.filename(), home / file_name, error);
      // On a file system that has no links, the first name has to serve.
      if (error == std::errc::operation_not_permitted || error == std::errc::not_supported) return present;
      if (error) throw_file_error("create", home / file_name, error);
    }
    sync_directory(home);
    return stored_as(content, file_name);
  }
  return std::nullopt;
}

StoredObject SharedStore::add(const SharedSource& source) const {
  create_durable_directory(folder_);
  try {
    copy_shared(source, staged(), on_bytes_);
    // Of the copy, so that the digest is true whatever happens to the original.
    const auto content = digest_tree(staged(), /*sync=*/true, on_bytes_);
    if (content.bytes != source.bytes) {
      throw InputError(fmt::format("{} changed while it was being copied. Try again once it is complete.",
                                   source.entries.front().path.lexically_normal().string()));
    }
    if (auto present = reuse(content, source.name)) {
      discard_staged();
      return std::move(*present);
    }
    const auto home = folder_ / content.digest;
    create_durable_directory(home);
    remove_tree(home / source.name);
    move_path(staged(), home / source.name);
    sync_directory(home);
    // Or the staged name might come back after power loss, and be removed with all that it leads to.
    sync_directory(folder_);
    return stored_as(content, source.name);
  } catch (...) {
    std::error_code left_to_the_next_session;
    fs::remove_all(staged(), left_to_the_next_session);
    throw;
  }
}

void SharedStore::discard_staged() const {
  if (std::error_code none; fs::is_directory(folder_, none)) remove_tree(staged());
}

}  // namespace perdure

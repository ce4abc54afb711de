#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <system_error>
#include <vector>

#include "messages/seams.hpp"

// File operations with the syncs that power loss calls for. All throw StorageError.
namespace perdure {

std::error_code last_system_error();

/// A full disk, or a full quota.
bool is_out_of_space(std::error_code error);

class FileError : public StorageError {
 public:
  FileError(const std::string& message, std::error_code code);
  [[nodiscard]] std::error_code code() const { return code_; }

 private:
  std::error_code code_;
};

[[noreturn]] void throw_file_error(std::string_view action, const std::filesystem::path& path,
                                   std::error_code error);

/// Neither follows a symbolic link.
std::filesystem::file_type type_at(const std::filesystem::path& path);
bool path_exists(const std::filesystem::path& path);

/// In order of name; empty if the directory does not exist.
std::vector<std::filesystem::path> list_directory(const std::filesystem::path& directory);

/// Makes the directory's entries survive power loss.
void sync_directory(const std::filesystem::path& directory);

/// The same for a file's content, or a directory's entries. One that has gone needs none.
void sync_if_there(const std::filesystem::path& path);

/// Creates the directory and any missing parent, and makes the whole path to it survive power loss.
void create_durable_directory(const std::filesystem::path& directory);

/// For what can be made again: these sync nothing, and follow no symbolic link in a file's place.
void overwrite_file(const std::filesystem::path& file, std::string_view bytes);
void extend_file(const std::filesystem::path& file, std::string_view bytes);
void move_path(const std::filesystem::path& from, const std::filesystem::path& to);
void remove_tree(const std::filesystem::path& path);
void make_folders(const std::filesystem::path& directory);
void copy_folder(const std::filesystem::path& from, const std::filesystem::path& to);

/// Throws if the disk, or the quota, is full beside a checkpoint that was just saved. Its writer may have
/// ignored a failed write, as Python does when it closes a file by dropping it.
void require_room_beside(const std::filesystem::path& saved);

std::string read_whole_file(const std::filesystem::path& file);

/// Passes the file's bytes to `consume` in pieces; with `sync`, also makes them survive power loss.
void read_in_pieces(const std::filesystem::path& file, bool sync,
                    const std::function<void(std::string_view)>& consume);

}  // namespace perdure

#include "storage/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "storage/open_file.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

/// Whether this user could have made the directory: it is no mount point, and its parent is open to them.
bool could_be_new(const fs::path& directory) {
  const auto parent = directory.parent_path();
  struct stat inner{};
  struct stat outer{};
  return parent != directory && ::access(parent.c_str(), R_OK | W_OK) == 0 &&
         ::stat(directory.c_str(), &inner) == 0 && ::stat(parent.c_str(), &outer) == 0 &&
         inner.st_dev == outer.st_dev;
}

void write_and_close(const fs::path& path, int flags, std::string_view bytes) {
  OpenFile file(path, O_WRONLY | O_CREAT | O_NOFOLLOW | flags);
  file.write(bytes);
  file.close();
}

}  // namespace

std::error_code last_system_error() {
  return {errno, std::generic_category()};
}

bool is_out_of_space(std::error_code error) {
  return error.value() == ENOSPC || error.value() == EDQUOT;
}

FileError::FileError(const std::string& message, std::error_code code)
    : StorageError(message, is_out_of_space(code)), code_(code) {}

void throw_file_error(std::string_view action, const fs::path& path, std::error_code error) {
  throw FileError(fmt::format("cannot {} {}: {}", action, path.string(), error.message()), error);
}

fs::file_type type_at(const fs::path& path) {
  std::error_code error;
  const auto status = fs::symlink_status(path, error);
  if (!fs::status_known(status)) throw_file_error("look at", path, error);
  return status.type();
}

bool path_exists(const fs::path& path) {
  return type_at(path) != fs::file_type::not_found;
}

std::vector<fs::path> list_directory(const fs::path& directory) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator item(directory, error), end; !error && item != end; item.increment(error)) {
    paths.push_back(item->path());
  }
  if (error && error != std::errc::no_such_file_or_directory) throw_file_error("list", directory, error);
  std::ranges::sort(paths, {}, &fs::path::native);
  return paths;
}

void sync_directory(const fs::path& directory) {
  OpenFile(directory, O_DIRECTORY).sync();
}

void sync_if_there(const fs::path& path) {
  try {
    OpenFile(path).sync();
  } catch (const FileError& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
  }
}

void create_durable_directory(const fs::path& directory) {
  make_folders(directory);
  std::error_code error;
  auto path = fs::canonical(directory, error);
  if (error) throw_file_error("look at", directory, error);
  // Even those that were there: whoever made them may not have synced them.
  for (; could_be_new(path); path = path.parent_path()) sync_directory(path.parent_path());
}

void overwrite_file(const fs::path& file, std::string_view bytes) {
  write_and_close(file, O_TRUNC, bytes);
}

void extend_file(const fs::path& file, std::string_view bytes) {
  write_and_close(file, O_APPEND, bytes);
}

void move_path(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return;
  const auto error = last_system_error();
  throw_file_error(fmt::format("move {} to", from.string()), to, error);
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) throw_file_error("remove", path, error);
}

void make_folders(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw_file_error("create", directory, error);
}

void copy_folder(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks, error);
  if (error) throw_file_error(fmt::format("copy {} to", from.string()), to, error);
}

void require_room_beside(const fs::path& saved) {
  constexpr std::size_t bytes = std::size_t{16} << 10;
  const auto probe = saved.parent_path() / ("." + saved.filename().string() + ".room");
  try {
    OpenFile file(probe, O_WRONLY | O_CREAT);
    ::unlink(probe.c_str());
    file.write(std::string(bytes, 'x'));
    file.close();
  } catch (const FileError& error) {
    if (error.no_space()) throw_file_error("save all of", saved, error.code());
  }
}

std::string read_whole_file(const fs::path& file) {
  std::string bytes;
  read_in_pieces(file, false, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void read_in_pieces(const fs::path& file, bool sync, const std::function<void(std::string_view)>& consume) {
  const OpenFile source(file);
  constexpr std::size_t piece_size = std::size_t{1} << 17U;
  const auto buffer = std::make_unique_for_overwrite<std::array<char, piece_size>>();
  off_t done = 0;
  off_t windows = 0;
  while (const auto count = source.read(buffer->data(), piece_size)) {
    // The disk writes while this thread reads.
    if (sync && done >= windows * OpenFile::writeback_window) source.write_back(windows++);
    consume({buffer->data(), count});
    done += static_cast<off_t>(count);
  }
  if (sync) source.sync();
}

}  // namespace perdure

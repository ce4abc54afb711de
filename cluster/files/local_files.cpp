#include "cluster/files/local_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "cluster/files/cancellation.hpp"
#include "host/errors.hpp"
#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

FileStamp stamp_from(const struct stat& status) {
  return {.inode = status.st_ino,
          .mode = status.st_mode,
          .size = static_cast<std::uint64_t>(status.st_size),
          .modified_seconds = status.st_mtim.tv_sec,
          .modified_nanoseconds = status.st_mtim.tv_nsec,
          .changed_seconds = status.st_ctim.tv_sec,
          .changed_nanoseconds = status.st_ctim.tv_nsec};
}

class ContentHash {
 public:
  ContentHash() { XXH3_128bits_reset(state_.get()); }

  void add(std::string_view bytes) {
    XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] FileContent content() const {
    const auto digest = XXH3_128bits_digest(state_.get());
    return {fmt::format("{:016x}{:016x}", digest.high64, digest.low64), size_};
  }

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), &XXH3_freeState};
  std::uint64_t size_ = 0;
};

void unlock_directories(const fs::path& path) {
  if (!stamp_of(path).value_or(FileStamp{}).is_directory()) return;
  std::error_code error;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
  for (fs::directory_iterator item(path, error), end; !error && item != end; item.increment(error))
    unlock_directories(item->path());
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) return std::nullopt;
  return stamp_from(status);
}

// Without O_NONBLOCK, a pipe in a file's place would hold up the call for ever.
PlainFile::PlainFile(fs::path path, int flags)
    : path_(std::move(path)), fd_(::open(path_.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {
  if (!fd_) fail("open");
}

FileStamp PlainFile::stamp() const {
  struct stat status{};
  if (::fstat(fd_.get(), &status) != 0) fail("look at");
  return stamp_from(status);
}

bool PlainFile::append_to(std::string& bytes, std::uint64_t offset, std::uint64_t length) const {
  auto filled = bytes.size();
  bytes.resize(filled + length);
  while (filled < bytes.size()) {
    const auto count = ::pread(fd_.get(), &bytes[filled], bytes.size() - filled, static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("read");
    if (count == 0) {
      bytes.resize(filled);
      return false;
    }
    filled += static_cast<std::size_t>(count);
    offset += static_cast<std::uint64_t>(count);
  }
  return true;
}

void PlainFile::write_at(std::uint64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = ::pwrite(fd_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("write");
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  if (const int error = host::deferred_write_error(fd_.get()); error != 0)
    throw_file_error("write", path_, {error, std::generic_category()});
}

void PlainFile::set_attributes(std::uint32_t mode, std::int64_t modified_seconds) const {
  // A file system that keeps neither is no reason to do without the file.
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {modified_seconds, 0}}};
  ::futimens(fd_.get(), times.data());
  ::fchmod(fd_.get(), mode);
}

void PlainFile::fail(std::string_view action) const {
  throw_file_error(action, path_, {errno, std::generic_category()});
}

std::string digest_of_bytes(std::string_view bytes) {
  ContentHash hash;
  hash.add(bytes);
  return hash.content().digest;
}

FileContent hash_file(const fs::path& file, bool sync, const std::stop_token& stop) {
  ContentHash hash;
  read_in_pieces(file, sync, [&](std::string_view piece) {
    throw_if_stopped(stop);
    hash.add(piece);
  });
  return hash.content();
}

FileContent copy_and_hash(const fs::path& from, const fs::path& to, const std::stop_token& stop) {
  constexpr std::uint64_t piece_bytes = std::uint64_t{1} << 19;
  const PlainFile source(from, O_RDONLY);
  const PlainFile copy(to, O_WRONLY | O_CREAT | O_TRUNC);
  const auto size = source.stamp().size;
  ContentHash hash;
  std::string piece;
  for (bool more = true; more && hash.size() < size; piece.clear()) {
    throw_if_stopped(stop);
    more = source.append_to(piece, hash.size(), std::min(piece_bytes, size - hash.size()));
    copy.write_at(hash.size(), piece);
    hash.add(piece);
  }
  return hash.content();
}

void make_link(const std::string& target, const fs::path& link) {
  std::error_code error;
  fs::create_symlink(target, link, error);
  if (error) throw_file_error("create", link, error);
}

std::string link_target(const fs::path& link) {
  std::error_code error;
  auto target = fs::read_symlink(link, error);
  if (error) throw_file_error("read", link, error);
  return target;
}

void discard_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return;
  unlock_directories(path);
  fs::remove_all(path, error);
}

bool is_within(const fs::path& path, const fs::path& directory) {
  const auto whole = directory.has_filename() ? directory : directory.parent_path();
  return std::ranges::mismatch(whole, path).in1 == whole.end();
}

}  // namespace perdure::cluster

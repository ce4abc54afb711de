#include "storage/shared_source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <perdure/input_error.hpp>
#include <utility>

#include "messages/bytes.hpp"
#include "storage/files.hpp"
#include "storage/open_file.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

class SourceSurvey {
 public:
  explicit SourceSurvey(const fs::path& store) : store_(fs::weakly_canonical(fs::absolute(store))) {}

  SharedSource of(const fs::path& root) && {
    add(root, ".");
    const auto normal = fs::absolute(root).lexically_normal();
    source_.name = (normal.has_filename() ? normal : normal.parent_path()).filename();
    return std::move(source_);
  }

 private:
  [[noreturn]] static void refuse(const fs::path& path, std::string_view problem) {
    throw InputError(fmt::format("{} {}", path.lexically_normal().string(), problem));
  }

  [[noreturn]] static void refuse_unreadable(const fs::path& path, std::error_code error) {
    if (error != std::errc::no_such_file_or_directory) {
      refuse(path, fmt::format("cannot be read: {}. Mend that, or name another path.", error.message()));
    }
    std::error_code ignored;
    refuse(path, fs::is_symlink(path, ignored)
                     ? "is a link to nothing. Restore what it points to, or remove it."
                     : "does not exist. Put it there, or correct the path.");
  }

  void add(const fs::path& path, const std::string& name) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), R_OK) != 0) {
      refuse_unreadable(path, last_system_error());
    }
    const bool is_directory = S_ISDIR(status.st_mode);
    if (!is_directory && !S_ISREG(status.st_mode)) {
      refuse(path, "is a pipe, socket or device, which cannot be copied. Share only files and folders.");
    }
    source_.entries.push_back({path, name, is_directory});
    if (is_directory) return add_children(path, name);
    source_.bytes += static_cast<std::uint64_t>(status.st_size);
  }

  void add_children(const fs::path& folder, const std::string& name) {
    const auto real = fs::canonical(folder);
    if (std::ranges::count(open_folders_, real) > 0) {
      refuse(folder, "leads back to a folder that holds it, so a copy would never end. Remove that link.");
    }
    if (std::ranges::mismatch(real, store_).in1 == real.end()) {
      refuse(folder,
             "holds the run's own files, so it cannot be copied among them. Share only what trials need, or "
             "keep the run elsewhere.");
    }
    open_folders_.push_back(real);
    for (const auto& child : list_directory(folder)) add(child, name + "/" + child.filename().string());
    open_folders_.pop_back();
  }

  fs::path store_;
  std::vector<fs::path> open_folders_;
  SharedSource source_;
};

/// Better than finding out by filling the disk. Some file systems give no figures.
void require_room(const fs::path& file, std::uint64_t bytes) {
  std::error_code unknown;
  const auto space = fs::space(file, unknown);
  if (unknown || space.capacity == 0 || space.free >= bytes) return;
  throw_file_error("write", file, std::make_error_code(std::errc::no_space_on_device));
}

}  // namespace

fs::path locate_shared(const std::string& written, const fs::path& base) {
  const char* home = std::getenv("HOME");
  if (home != nullptr && (written == "~" || written.starts_with("~/"))) return home + written.substr(1);
  return base / written;
}

SharedSource survey_shared(const fs::path& path, const fs::path& store) {
  return SourceSurvey(store).of(path);
}

void copy_shared(const SharedSource& source, const fs::path& target, const OnBytes& on_bytes) {
  auto left = source.bytes;
  for (const auto& entry : source.entries) {
    const fs::path place = target.string() + entry.name.substr(1);
    struct stat status{};
    if (::stat(entry.path.c_str(), &status) != 0) throw_file_error("read", entry.path, last_system_error());
    // What was private stays so. Folders stay writable, or nothing in them could be removed.
    if (entry.is_directory) {
      if (::mkdir(place.c_str(), (status.st_mode & 0755U) | 0700U) != 0)
        throw_file_error("create", place, last_system_error());
      continue;
    }
    const auto size = static_cast<std::uint64_t>(status.st_size);
    OpenFile copy(place, O_WRONLY | O_CREAT | O_EXCL, (status.st_mode & 0555U) | 0400U);
    if (size == 0 || copy.reflink(OpenFile(entry.path))) {
      on_bytes(size);
    } else {
      require_room(place, left);
      read_in_pieces(entry.path, /*sync=*/false, [&](std::string_view piece) {
        copy.write(piece);
        on_bytes(piece.size());
      });
    }
    copy.close();
    left = excess(left, size);
  }
}

}  // namespace perdure

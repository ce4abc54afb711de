#include "cluster/net/private_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "storage/files.hpp"

namespace perdure::cluster {
namespace {

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

[[noreturn]] void throw_last_error(std::string_view action, const std::filesystem::path& path) {
  throw_file_error(action, path, {errno, std::generic_category()});
}

}  // namespace

void make_private_folder(const std::filesystem::path& folder) {
  if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) throw_last_error("create", folder);
  if (::chmod(folder.c_str(), S_IRWXU) != 0) throw_last_error("protect", folder);
  sync_directory(folder.parent_path());
}

void write_private_json(const std::filesystem::path& file, const Json& content) {
  const auto text = content.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
  const auto draft = file.parent_path() / ("." + file.filename().native() + ".new");
  // One that is left over may have any mode, or be a link.
  ::unlink(draft.c_str());
  const int fd = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const Stream stream(fd < 0 ? nullptr : ::fdopen(fd, "w"));
  if (!stream || std::fputs(text.c_str(), stream.get()) < 0 || std::fflush(stream.get()) != 0 ||
      ::fsync(fd) != 0 || ::rename(draft.c_str(), file.c_str()) != 0) {
    throw_last_error("write", file);
  }
  sync_directory(file.parent_path());
}

std::optional<Json> read_private_json(const std::filesystem::path& file) {
  const Stream stream(std::fopen(file.c_str(), "re"));
  if (!stream && errno == ENOENT) return std::nullopt;
  if (!stream) throw_last_error("read", file);
  auto content = Json::parse(stream.get(), nullptr, false);
  if (std::ferror(stream.get()) != 0) throw_last_error("read", file);
  return content;
}

}  // namespace perdure::cluster

#include "host/keeper/log_file.hpp"

#include <fcntl.h>

#include "host/errors.hpp"
#include "host/keeper/files.hpp"
#include "messages/rotated_log.hpp"

namespace perdure::host {
namespace {

UniqueFd open_for_appending(const std::filesystem::path& path) {
  return UniqueFd(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0666));
}

}  // namespace

LogFile::LogFile(std::filesystem::path path) : path_(std::move(path)) {
  create_folder(path_.parent_path());
  file_ = open_for_appending(path_);
  const int error = errno;
  if (!file_) throw_system_error(error, "cannot write " + path_.string());
}

void LogFile::append(std::string_view bytes) {
  if (size_ + bytes.size() > max_bytes) rotate();
  if (!file_) file_ = open_for_appending(path_);
  const int error = file_ ? write_all(file_.get(), bytes) : errno;
  if (error == 0) size_ += bytes.size();
  if (means_disk_full(error)) met_full_disk_ = true;
}

bool LogFile::met_full_disk() const {
  return met_full_disk_ || (size_ > 0 && means_disk_full(deferred_write_error(file_.get())));
}

void LogFile::rotate() {
  met_full_disk_ = met_full_disk();
  size_ = 0;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path_, ignored)) return;
  std::filesystem::rename(path_, rotated_log(path_), ignored);
  file_.reset();
}

}  // namespace perdure::host

#include "cluster/files/sharing.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <random>

#include "cluster/files/local_files.hpp"

namespace perdure::cluster {
namespace {

std::string fresh_probe_token() {
  std::random_device entropy;
  return fmt::format("{:08x}{:08x}{:08x}", entropy(), entropy(), entropy());
}

}  // namespace

std::filesystem::path probe_path(const std::filesystem::path& directory, const std::string& token) {
  return directory / fmt::format("{}{}", probe_prefix, token);
}

ProbeFile::ProbeFile(const std::filesystem::path& directory)
    : token_(fresh_probe_token()), path_(probe_path(directory, token_)) {
  const PlainFile made(path_, O_WRONLY | O_CREAT | O_EXCL);
}

ProbeFile::~ProbeFile() {
  discard_tree(path_);
}

std::string directory_identity(const std::filesystem::path& directory) {
  const auto stamp = stamp_of(directory / ".");
  if (!stamp) return "";
  return fmt::format("{}:{}.{}", stamp->inode, stamp->changed_seconds, stamp->changed_nanoseconds);
}

}  // namespace perdure::cluster

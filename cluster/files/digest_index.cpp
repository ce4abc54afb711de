#include "cluster/files/digest_index.hpp"

#include <cstdlib>
#include <ctime>

namespace perdure::cluster {

std::string DigestIndex::digest_of(const std::filesystem::path& file, const std::stop_token& stop) {
  const auto stamp = stamp_of(file).value_or(FileStamp{});
  {
    const std::scoped_lock lock(mutex_);
    const auto known = by_path_.find(file);
    if (known != by_path_.end() && known->second.settled && known->second.stamp == stamp)
      return known->second.digest;
  }
  auto digest = hash_file(file, /*sync=*/false, stop).digest;
  record(file, stamp, digest);
  return digest;
}

void DigestIndex::record(const std::filesystem::path& file, const FileStamp& stamp,
                         const std::string& digest) {
  constexpr std::int64_t coarsest_clock_seconds = 2;
  const bool settled = std::abs(std::time(nullptr) - stamp.modified_seconds) > coarsest_clock_seconds;
  const std::scoped_lock lock(mutex_);
  auto& known = by_path_[file];
  by_digest_.erase({known.digest, file});
  known = {stamp, digest, settled};
  by_digest_.emplace(digest, file);
}

std::vector<std::filesystem::path> DigestIndex::holders_of(const std::string& digest) const {
  constexpr std::size_t few = 4;
  std::vector<std::filesystem::path> files;
  const std::scoped_lock lock(mutex_);
  for (auto item = by_digest_.lower_bound({digest, ""});
       item != by_digest_.end() && item->first == digest && files.size() < few; ++item) {
    files.emplace_back(item->second);
  }
  return files;
}

void DigestIndex::forget_within(const std::filesystem::path& directory) {
  const std::string prefix = directory / "";
  const std::scoped_lock lock(mutex_);
  auto item = by_path_.lower_bound(prefix);
  while (item != by_path_.end() && item->first.starts_with(prefix)) {
    by_digest_.erase({item->second.digest, item->first});
    item = by_path_.erase(item);
  }
}

}  // namespace perdure::cluster

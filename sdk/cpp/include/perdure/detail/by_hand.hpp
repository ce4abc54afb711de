#pragma once

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "perdure/detail/json.hpp"

namespace perdure::sdk {

// Stands in for the trial's folder when there is no runtime.
class ScratchDirectory {
 public:
  ScratchDirectory() : path_(std::filesystem::temp_directory_path() / "perdure-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot create " + path_);
    }
  }

  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// "By hand" may be by torchrun or the like.
inline int count_in(const char* variable, int fallback) {
  const char* value = std::getenv(variable);
  const std::string_view text = value != nullptr ? value : "";
  std::from_chars(text.data(), text.data() + text.size(), fallback);
  return fallback;
}

inline Json start_by_hand(const Object& params, const Object& shared, const ScratchDirectory& directory) {
  return {{"trial", 0},
          {"attempt", 1},
          {"rank", count_in("RANK", 0)},
          {"world_size", count_in("WORLD_SIZE", 1)},
          {"seed", 0},
          {"params", params.json()},
          {"step", 0},
          {"checkpoint", nullptr},
          {"dir", directory.path()},
          {"gpu_memory", 0},
          {"shared", shared.json()}};
}

}  // namespace perdure::sdk

#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <perdure/input_error.hpp>

namespace perdure {

/// A private temporary folder, which goes with the object.
class ScratchFolder {
 public:
  /// Throws InputError.
  explicit ScratchFolder(std::string_view purpose) {
    std::error_code error;
    auto name =
        (std::filesystem::temp_directory_path(error) / fmt::format("perdure-{}-XXXXXX", purpose)).string();
    if (!error && ::mkdtemp(name.data()) == nullptr) error.assign(errno, std::generic_category());
    if (error)
      throw InputError(fmt::format("cannot make a temporary folder: {}. Set TMPDIR.", error.message()));
    path_ = std::filesystem::absolute(name);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code nothing_more_to_try;
    remove_all(path_, nothing_more_to_try);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace perdure

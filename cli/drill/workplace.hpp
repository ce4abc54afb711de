#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <optional>
#include <perdure/input_error.hpp>

#include "cli/views/text.hpp"
#include "host/scratch_folder.hpp"

namespace perdure::drill {

/// The folder for a drill's runs: the user's, which is kept, or a temporary one, which is not.
class Workplace {
 public:
  using Path = std::filesystem::path;

  /// Throws InputError.
  explicit Workplace(const std::optional<Path>& kept)
      : root_(kept ? checked(*kept) : scratch_.emplace("drill").path()) {}

  [[nodiscard]] const Path& root() const { return root_; }

  /// Frees a part of it early, unless it is to be kept.
  void discard(const Path& part) const {
    std::error_code nothing_more_to_try;
    if (scratch_) std::filesystem::remove_all(part, nothing_more_to_try);
  }

 private:
  /// A run left by an earlier drill would be continued, and not run afresh.
  static Path checked(const Path& folder) {
    std::error_code error;
    if (!exists(folder, error) || (is_directory(folder, error) && is_empty(folder, error))) return folder;
    throw InputError(
        fmt::format("--dir {} is not an empty folder. Name a new one.", shell_quote(folder.string())));
  }

  std::optional<ScratchFolder> scratch_;
  Path root_;
};

}  // namespace perdure::drill

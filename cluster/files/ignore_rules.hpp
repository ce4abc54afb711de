#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::cluster {

/// Patterns in the manner of `.gitignore`; docs/cluster-files.md has the rules.
class IgnoreRules {
 public:
  /// Blank lines and comments are skipped.
  void add(std::string_view line);

  /// What the last pattern that matches says, if any does. `path` is relative to the folder.
  [[nodiscard]] std::optional<bool> ignores(std::string_view path, bool is_directory) const;

 private:
  struct Rule {
    std::vector<std::string> names;
    bool keeps = false;
    bool only_directories = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace perdure::cluster

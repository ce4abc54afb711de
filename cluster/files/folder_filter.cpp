#include "cluster/files/folder_filter.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "cluster/files/local_files.hpp"
#include "cluster/files/sharing.hpp"
#include "storage/shared_source.hpp"

namespace perdure::cluster {
namespace {

namespace fs = std::filesystem;

fs::path resolved_or_empty(const fs::path& path) {
  std::error_code unreachable;
  return fs::canonical(path, unreachable);
}

/// A run may be kept in the folder itself, and then only its own entries can be left out.
std::vector<fs::path> files_of_run(const fs::path& folder, const RunLayout& given) {
  const RunLayout layout(resolved_or_empty(given.root()));
  if (!is_within(folder, layout.root())) return {layout.root()};
  return {layout.lock(),    layout.journal(), layout.checkpoints(), layout.staging(),
          layout.damaged(), layout.shared(),  layout.trials(),      layout.cluster()};
}

/// What exists of the words in `command` and `env`, taken as paths.
std::vector<fs::path> paths_named_by(const Settings& settings, const fs::path& folder) {
  auto texts = settings.command;
  for (const auto& variable : settings.env) texts.push_back(variable.value);
  std::vector<fs::path> paths;
  for (auto& text : texts) {
    std::ranges::replace_if(text, [](char c) { return c == '=' || c == ':' || c == ','; }, ' ');
    std::istringstream words(text);
    for (std::string word; words >> word;) paths.push_back(resolved_or_empty(folder / word));
  }
  return paths;
}

bool is_python_environment(const fs::path& directory) {
  return stamp_of(directory / "pyvenv.cfg") || stamp_of(directory / "conda-meta");
}

}  // namespace

FolderFilter::FolderFilter(const fs::path& folder, const RunLayout& layout, const Settings& settings)
    : run_files_(files_of_run(folder, layout)) {
  for (const auto* pattern : {".git", ".hg/", ".svn/", "__pycache__/", ".ipynb_checkpoints/", ".mypy_cache/",
                              ".pytest_cache/", ".ruff_cache/", "perdure-runs/"}) {
    rules_.add(pattern);
  }
  std::ifstream file(folder / ".perdureignore");
  for (std::string line; std::getline(file, line);) rules_.add(line);
  for (const auto& pattern : settings.cluster.ignore) rules_.add(pattern);

  const auto named = paths_named_by(settings, folder);
  for (const auto& object : settings.shared) {
    auto source = resolved_or_empty(locate_shared(object.path, folder));
    if (std::ranges::none_of(named, [&](const fs::path& path) { return is_within(path, source); }))
      shared_sources_.push_back(std::move(source));
  }
}

bool FolderFilter::leaves_out(const std::string& path, const fs::path& real, bool is_directory) const {
  if (is_private(real, is_directory)) return true;
  if (const auto ruling = rules_.ignores(path, is_directory)) return *ruling;
  return std::ranges::count(shared_sources_, real) > 0 || (is_directory && is_python_environment(real));
}

bool FolderFilter::is_private(const fs::path& real, bool is_directory) const {
  if (std::ranges::any_of(run_files_, [&](const fs::path& own) { return is_within(real, own); })) return true;
  const RunLayout as_run(real);
  if (is_directory) {
    return stamp_of(real / work_directory_mark) ||
           (stamp_of(as_run.journal() / "CURRENT") && stamp_of(as_run.checkpoints()));
  }
  const auto name = real.filename().string();
  return name.starts_with(as_run.join_file().filename().string()) || name.starts_with(probe_prefix);
}

}  // namespace perdure::cluster

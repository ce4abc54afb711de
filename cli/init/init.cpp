#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <iostream>
#include <perdure/input_error.hpp>
#include <starter_texts.hpp>
#include <system_error>
#include <vector>

#include "cli/init/commands.hpp"
#include "cli/standard_output.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

namespace fs = std::filesystem;

struct StarterFile {
  const char* name;
  std::string_view text;
};

constexpr std::array<StarterFile, 3> starter_files{{{"experiment.yaml", starter::experiment},
                                                    {"train.py", starter::trial},
                                                    {"experiment.schema.json", starter::schema}}};

/// Adds the file to `made` as soon as it exists.
std::error_code create_file(const fs::path& path, std::string_view text, std::vector<fs::path>& made) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");
  if (file == nullptr) return {errno, std::generic_category()};
  made.push_back(path);
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (std::fclose(file) != 0 || !written) return {errno, std::generic_category()};
  return {};
}

[[noreturn]] void refuse_path(const fs::path& path, std::error_code error) {
  const auto problem =
      error == std::errc::file_exists ? "is there already" : "cannot be written: " + error.message();
  throw InputError(
      fmt::format("{} {}. Nothing was changed. Name another folder, as in: perdure init my-search",
                  shell_quote(path.string()), problem));
}

}  // namespace

int write_starter(const InitOptions& options) {
  if (options.schema_only) {
    std::cout << starter::schema;
    finish_output();
    return 0;
  }
  const auto& folder = options.directory;
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) refuse_path(folder, error);
  std::vector<fs::path> made;
  for (const auto& [name, text] : starter_files) {
    if (const auto failure = create_file(folder / name, text, made)) {
      for (const auto& path : made) fs::remove(path, error);
      refuse_path(folder / name, failure);
    }
  }
  for (const auto& path : made) std::cout << "Wrote " << printable(path.string()) << '\n';
  std::cout << "Start the search with:\n  " << command_text("run", made.front()) << '\n';
  return 0;
}

}  // namespace perdure

#include "host/warm/command_files.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "host/program_order.hpp"
#include "host/text.hpp"

namespace perdure::host {
namespace {

constexpr std::uintmax_t largest_script = 1 << 20;
constexpr std::uintmax_t largest_program = 32 << 20;

std::string start_of_file(const std::string& path, std::uintmax_t most_bytes) {
  std::error_code unreadable;
  const auto size = std::filesystem::file_size(path, unreadable);
  std::string bytes(unreadable ? 0 : std::min(size, most_bytes), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

}  // namespace

std::vector<std::string> files_named_by(const ProcessSpec& spec) {
  std::vector<std::string> files;
  for (const auto& word : spec.command) {
    const auto path = (std::filesystem::path(spec.directory) / word).lexically_normal();
    if (std::error_code no_file; std::filesystem::is_regular_file(path, no_file)) files.push_back(path);
  }
  return files;
}

bool seems_to_use_an_sdk(const ProcessSpec& spec) {
  auto files = files_named_by(spec);
  // The script comes after its interpreter, which is slower to read.
  std::ranges::reverse(files);
  return std::ranges::any_of(files, [](const std::string& file) {
    return contains_any(start_of_file(file, largest_program),
                        {"import perdure", "from perdure", "perdure: started by hand"});
  });
}

std::optional<std::string> find_wrapper_with_own_variables(const ProcessSpec& spec,
                                                           const std::vector<std::string>& own_code) {
  NamedTexts texts;
  for (const auto& word : spec.command) texts.emplace_back("the command", word);
  for (const auto& file : files_named_by(spec)) {
    const auto is_this_file = [&](const std::string& other) {
      std::error_code gone;
      return std::filesystem::equivalent(file, other, gone);
    };
    const bool is_compiled = start_of_file(file, SELFMAG) == ELFMAG;
    if (!is_compiled && std::ranges::none_of(own_code, is_this_file))
      texts.emplace_back(file, start_of_file(file, largest_script));
  }
  for (const auto& [variable, value] : own_variables_of(spec)) {
    for (const auto& [where, text] : texts) {
      if (contains(text, variable))
        return fmt::format("{} uses {}, which differs for each attempt", where, variable);
    }
  }
  return std::nullopt;
}

}  // namespace perdure::host

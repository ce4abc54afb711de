#include "host/warm/command_files.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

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

std::string search_path_of(const ProcessSpec& spec) {
  const auto own = std::ranges::find(spec.env.rbegin(), spec.env.rend(), "PATH", &Variable::name);
  if (own != spec.env.rend()) return own->value;
  const char* inherited = std::getenv("PATH");
  return inherited != nullptr ? inherited : "";
}

bool is_compiled(const std::string& path) {
  return start_of_file(path, SELFMAG) == ELFMAG;
}

}  // namespace

std::vector<std::string> files_named_by(const ProcessSpec& spec) {
  std::vector<std::string> files;
  const auto add_if_there = [&](const std::filesystem::path& name) {
    const auto path = (spec.directory / name).lexically_normal();
    std::error_code no_file;
    const bool is_there = std::filesystem::is_regular_file(path, no_file);
    if (is_there) files.push_back(path);
    return is_there;
  };
  if (!spec.command.empty() && !contains(spec.command.front(), "/")) {
    std::istringstream folders(search_path_of(spec));
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (add_if_there(std::filesystem::path(folder) / spec.command.front())) break;
    }
  }
  for (const auto& word : spec.command) {
    const auto equals = word.find('=');
    if (!add_if_there(word) && equals != std::string::npos) add_if_there(word.substr(equals + 1));
  }
  return files;
}

bool seems_to_use_an_sdk(const ProcessSpec& spec) {
  auto files = files_named_by(spec);
  // The script comes after its interpreter, which is slower to read.
  std::ranges::reverse(files);
  return std::ranges::any_of(files, [](const std::string& file) {
    return contains_any(start_of_file(file, largest_program),
                        {"import perdure", "from perdure", "perdure.main(", "perdure: started by hand"});
  });
}

std::optional<std::string> find_use_of_own_variables(const ProcessSpec& spec,
                                                     const std::vector<std::string>& own_code) {
  NamedTexts wrappers;
  for (const auto& word : spec.command) wrappers.emplace_back("the command", word);
  for (const auto& file : files_named_by(spec)) {
    const auto is_this_file = [&](const std::string& other) {
      std::error_code gone;
      return std::filesystem::equivalent(file, other, gone);
    };
    if (!is_compiled(file) && std::ranges::none_of(own_code, is_this_file))
      wrappers.emplace_back(file, start_of_file(file, largest_script));
  }
  const bool has_binary = !own_code.empty() && is_compiled(own_code.front());
  const auto binary = has_binary ? start_of_file(own_code.front(), largest_program) : "";
  for (const auto& [variable, value] : own_variables_of(spec)) {
    const auto blame = [&name = variable](const std::string& where) {
      return fmt::format("{} uses {}, which differs for each attempt", where, name);
    };
    for (const auto& [where, text] : wrappers) {
      if (contains(text, variable)) return blame(where);
    }
    // CUDA's own runtime, which may be linked in, names the one for devices.
    if (variable != visible_devices_variable && contains(binary, variable + '\0'))
      return blame(own_code.front()) + ". Ask the perdure::Trial instead";
  }
  return std::nullopt;
}

}  // namespace perdure::host

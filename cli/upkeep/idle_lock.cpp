#include "cli/upkeep/idle_lock.hpp"

#include <iostream>
#include <perdure/input_error.hpp>

#include "cli/queries/stored_run.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "storage/files.hpp"

namespace perdure {

RunLock lock_idle_run(const std::filesystem::path& directory_as_typed) {
  const auto file = RunLayout(locate_run(directory_as_typed)).lock();
  const auto quoted = shell_quote(directory_as_typed.native());
  try {
    const auto say = [](const std::string& why) { std::cerr << printable(why) << '\n'; };
    if (auto lock = RunLock::try_acquire(file, {.on_wait = say})) return std::move(*lock);
  } catch (const std::system_error& error) {
    if (is_out_of_space(error.code())) throw_file_error("write", file, error.code());
    throw InputError(
        fmt::format("cannot change {}: {}. Check its permissions.", quoted, error.code().message()));
  }
  throw InputError(fmt::format("{} is live: {} is running it. End that first, as with: {} --wait", quoted,
                               RunLock::holder(file), command_text("pause", directory_as_typed)));
}

}  // namespace perdure

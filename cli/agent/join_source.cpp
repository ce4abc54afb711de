#include "cli/agent/join_source.hpp"

#include <perdure/input_error.hpp>
#include <thread>

namespace perdure {

JoinSource join_source_at(const std::filesystem::path& file) {
  std::error_code missing;
  if (is_other(status(file, missing))) return [content = cluster::read_join_file(file)] { return content; };
  return [file] { return cluster::read_join_file(file); };
}

std::optional<cluster::JoinFile> await_join_file(const JoinSource& source,
                                                 const std::function<bool()>& gives_up) {
  constexpr auto interval = std::chrono::milliseconds(100);
  // A file that appears may be in the middle of being copied.
  int tries_at_a_bad_file = 30;
  while (!gives_up()) {
    std::this_thread::sleep_for(interval);
    try {
      if (auto content = source()) return content;
    } catch (const InputError&) {
      if (--tries_at_a_bad_file == 0) throw;
    }
  }
  return std::nullopt;
}

}  // namespace perdure

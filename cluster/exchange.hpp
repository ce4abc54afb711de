#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>

// The questions that an agent asks its head about files. `net` carries them, and `files` gives them meaning.
namespace perdure::cluster {

/// Of a question or an answer.
inline constexpr std::size_t most_exchange_bytes = std::size_t{1} << 20;

/// The head is out of reach, or did not answer in time. It may have acted on the question all the same.
class HeadUnreachable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Blocks until the answer comes, or throws HeadUnreachable. Any thread may call it. Only a few questions are
/// on their way at once, so that heartbeats never queue behind much.
using Ask = std::function<std::string(std::string question)>;

/// May block, is called from several threads at once, and does not throw.
using Serve = std::function<std::string(const std::string& node, const std::string& question)>;

}  // namespace perdure::cluster

#pragma once

#include <cstdint>
#include <perdure/schema/process.hpp>
#include <string>
#include <string_view>

// How frameworks and libraries say that memory ran out, or that a GPU is busy or broken. Pure.
namespace perdure::host {

struct Diagnosis {
  Symptom symptom = Symptom::unknown;
  std::uint64_t requested = 0;
  bool at_limit = false;
  /// The line that shows it.
  std::string line{};
  /// These words have other causes too.
  bool doubtful = false;

  explicit operator bool() const { return symptom != Symptom::unknown; }
};

/// Goes by the words of one line.
Diagnosis diagnose_wording(std::string_view line);

/// Goes by the name of an exception's type, qualified or not. `line` is the one that names it.
Diagnosis diagnose_type(std::string_view type, std::string_view line);

/// Whether the line tells of a connection to another rank that broke, or of a wait for one that ran out.
/// `in_collective` says that it comes from inside torch.distributed, where even a bare errno can only mean
/// that.
bool tells_of_lost_rank(std::string_view line, bool in_collective);

/// Whether it says that a write failed as it does on a full disk.
bool tells_of_no_room(std::string_view line);

}  // namespace perdure::host

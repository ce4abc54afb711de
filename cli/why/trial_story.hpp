#pragma once

#include <perdure/basics.hpp>
#include <string>
#include <vector>

namespace perdure {

/// All its text is printable.
struct TrialStory {
  struct Moment {
    Time time{};
    std::string text;
    /// Lines that say more.
    std::vector<std::string> details{};
  };

  struct Advice {
    std::string purpose;
    std::string command;
  };

  TrialId trial = 0;
  std::string headline;
  std::string parameters{};
  /// Why it is in the state that it is in, or what it waits for.
  std::vector<std::string> present{};
  /// Oldest first.
  std::vector<Moment> past{};
  std::vector<Advice> advice{};
};

std::string story_text(const TrialStory& story);
Json story_json(const TrialStory& story);

}  // namespace perdure

#pragma once

#include <map>
#include <perdure/run_state.hpp>
#include <span>
#include <string>
#include <vector>

namespace perdure {

struct TrialNote {
  Time time{};
  /// The starts and ends of the trial's attempts that came before it.
  std::size_t phase = 0;
  std::string text;
};

/// What the events say of each trial and its record does not keep.
class TrialNotes {
 public:
  /// Takes the run's events in order.
  void observe(const Event& event);

  [[nodiscard]] std::span<const TrialNote> of(TrialId trial) const;

 private:
  struct Diary {
    std::size_t phase = 0;
    std::vector<TrialNote> notes;
  };

  std::map<TrialId, Diary> diaries_;
};

}  // namespace perdure

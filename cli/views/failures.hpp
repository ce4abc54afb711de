#pragma once

#include <optional>
#include <perdure/run_state.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace perdure {

constexpr bool ran_out_of_memory(std::optional<Outcome> outcome) {
  return outcome == Outcome::gpu_oom || outcome == Outcome::host_oom;
}

/// Whether something went wrong, whoever's fault it was.
constexpr bool is_mishap(std::optional<Outcome> outcome) {
  return outcome && outcome != Outcome::completed && outcome != Outcome::stopped &&
         outcome != Outcome::paused && outcome != Outcome::recycled && outcome != Outcome::interrupted;
}

/// A gang's detail begins by naming the rank that failed first.
struct RankedDetail {
  std::uint32_t rank = 0;
  /// "rank 1 on n2: ", or empty.
  std::string_view prefix{};
  std::string_view rest{};
};

RankedDetail split_rank(std::string_view detail);

/// The rank whose log tells of the attempt's failure.
std::uint32_t failing_rank(const AttemptRecord& attempt);

/// One printable line from an attempt's detail: the exception if it holds a Python traceback, or else how the
/// process ended and the last thing it said.
std::string one_line_cause(Outcome outcome, std::string_view detail);

/// The end of a long detail, as indented and printable lines.
std::string detail_excerpt(std::string_view detail);

/// Trials that failed in the same way, give or take the rank and the numbers in the message.
struct FailureGroup {
  std::string cause;
  std::vector<TrialId> trials;
  const AttemptRecord* example;  // Of the first trial.
};

/// The errored trials, and those whose failures ended the run. The largest group comes first.
std::vector<FailureGroup> group_failures(const RunState& state);

/// "Trials 0, 1 and 4 failed: KeyError: 'lr'".
std::string failure_heading(const FailureGroup& group);

/// The trials that fit nowhere, each with its own figures. Empty, or ends with a newline.
std::string infeasible_paragraph(const RunState& state);

}  // namespace perdure

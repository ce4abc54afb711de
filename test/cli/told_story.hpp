#pragma once

#include <span>
#include <sstream>

#include "cli/views/json_views.hpp"
#include "cli/views/progress.hpp"
#include "cli/views/summary.hpp"
#include "messages/bytes.hpp"
#include "test/cli/story.hpp"

namespace perdure::test {

/// A story, and what the views make of it.
struct ToldStory : Story {
  ToldStory() { news(); }

  /// What the progress log says of the events since the last call, without the times.
  std::string news() {
    std::string text;
    for (const auto& line : progress.on_commit(std::span(events).subspan(told), state)) {
      text += line.substr(line.find(' ') + 1) + "\n";
    }
    told = events.size();
    return text;
  }

  [[nodiscard]] Json status_json(bool live) const {
    std::ostringstream out;
    write_status_json(state, live, RunLayout("/abs/run"), out);
    return parse(out.str());
  }

  [[nodiscard]] std::string summary() const { return final_summary(state, RunLayout("/abs/run"), "run"); }

  ProgressLog progress{{.directory = "run", .free_bytes = [] { return gibibyte; }}};
  std::size_t told = 0;
};

}  // namespace perdure::test

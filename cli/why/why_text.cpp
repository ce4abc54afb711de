#include <fmt/chrono.h>
#include <fmt/format.h>

#include "cli/views/phrases.hpp"
#include "cli/why/trial_story.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

/// A member of a population may have had thousands of attempts.
constexpr std::size_t first_moments = 5;
constexpr std::size_t last_moments = 35;

std::string past_text(const std::vector<TrialStory::Moment>& past) {
  std::string text;
  std::string day_so_far;
  for (std::size_t index = 0; index < past.size(); ++index) {
    if (index == first_moments && past.size() > first_moments + last_moments) {
      index = past.size() - last_moments;
      text += fmt::format("  [{} left out; --json has all]\n", counted(index - first_moments, "line"));
    }
    const auto& [time, line, details] = past[index];
    const auto local = fmt::localtime(std::chrono::system_clock::to_time_t(time));
    if (auto day = fmt::format("{:%Y-%m-%d}", local); day != day_so_far) {
      text += day + "\n";
      day_so_far = std::move(day);
    }
    text += fmt::format("  {:%H:%M:%S}  {}\n", local, line);
    for (const auto& detail : details) text += fmt::format("{:14}{}\n", "", detail);
  }
  return text;
}

}  // namespace

std::string story_text(const TrialStory& story) {
  auto text = story.headline + "\n";
  if (!story.parameters.empty()) text += fmt::format("  parameters: {}\n", story.parameters);
  text += fmt::format("\n{}\n\n{}", fmt::join(story.present, "\n"), past_text(story.past));
  if (!story.advice.empty()) text += '\n';
  for (const auto& [purpose, command] : story.advice) text += fmt::format("{}:\n  {}\n", purpose, command);
  return text;
}

Json story_json(const TrialStory& story) {
  auto past = Json::array();
  for (const auto& [time, text, details] : story.past)
    past.push_back({{"time", seconds_of(time.time_since_epoch())}, {"text", text}, {"details", details}});
  auto advice = Json::array();
  for (const auto& [purpose, command] : story.advice)
    advice.push_back({{"purpose", purpose}, {"command", command}});
  return {{"trial", story.trial},
          {"headline", story.headline},
          {"present", story.present},
          {"past", std::move(past)},
          {"advice", std::move(advice)}};
}

}  // namespace perdure

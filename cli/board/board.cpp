#include "cli/board/board.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/board/board_rows.hpp"
#include "cli/views/node_text.hpp"
#include "cli/views/overview.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/standings.hpp"
#include "cli/views/text.hpp"
#include "cli/views/time_left.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_best_rows = 5;
constexpr std::size_t most_failure_rows = 4;
constexpr std::size_t most_other_rows = 16;
/// Below this height, blank lines cost too much.
constexpr std::size_t roomy_screen = 30;

StyledLine headway_line(const Scene& scene, const Screen& screen) {
  constexpr std::size_t longest_name = 30;
  const auto headway = headway_of(scene.state, scene.now);
  StyledLine line{{shorten(printable(scene.state.definition.settings.name), longest_name), Tint::strong},
                  {fmt::format("  {}  ", clock_text(headway.elapsed)), Tint::faint}};
  if (headway.fraction) {
    const auto cells = std::min<std::size_t>(screen.columns / 4, 40);
    std::ranges::move(bar_of({{*headway.fraction, Tint::good}}, cells, screen), std::back_inserter(line));
    line.push_back({"  "});
  }
  line.push_back({headway_text(headway)});
  return line;
}

StyledLine counts_line(const RunState& state) {
  const TrialCounts counts(state);
  StyledLine line;
  for (std::size_t index = 0; index < names_of(TrialState{}).size(); ++index) {
    const auto each = static_cast<TrialState>(index);
    if (counts.of(each) == 0) continue;
    if (!line.empty()) line.push_back({", "});
    line.push_back({fmt::format("{} {}", counts.of(each), name_of(each)), tint_of(each)});
  }
  if (line.empty()) line.push_back({"no trial yet"});
  if (!state.nodes.empty()) line.push_back({"; " + node_counts_text(state, /*running=*/true)});
  return line;
}

std::vector<StyledLine> top_lines(const Scene& scene, const Screen& screen) {
  const auto& run = scene.state.run;
  std::vector<StyledLine> lines{headway_line(scene, screen), counts_line(scene.state)};
  if (run.ending) lines.push_back({{"Ending, as " + ending_text(*run.ending), Tint::caution}});
  if (const auto reason = reason_for_waiting(run, true); !reason.empty())
    lines.push_back({{blockage_text(reason), Tint::caution}});
  return lines;
}

/// Deals the rows out in turn, so that each section shows its first before any shows its second.
std::vector<std::size_t> share_rows(const std::vector<BoardSection>& sections, std::size_t room,
                                    bool spaced) {
  std::vector<std::size_t> shares(sections.size());
  for (std::size_t round = 0; round < most_other_rows; ++round) {
    for (std::size_t index = 0; index < sections.size(); ++index) {
      const auto& section = sections[index];
      const std::size_t frame = (spaced ? 2U : 1U) + (section.heading.empty() ? 0U : 1U);
      const auto cost = round == 0 ? frame + 1 : 1;
      if (shares[index] != round || round >= section.rows.size() || cost > room) continue;
      ++shares[index];
      room -= cost;
    }
  }
  return shares;
}

void add_section(std::vector<StyledLine>& lines, const BoardSection& section, std::size_t rows) {
  auto& title = lines.emplace_back(StyledLine{{section.title, Tint::strong}});
  if (rows < section.items) title.push_back({fmt::format(" ({} of {})", rows, section.items), Tint::faint});
  if (!section.heading.empty()) lines.push_back(section.heading);
  std::copy_n(section.rows.begin(), rows, std::back_inserter(lines));
}

}  // namespace

std::vector<std::string> draw_board(const Scene& scene, const Screen& screen) {
  const auto height = std::max<std::size_t>(screen.rows, 1) - 1;
  const bool spaced = screen.rows >= roomy_screen;
  auto lines = top_lines(scene, screen);
  if (spaced) lines.insert(lines.begin(), StyledLine{});
  const std::vector sections{best_section(scene, most_best_rows), running_section(scene, most_other_rows),
                             devices_section(scene, most_other_rows, screen),
                             failures_section(scene, most_failure_rows)};
  const auto shares = share_rows(sections, height - std::min(height, lines.size() + 1), spaced);
  for (std::size_t index = 0; index < sections.size(); ++index) {
    if (shares[index] == 0) continue;
    if (spaced) lines.emplace_back();
    add_section(lines, sections[index], shares[index]);
  }
  const bool has_failures = sections.back().items > 0;
  lines.push_back({{has_failures ? fmt::format("More: {} ID", command_text("why", scene.directory_as_typed))
                                 : "Charts: " + command_text("ui", scene.directory_as_typed),
                    Tint::faint}});
  lines.resize(std::min(lines.size(), height));
  std::vector<std::string> rendered;
  rendered.reserve(lines.size());
  for (const auto& line : lines) rendered.push_back(render_line(line, screen));
  return rendered;
}

}  // namespace perdure

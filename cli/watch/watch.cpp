#include <fmt/format.h>

#include <iostream>
#include <thread>

#include "cli/board/board.hpp"
#include "cli/queries/stored_run.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/status.hpp"
#include "cli/watch/commands.hpp"
#include "cli/watch/terminal.hpp"
#include "host/run_lock.hpp"

namespace perdure {
namespace {

constexpr std::chrono::milliseconds end_check_interval{250};

void wait_while_live(const RunLayout& layout, std::chrono::milliseconds longest) {
  const auto until = std::chrono::steady_clock::now() + longest;
  do {
    std::this_thread::sleep_for(std::min(longest, end_check_interval));
  } while (std::chrono::steady_clock::now() < until && RunLock::is_held(layout.lock()));
}

}  // namespace

int watch_run(const WatchOptions& options) {
  const bool board = shows_a_board(options.display);
  const GpuStatuses unknown;
  BoardPainter painter;
  while (std::cout) {
    const StoredRun run(options.directory);
    const auto& state = run.state();
    if (!run.live() || state.run.ended) {
      std::cout << painter.repaint(status_text(state, run.live(), options.directory), {}) << std::flush;
      break;
    }
    const Scene scene{state, unknown, state.run.last_event_at, options.directory};
    std::cout << (board ? painter.repaint("", draw_board(scene, measure_screen()))
                        : fmt::format("[{}] {}\n", clock_text(state.run.running_time), tally_line(scene)))
              << std::flush;
    wait_while_live(run.layout(), display_interval(options.display, board));
  }
  return EXIT_SUCCESS;
}

}  // namespace perdure

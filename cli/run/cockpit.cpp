#include "cli/run/cockpit.hpp"

#include <fmt/format.h>

#include "cli/queries/stored_run.hpp"
#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"
#include "host/wall_time.hpp"

namespace perdure {

World Cockpit::attach(const World& real, SessionControls controls) {
  controls_ = controls;
  return next_.attach(real, std::move(controls));
}

void Cockpit::on_start() {
  next_.on_start();
  desk_.emplace(options_.layout.orders(), controls_.steer);
  looks_.emplace(display_interval(options_.display, options_.board), [this] { ask_for_a_look(); });
  if (!options_.tensorboard) return;
  mirror_.emplace(options_.layout, [console = controls_.console](const std::string& problem) {
    console->print({"warning: TensorBoard's files are not up to date: " + printable(problem)});
  });
}

void Cockpit::on_commit(std::span<const Event> events, const RunState& state) {
  for (const auto& event : events) {
    if (!std::holds_alternative<SessionStarted>(event.body)) continue;
    const std::scoped_lock lock(mutex_);
    began_at_ = event.time;
  }
  next_.on_commit(events, state);
}

void Cockpit::detach() noexcept {
  looks_.reset();
  desk_.reset();
  mirror_.reset();
  controls_.console->flush();
  next_.detach();
}

void Cockpit::on_gpu_status(const std::string& node, const GpuStatus& status) {
  const std::scoped_lock lock(mutex_);
  gpus_[{node, status.uuid}] = status;
}

void Cockpit::ask_for_a_look() {
  // The session's first line says all that a tally could at the start.
  if (!std::exchange(has_asked_, true) && !options_.board) return;
  controls_.inspect([this](const RunState& state) { display(state); });
}

void Cockpit::display(const RunState& state) {
  const std::scoped_lock lock(mutex_);
  if (!began_at_ || state.run.ended) return;
  const Scene scene{state, gpus_, std::max(wall_time(), state.run.last_event_at),
                    options_.directory_as_typed};
  if (options_.board) return controls_.console->show(draw_board(scene, measure_screen()));
  controls_.console->print({fmt::format("[{}] {}", clock_text(scene.now - *began_at_), tally_line(scene))});
}

}  // namespace perdure

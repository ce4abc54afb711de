#pragma once

#include <mutex>
#include <optional>

#include "cli/board/board.hpp"
#include "cli/export/mirror.hpp"
#include "cli/run/interposer.hpp"
#include "cli/steer/order_desk.hpp"
#include "cli/watch/commands.hpp"

namespace perdure {

/// Lets the user see and steer a session: it shows its progress, takes orders, and feeds TensorBoard.
class Cockpit final : public Interposer {
 public:
  struct Options {
    RunLayout layout;
    std::filesystem::path directory_as_typed;
    DisplayOptions display;
    bool board = false;
    bool tensorboard = false;
  };

  Cockpit(Options options, Interposer& next) : options_(std::move(options)), next_(next) {}

  World attach(const World& real, SessionControls controls) override;
  void on_start() override;
  void on_commit(std::span<const Event> events, const RunState& state) override;
  void detach() noexcept override;

  void on_gpu_status(const std::string& node, const GpuStatus& status);

 private:
  void ask_for_a_look();
  void display(const RunState& state);

  Options options_;
  Interposer& next_;
  SessionControls controls_;
  bool has_asked_ = false;
  std::mutex mutex_;
  GpuStatuses gpus_;
  std::optional<Time> began_at_;
  std::optional<OrderDesk> desk_;
  std::optional<TensorBoardMirror> mirror_;
  std::optional<host::Repeater> looks_;
};

}  // namespace perdure

#pragma once

#include <filesystem>
#include <perdure/schema/process.hpp>
#include <string_view>
#include <vector>

#include "cli/replay/referee.hpp"

namespace perdure {

/// Keeps the signals that `run_in_foreground` listens for from every thread. Call it before any starts.
void hold_replay_signals();

/// On standard error, as one printable line.
void say_in_replay(std::string_view line);

/// Runs each rank as a child that shares this process's terminal, so Ctrl-C is the program's or its
/// debugger's to handle. Checkpoints go to `saves`. Returns the first failing rank's status, as a shell gives
/// it.
int run_in_foreground(const std::vector<ProcessSpec>& ranks, ReplayReferee referee,
                      const std::filesystem::path& saves);

}  // namespace perdure

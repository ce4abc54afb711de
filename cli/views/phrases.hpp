#pragma once

#include <cstdint>
#include <filesystem>
#include <perdure/schema/records.hpp>
#include <string>
#include <string_view>

#include "messages/bytes.hpp"

// Values as people read them. Every result is one line, and safe on a terminal.
namespace perdure {

/// Six significant digits.
std::string number_text(double value);

std::string value_text(const Json& value);

/// "lr=0.01 optim.name=adam", shortened to `limit` characters.
std::string pairs_text(const Json& map, std::size_t limit);

/// "0.5s", "42s", "3m 5s", "2h 10m".
std::string duration_text(Duration duration);

/// "1:02:03".
std::string clock_text(Duration elapsed);

/// "1 trial", "2 trials".
std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending = "s");

/// "1 CPU", "0.5 CPUs".
std::string cpus_text(std::uint64_t milli_cpus);

/// "loss 0.41".
std::string score_text(std::string_view metric, double score);

/// "completed", "stopped by the scheduler", and so on.
std::string state_text(const TrialRecord& trial);

/// What an attempt did: "crashed", "lost its node", and so on.
std::string_view outcome_phrase(Outcome outcome);

/// "No trial can start for now: REASON".
std::string blockage_text(std::string_view reason);

/// Goes above an attempt's output, where those of several are shown.
std::string log_heading(const AttemptRecord& attempt);

/// "perdure VERB DIRECTORY", ready to paste into a shell.
std::string command_text(std::string_view verb, const std::filesystem::path& directory);

}  // namespace perdure

#pragma once

#include <optional>
#include <perdure/schema/process.hpp>
#include <string>
#include <vector>

// What can be told of a program from the words of its command, and the files that they name.
namespace perdure::host {

/// Absolute.
std::vector<std::string> files_named_by(const ProcessSpec& spec);

/// Whether it looks like one that calls `perdure.main`, so that other attempts do well to wait for it.
bool seems_to_use_an_sdk(const ProcessSpec& spec);

/// Why a wrapper script has to run for each attempt, if one has. `own_code` is for the SDK to judge.
std::optional<std::string> find_wrapper_with_own_variables(const ProcessSpec& spec,
                                                           const std::vector<std::string>& own_code);

}  // namespace perdure::host

#pragma once

#include <optional>
#include <perdure/schema/process.hpp>
#include <string>
#include <vector>

// What can be told of a program from the words of its command, and the files that they name.
namespace perdure::host {

/// Absolute. The program is looked up on its PATH, and a word may be an option such as `--config=FILE`.
std::vector<std::string> files_named_by(const ProcessSpec& spec);

/// Whether it looks like one that calls `perdure.main`, so that other attempts do well to wait for it.
bool seems_to_use_an_sdk(const ProcessSpec& spec);

/// Why a wrapper or a compiled program may depend on its attempt before `perdure.main`, if it may. `own_code`
/// begins with the program; if that is source, its SDK can tell more exactly.
std::optional<std::string> find_use_of_own_variables(const ProcessSpec& spec,
                                                     const std::vector<std::string>& own_code);

}  // namespace perdure::host

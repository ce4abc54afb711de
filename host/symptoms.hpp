#pragma once

#include <string_view>

#include "host/signatures.hpp"

// Which lines of a failing program's last words are to be believed. Pure.
namespace perdure::host {

/// Judges an exception's text and traceback, chained causes included.
Diagnosis diagnose_exception(std::string_view text);

/// Judges the end of a program's output, as plain lines. What the program went on from is not blamed.
Diagnosis diagnose_output(std::string_view text);

/// Whether an exception or an output ends with the error of a full disk or quota.
bool blames_full_disk(std::string_view text);

/// Whether an exception, or the end of an output, shows a lost connection to another rank and no error of the
/// program's own.
bool blames_another_rank(std::string_view text);

}  // namespace perdure::host

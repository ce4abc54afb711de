#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <string>

namespace perdure {

/// Names the place of a line, counted from 1, for messages.
using OriginOfLine = std::function<std::string(int line)>;

/// The one document in `text`. A syntax error is refused with its likely cause.
YAML::Node parse_single_document(const std::string& text, const OriginOfLine& origin_of);

/// The refusal of a file that passes `file_limits::values`.
std::string too_many_values();

}  // namespace perdure

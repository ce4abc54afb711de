#pragma once

#include <perdure/schema/settings.hpp>
#include <string>

#include "experiment_file/node.hpp"

namespace perdure {

/// Reads the text after `--set`.
Override parse_override(const std::string& assignment);

/// The flag as it is typed.
std::string flag_of(const std::string& assignment);
std::string flag_of(const Override& change);

/// Puts the value at its key, making the maps that lead there.
void apply_override(Node& document, const Override& change, const std::string& origin);

/// Whether two versions of a file differ in what they say about `key`.
bool is_edited(const Node& before, const Node& after, const std::string& key);

}  // namespace perdure

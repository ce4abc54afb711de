#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "cluster/net/join_file.hpp"

namespace perdure {

/// Reads the join file as it now is: nothing if it is missing, and InputError if it is of no use.
using JoinSource = std::function<std::optional<cluster::JoinFile>()>;

/// A pipe can be read only once, so that is done here, and it then always gives the same.
JoinSource join_source_at(const std::filesystem::path& file);

/// Returns the file as soon as it is there, or nothing once `gives_up` says so, which it is asked several
/// times a second. Throws InputError if the file is of no use.
std::optional<cluster::JoinFile> await_join_file(const JoinSource& source,
                                                 const std::function<bool()>& gives_up);

}  // namespace perdure

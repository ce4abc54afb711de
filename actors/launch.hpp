#pragma once

#include <perdure/run_state.hpp>
#include <perdure/schema/link.hpp>

#include "messages/layout.hpp"

// From a journalled attempt to the process that runs it, in two pure steps: one on the head, one on the node.
namespace perdure {

/// For the trial's running attempt.
Launch launch_of(const Definition& definition, const TrialRecord& trial, std::uint32_t rank);

/// `adapter` is as in the node's `NodeInfo`.
ProcessSpec process_spec_of(const Launch& launch, const RunLayout& layout,
                            const std::filesystem::path& working_directory, const std::string& adapter);

}  // namespace perdure

#pragma once

#include <perdure/run_state.hpp>
#include <string>
#include <string_view>
#include <vector>

// The nodes that agents bring, as people read them. All of it is safe on a terminal.
namespace perdure {

/// "joined with 8 CPUs, 31.0 GiB, 2 GPUs", "is lost: ...". `before` is what the reader last heard, if
/// anything.
std::string node_news(const NodeRecord* before, const NodeRecord& node);

/// The journal's word, except that no agent is attached to a run that is not `running`: that is
/// "disconnected".
std::string_view node_state_name(const NodeRecord& node, bool running);

/// "3 nodes: 2 present, 1 lost".
std::string node_counts_text(const RunState& state, bool running);

/// Totals, and a few of the nodes, those in trouble first. Empty, or ends with a newline.
std::string nodes_paragraph(const RunState& state, bool running);

/// "n1", or for a gang "n1 (2 ranks), n2 (1 rank)".
std::string nodes_of_ranks_text(const std::vector<RankLease>& ranks);

}  // namespace perdure

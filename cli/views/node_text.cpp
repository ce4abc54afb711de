#include "cli/views/node_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "cli/views/phrases.hpp"
#include "cli/views/text.hpp"

namespace perdure {
namespace {

constexpr std::size_t most_listed_nodes = 12;
constexpr std::size_t most_nodes_in_a_line = 4;

struct NodeOffer {
  std::uint64_t milli_cpus = 0;
  std::uint64_t memory = 0;
  std::uint64_t gpus = 0;

  NodeOffer& add(const NodeRecord& node) {
    milli_cpus += node.milli_cpus;
    memory += node.memory;
    gpus += node.gpus;
    return *this;
  }

  [[nodiscard]] std::string text() const {
    auto words = cpus_text(milli_cpus) + ", " + bytes_text(memory);
    return gpus == 0 ? words : words + ", " + counted(gpus, "GPU");
  }
};

/// Empty if there is none.
std::string node_detail_text(std::string_view separator, const NodeRecord& node) {
  constexpr std::size_t longest_detail = 300;
  return node.detail.empty()
             ? ""
             : fmt::format("{}{}", separator, shorten(printable(node.detail), longest_detail));
}

/// The lowest is listed first.
int urgency_of(const NodeRecord* node) {
  if (node->state == NodeState::left) return 3;
  if (node->state == NodeState::present) return node->detail.empty() ? 2 : 0;
  return 1;
}

std::map<std::string, std::uint64_t> running_ranks_by_node(const RunState& state) {
  std::map<std::string, std::uint64_t> ranks;
  for (const auto& [trial, checkpoints] : state.trials) {
    if (trial.state != TrialState::running) continue;
    for (const auto& rank : trial.attempts.back().ranks) ++ranks[rank.node];
  }
  return ranks;
}

}  // namespace

std::string node_news(const NodeRecord* before, const NodeRecord& node) {
  switch (node.state) {
    case NodeState::present:
      if (node.set_aside)
        return "is set aside for a while, or until its agent is restarted" + node_detail_text(": ", node);
      if (before == nullptr || before->state != node.state || before->incarnation != node.incarnation) {
        return fmt::format(
            "{} with {}{}{}", before == nullptr ? "joined" : "joined again", NodeOffer().add(node).text(),
            node.own_disk ? ", working on copies of the files" : "", node_detail_text("; ", node));
      }
      return (before->set_aside ? "is given another chance" : "is present") + node_detail_text("; ", node);
    case NodeState::draining:
      return "is draining, and takes no more trials";
    case NodeState::lost:
      return "is lost" + node_detail_text(": ", node);
    case NodeState::left:
      return "has left" + node_detail_text(": ", node);
  }
  return {};
}

std::string_view node_state_name(const NodeRecord& node, bool running) {
  if (running && node.set_aside) return "set_aside";
  return running || !is_attached(node.state) ? name_of(node.state) : "disconnected";
}

std::string node_counts_text(const RunState& state, bool running) {
  std::map<std::string_view, std::uint64_t> counts;
  for (const auto& [name, node] : state.nodes) ++counts[node_state_name(node, running)];
  std::vector<std::string> parts;
  for (const std::string_view word : {"present", "set_aside", "draining", "disconnected", "lost", "left"}) {
    if (counts.contains(word)) parts.push_back(fmt::format("{} {}", counts.at(word), word));
  }
  return fmt::format("{}: {}", counted(state.nodes.size(), "node"), fmt::join(parts, ", "));
}

std::string nodes_paragraph(const RunState& state, bool running) {
  if (state.nodes.empty()) return {};
  std::vector<const NodeRecord*> nodes;
  NodeOffer offered;
  for (const auto& [name, node] : state.nodes) {
    nodes.push_back(&node);
    if (running && node.state == NodeState::present && !node.set_aside) offered.add(node);
  }
  auto text = "Agents brought " + node_counts_text(state, running);
  text += offered.milli_cpus > 0 ? fmt::format(". Those present offer {}\n", offered.text()) : "\n";

  std::ranges::stable_sort(nodes, {}, urgency_of);
  const auto listed = std::min(nodes.size(), most_listed_nodes);
  auto ranks = running_ranks_by_node(state);
  const std::string_view unit = state.definition.settings.resources.num_workers > 1 ? "rank" : "trial";
  for (const auto* node : std::span(nodes).first(listed)) {
    const auto load =
        running && is_attached(node->state) ? ", running " + counted(ranks[node->name], unit) : "";
    text += fmt::format("  {} ({}): {}{}{}\n", printable(node->name), NodeOffer().add(*node).text(),
                        node_state_name(*node, running), load, node_detail_text("; ", *node));
  }
  if (listed < nodes.size())
    text += fmt::format("  And {} more, which --json lists.\n", nodes.size() - listed);
  return text;
}

std::string nodes_of_ranks_text(const std::vector<RankLease>& ranks) {
  if (ranks.size() == 1) return printable(ranks.front().node);
  std::map<std::string, std::uint64_t> counts;
  std::vector<std::string> names;
  for (const auto& rank : ranks) {
    if (++counts[rank.node] == 1) names.push_back(rank.node);
  }
  if (names.size() > most_nodes_in_a_line)
    return fmt::format("{} nodes ({} ranks)", names.size(), ranks.size());
  for (auto& name : names) name = fmt::format("{} ({})", printable(name), counted(counts[name], "rank"));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace perdure

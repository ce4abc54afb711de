#include <boost/test/unit_test.hpp>

#include "policy/lease_queue.hpp"
#include "search/random.hpp"

namespace perdure::placement_properties {
namespace {

/// Adds up the leases by itself.
void check_nothing_is_leased_twice(const LeaseTable& table, const std::vector<NodeInfo>& nodes) {
  std::map<std::string, std::uint64_t> used;
  for (const auto& [trial, ranks] : table.leases()) {
    for (const auto& rank : ranks) {
      used[rank.node + " cpus"] += rank.milli_cpus;
      used[rank.node + " memory"] += rank.memory;
      for (const auto& gpu : rank.gpus) used[gpu.uuid] += gpu.bytes;
    }
  }
  for (const auto& node : nodes) {
    BOOST_TEST(used[node.name + " cpus"] <= node.milli_cpus);
    BOOST_TEST(used[node.name + " memory"] <= node.memory);
    for (const auto& gpu : node.gpus) BOOST_TEST(used[gpu.uuid] <= gpu.capacity);
  }
}

std::vector<NodeInfo> add_random_nodes(LeaseTable& table, RandomStream& random) {
  std::vector<NodeInfo> nodes(1 + random.up_to(3));
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    auto& node =
        nodes[index] = {"node" + std::to_string(index), static_cast<std::uint32_t>(4000 + random.up_to(8000)),
                        (16 + random.up_to(48)) * gibibyte};
    for (std::uint64_t card = 0, cards = 2 + random.up_to(2); card < cards; ++card)
      node.gpus.push_back(
          {.uuid = node.name + "-" + std::to_string(card), .capacity = (16 + random.up_to(8)) * gibibyte});
    table.add_node(node);
    for (const auto& gpu : node.gpus) {
      GpuStatus status{.uuid = gpu.uuid};
      status.serial = 1;
      table.update(node.name, status);
    }
  }
  return nodes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(placement_properties)

BOOST_AUTO_TEST_CASE(leases_never_pass_what_there_is_and_every_trial_gets_one) {
  constexpr TrialId trials = 40;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    RandomStream random(seed, 0, "placement");
    LeaseTable table;
    const auto nodes = add_random_nodes(table, random);
    const Resources each{.milli_cpus = static_cast<std::uint32_t>(100 + random.up_to(1900)),
                         .memory = (1 + random.up_to(7)) * gibibyte,
                         .gpus = static_cast<std::uint32_t>(random.up_to(1)),
                         .num_workers = static_cast<std::uint32_t>(1 + random.up_to(1))};
    LeaseQueue queue;
    Time now{std::chrono::hours(1)};
    TrialId asked = 0;
    std::size_t granted = 0;
    while (asked < trials || table.held() > 0) {
      if (asked < trials && (table.held() == 0 || random.up_to(2) > 0)) {
        queue.add({asked++, each, 1, Json::object(), {}, (1 + random.up_to(11)) * gibibyte}, now);
      } else {
        table.release(
            std::next(table.leases().begin(), static_cast<std::ptrdiff_t>(random.up_to(table.held() - 1)))
                ->first);
      }
      const auto round = queue.serve(table, now += std::chrono::seconds(1));
      for (const auto& lease : round.grants) {
        BOOST_TEST(lease.ranks.size() == each.num_workers);
        ++granted;
      }
      check_nothing_is_leased_twice(table, nodes);
    }
    BOOST_TEST(granted == trials);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::placement_properties

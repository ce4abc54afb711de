#include <boost/test/unit_test.hpp>

#include "policy/lease_queue.hpp"

using namespace perdure;
using namespace std::chrono_literals;

namespace {

/// One node with CPUs and host memory to spare, and a queue for its cards.
struct Cards {
  LeaseTable table;
  LeaseQueue queue;
  Resources resources{.gpus = 1};
  std::map<TrialId, RankLease> granted;
  std::map<std::string, Wish> wishes;
  std::uint64_t serial = 0;
  Time now{1h};

  explicit Cards(const std::vector<std::uint64_t>& gibibytes) {
    NodeInfo node{"node", 64'000, 256 * gibibyte};
    for (const auto size : gibibytes)
      node.gpus.push_back({.uuid = std::to_string(node.gpus.size()), .capacity = size * gibibyte});
    table.add_node(node);
    for (const auto& gpu : node.gpus) tell({.uuid = gpu.uuid});
  }

  void tell(GpuStatus status) {
    status.serial = ++serial;
    table.update("node", status);
    serve();
  }

  /// Whether the trial has its lease at once. With no peak, it is up to the estimate.
  bool want(TrialId trial, double peak = 0, MemoryNeed need = {}) {
    queue.add({trial, resources, 1, Json::object(), need, scaled(gibibyte, peak)}, now);
    serve();
    return granted.contains(trial);
  }

  void finish(TrialId trial) {
    table.release(trial);
    serve();
  }

  void serve() {
    auto round = queue.serve(table, now += 1s);
    for (const auto& lease : round.grants) granted[lease.trial] = lease.ranks.front();
    wishes = round.wishes;
  }

  [[nodiscard]] GpuLease gpu_of(TrialId trial) const { return granted.at(trial).gpus.at(0); }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(placement)

BOOST_AUTO_TEST_CASE(leases_survive_a_node_that_is_heard_from_late) {
  const Demand third{{333}};
  LeaseTable leases;
  const auto find_room = [&] { return leases.find_room(third, {}, {}); };
  leases.hold({0, {{"a", 500}}});
  BOOST_TEST(!find_room());
  leases.add_node({"a", 1000});
  BOOST_TEST(leases.extent(third.resources).trials == 3U);
  leases.hold({1, find_room().value()});
  BOOST_TEST(!find_room());
  BOOST_CHECK_THROW(leases.hold({1}), std::logic_error);
  leases.release(0);
  BOOST_TEST(find_room().has_value());
}

BOOST_AUTO_TEST_CASE(with_no_peak_known_a_trial_takes_a_card_until_its_lease_is_trimmed) {
  Cards cards({24});
  BOOST_TEST(cards.want(0));
  BOOST_TEST((cards.gpu_of(0) == GpuLease{"0", 24 * gibibyte, true, 24 * gibibyte}));
  BOOST_TEST(cards.granted.at(0).trim.has_value());
  BOOST_TEST(!cards.want(1));
  cards.queue.learn({0, Json::object(), 0, 3 * gibibyte});
  cards.tell({.uuid = "0", .claims = {{{0, 1}, 3 * gibibyte}}});
  BOOST_TEST(!cards.gpu_of(1).alone);
  BOOST_TEST(cards.gpu_of(1).bytes < 7 * gibibyte);
}

BOOST_AUTO_TEST_CASE(trials_spread_over_cards_and_stop_at_max_trials_per_gpu) {
  Cards cards({24, 24});
  cards.resources.max_trials_per_gpu = 2;
  for (TrialId trial = 0; trial < 5; ++trial) BOOST_TEST(cards.want(trial, 1) == (trial < 4));
  BOOST_TEST(cards.gpu_of(0).uuid != cards.gpu_of(1).uuid);
}

BOOST_AUTO_TEST_CASE(what_a_card_has_lost_is_not_leased) {
  const std::pair<GpuStatus, bool> rows[] = {
      {{.outside = 13 * gibibyte}, true},
      {{.outside = 15 * gibibyte}, false},
      {{.returning = 15 * gibibyte}, false},
      {{.claims = {{{7, 1}, 15 * gibibyte}}}, false},
      {{.rivals = {.claimed = 15 * gibibyte, .tenants = 1}}, false},
      {{.rivals = {.claimed = gibibyte, .tenants = 1, .alone = true}}, false},
      {{.rivals = {.wish = Wish{15 * gibibyte, Time{1min}}}}, false},
      {{.rivals = {.wish = Wish{15 * gibibyte, Time{2h}}}}, true},
      {{.exclusive = true, .returning = gibibyte}, false},
      {{.health = GpuHealth::busy}, false},
      {{.health = GpuHealth::quarantined}, false},
  };
  for (std::size_t row = 0; auto [status, fits] : rows) {
    Cards cards({24});
    status.uuid = "0";
    cards.tell(status);
    BOOST_TEST(cards.want(0, 9, {.gpu_floor = 10 * gibibyte}) == fits, "row " << row);
    ++row;
  }
}

BOOST_AUTO_TEST_CASE(four_quarters_fit_beside_a_desktop) {
  Cards cards({8});
  cards.resources.gpu_memory = {.kind = GpuMemoryKind::share, .share = 0.25};
  cards.tell({.uuid = "0", .outside = 700 * mebibyte});
  for (TrialId trial = 0; trial < 3; ++trial) BOOST_TEST(cards.want(trial));
  cards.tell({.uuid = "0", .outside = 720 * mebibyte});
  BOOST_TEST(cards.want(3));
  BOOST_TEST(!cards.want(4));
}

BOOST_AUTO_TEST_CASE(small_trials_overtake_a_large_one_only_so_often) {
  for (const std::uint32_t gpus : {1U, 2U}) {
    Cards cards({24, 24});
    cards.resources.gpus = gpus;
    std::vector<TrialId> running;
    for (TrialId trial = 0; trial < 8 / gpus; ++trial) {
      BOOST_TEST(cards.want(trial, 5));
      running.push_back(trial);
    }
    constexpr TrialId large = 10;
    BOOST_TEST(!cards.want(large, 20));
    BOOST_TEST(cards.wishes.size() == gpus);
    TrialId next = large + 1;
    for (std::size_t oldest = 0; !cards.granted.contains(large) && next < 100; ++next) {
      cards.finish(running.at(oldest++));
      if (cards.want(next, 5)) running.push_back(next);
    }
    BOOST_TEST(cards.granted.contains(large));
    BOOST_TEST(cards.granted.contains(large + 1));
    BOOST_TEST(next < 30U);
  }
}

BOOST_AUTO_TEST_CASE(a_wait_is_explained_though_a_broken_card_has_kept_its_memory) {
  Cards cards({24});
  cards.tell({.uuid = "0", .health = GpuHealth::quarantined, .detail = "lost", .returning = gibibyte});
  BOOST_TEST(!cards.want(0, 0));
  BOOST_TEST(cards.queue.find_blockage(cards.table).value().ends_with("GPU 0 is quarantined (lost)"));
}

BOOST_AUTO_TEST_CASE(a_trial_that_waits_for_a_stranger_holds_up_nobody) {
  Cards cards({24});
  cards.tell({.uuid = "0", .outside = 12 * gibibyte});
  BOOST_TEST(!cards.want(0, 0, {.gpu_floor = 20 * gibibyte}));
  BOOST_TEST(cards.queue.find_blockage(cards.table).value() ==
             "trial 0 waits for 20.0 GiB of GPU memory: GPU 0 has 12.0 GiB of 24.0 GiB free");
  BOOST_TEST(cards.wishes.empty());
  BOOST_TEST(cards.queue.capacity(cards.table, cards.resources).trials == 3U);
  for (TrialId trial = 1; trial < 20; ++trial) {
    BOOST_TEST(cards.want(trial, 10));
    cards.finish(trial);
  }
  cards.tell({.uuid = "0"});
  BOOST_TEST(cards.granted.contains(0));
}

BOOST_AUTO_TEST_CASE(a_guess_makes_do_with_what_a_stranger_leaves) {
  Cards cards({24});
  cards.tell({.uuid = "0", .outside = 4 * gibibyte});
  BOOST_TEST(cards.want(0, 0, {.gpu = 30 * gibibyte}));
  BOOST_TEST((cards.gpu_of(0) == GpuLease{"0", 20 * gibibyte, true, 24 * gibibyte}));
}

BOOST_AUTO_TEST_CASE(a_trial_is_squeezed_into_what_is_left_but_not_below_its_likely_peak) {
  Cards cards({24});
  cards.queue.learn({9, Json::object(), 0, 6 * gibibyte});
  BOOST_TEST(cards.want(0, 16));
  BOOST_TEST(cards.want(1));
  BOOST_TEST(cards.gpu_of(0).bytes + cards.gpu_of(1).bytes == 24 * gibibyte);
  cards.finish(1);
  BOOST_TEST(cards.want(2, 2));
  BOOST_TEST(!cards.want(3));
}

BOOST_AUTO_TEST_CASE(a_need_beyond_every_card_gets_the_largest_alone) {
  Cards cards({12, 24});
  cards.tell({.uuid = "1", .outside = gibibyte});
  BOOST_TEST(cards.want(0, 0, {.gpu = 100 * gibibyte}));
  BOOST_TEST((cards.gpu_of(0) == GpuLease{"1", 23 * gibibyte, true, 24 * gibibyte}));
}

BOOST_AUTO_TEST_CASE(host_memory_is_a_share_until_peaks_show_that_trials_need_more) {
  Cards cards({});
  cards.resources = {};
  BOOST_TEST(cards.want(0));
  BOOST_TEST(cards.granted.at(0).memory > scaled(4 * gibibyte, 0.99));
  for (TrialId trial = 0; trial < 10; ++trial) cards.queue.learn({trial, Json::object(), 100 * gibibyte});
  BOOST_TEST(cards.want(11));
  BOOST_TEST(cards.want(12));
  BOOST_TEST(!cards.want(13));
}

BOOST_AUTO_TEST_SUITE_END()

#include <boost/test/unit_test.hpp>

#include "policy/head_watch.hpp"
#include "policy/heartbeat.hpp"
#include "policy/roster.hpp"

using namespace perdure;
using namespace std::chrono_literals;

namespace {

std::string told(const Roster::NodeChanges& changes) {
  std::string text;
  for (const auto& node : changes)
    text.append(text.empty() ? "" : " ").append(name_of(node.state)).append(std::to_string(node.incarnation));
  return text;
}

struct Membership {
  ClusterSettings cluster{.node_timeout = 30s, .head_timeout = 5min};
  Roster roster;
  HeadWatch watch{cluster, 1min};
  Time now{1h};

  std::string beat(std::uint64_t incarnation, bool draining = false) {
    return told(roster.hear(incarnation, {{"a", 1000}, draining}, {}, now));
  }

  std::string stay_silent(Duration length) {
    std::string changes;
    for (const auto end = now + length; now < end; now += heartbeat_interval(cluster))
      changes += told(roster.count_silence(cluster, now));
    return changes;
  }

  /// How long the agent goes on beating, and what it does then.
  std::pair<std::int64_t, HeadWatch::Duty> beat_until_done(bool idle, bool is_answered) {
    for (const auto start = now;; now = watch.next_duty(idle)) {
      const auto duty = watch.take_duty(now, idle);
      if (duty != HeadWatch::Duty::beat) return {(now - start) / 1s, duty};
      if (is_answered) watch.hear_from_head({cluster.node_timeout, cluster.head_timeout, 1min});
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(membership, Membership)

BOOST_AUTO_TEST_CASE(a_node_is_lost_after_its_timeout_and_not_before) {
  BOOST_TEST(beat(1) == "present1");
  BOOST_TEST(stay_silent(30s).empty());
  BOOST_TEST(beat(1).empty());
  BOOST_TEST(stay_silent(30s).empty());
  BOOST_TEST(stay_silent(2s) == "lost1");
  BOOST_TEST(stay_silent(1h).empty());
}

BOOST_AUTO_TEST_CASE(a_node_that_is_set_aside_gets_another_chance) {
  beat(1);
  roster.set_aside("a", "its disk is full", now);
  const auto since = now;
  while (roster.find("a")->set_aside && now < since + 1h) {
    beat(1);
    stay_silent(10s);
  }
  BOOST_TEST((now - since) / 1min == 10);
  BOOST_TEST(roster.counts_on("a", 1));
}

BOOST_AUTO_TEST_CASE(a_head_that_was_frozen_blames_no_node) {
  beat(1);
  now += 1h;
  BOOST_TEST(stay_silent(4s).empty());
}

BOOST_AUTO_TEST_CASE(a_lost_incarnation_is_disowned_for_good) {
  beat(1);
  stay_silent(1min);
  BOOST_TEST(beat(1).empty());
  BOOST_TEST(!roster.counts_on("a", 1));
  BOOST_TEST(std::holds_alternative<Disown>(roster.reply_to("a", 1, {}).body));
  BOOST_TEST(beat(2) == "present2");
  BOOST_TEST(std::holds_alternative<Acknowledge>(roster.reply_to("a", 2, {}).body));
}

BOOST_AUTO_TEST_CASE(an_agent_that_is_started_again_ends_its_predecessor_at_once) {
  beat(1);
  BOOST_TEST(beat(5) == "lost1 present5");
  BOOST_TEST(beat(1).empty());
}

BOOST_AUTO_TEST_CASE(an_agent_whose_clock_went_back_is_told_what_number_to_pass) {
  beat(5);
  BOOST_TEST(beat(3).empty());
  BOOST_TEST(std::get<Disown>(roster.reply_to("a", 3, {}).body).newest == 5U);
}

BOOST_AUTO_TEST_CASE(a_draining_node_leaves_with_its_last_lease) {
  beat(1);
  BOOST_TEST(beat(1, true) == "draining1");
  BOOST_TEST(beat(1, false).empty());
  BOOST_TEST(told(roster.see_off_drained([](const auto&) { return true; }, now)).empty());
  BOOST_TEST(told(roster.see_off_drained([](const auto&) { return false; }, now)) == "left1");
}

BOOST_AUTO_TEST_CASE(a_node_that_is_too_small_says_why) {
  const auto changes = roster.hear(1, {{"a", 1000}}, {.milli_cpus = 4000}, now);
  BOOST_TEST(changes.at(0).detail == "each trial asks for 4 CPUs, but it has 1.");
}

BOOST_AUTO_TEST_CASE(an_agent_gives_up_after_the_heads_timeout) {
  BOOST_TEST((beat_until_done(false, false) == std::pair(300L, HeadWatch::Duty::give_up)));
}

BOOST_AUTO_TEST_CASE(a_drain_ends_in_bounded_time) {
  struct Case {
    bool idle, is_answered;
    std::int64_t seconds;
  };
  for (const auto& [idle, is_answered, seconds] :
       {Case{true, true, 1}, {false, false, 30}, {false, true, 90}}) {
    watch = HeadWatch(cluster, 1min);
    watch.drain(now);
    BOOST_TEST((beat_until_done(idle, is_answered) == std::pair(seconds, HeadWatch::Duty::leave)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

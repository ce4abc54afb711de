#include <boost/test/unit_test.hpp>
#include <thread>
#include <tuple>

#include "search/random.hpp"
#include "sim/virtual_journal.hpp"
#include "storage/rocksdb_store.hpp"
#include "test/support/temp_directory.hpp"

namespace perdure::test {
namespace {

using namespace std::string_literals;

struct RealJournal {
  TempDirectory directory;
  std::unique_ptr<JournalStore> store = make_rocksdb_store(directory.path() / "journal");

  void replace_process() { store = make_rocksdb_store(directory.path() / "journal"); }
};

struct SimulatedJournal {
  std::unique_ptr<JournalStore> store = std::make_unique<sim::VirtualJournal>();

  void replace_process() {}
};

using JournalRigs = std::tuple<RealJournal, SimulatedJournal>;

template <class Rig>
struct OpenJournal : Rig {
  OpenJournal() { this->store->open(); }

  void write(const std::vector<StoreWrite>& batch, bool sync = false) { this->store->write(batch, sync); }

  /// Such as "a=1 b=2 ".
  std::string read(std::string_view first = "", std::string_view last = "\xff\xff") {
    std::string text;
    this->store->scan(first, last, [&](std::string_view key, std::string_view value) {
      text.append(key).append("=").append(value).append(" ");
    });
    return text;
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(journal_store)

BOOST_AUTO_TEST_CASE_TEMPLATE(it_starts_empty_and_takes_an_empty_batch, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.write({}, /*sync=*/true);
  journal.write({{"absent", std::nullopt}});
  BOOST_TEST(journal.read() == "");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_sync_by_itself_changes_nothing_that_can_be_read, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.store->sync();
  journal.write({{"a", "1"}});
  journal.store->sync();
  journal.write({{"b", "2"}}, /*sync=*/true);
  BOOST_TEST(journal.read() == "a=1 b=2 ");
}

BOOST_AUTO_TEST_CASE(the_real_store_is_synced_beside_writes_and_reopenings) {
  OpenJournal<RealJournal> journal;
  std::jthread syncer([&](const std::stop_token& stop) {
    for (int syncs = 0; syncs < 500 && !stop.stop_requested(); ++syncs) journal.store->sync();
  });
  for (int count = 1; count <= 200; ++count) {
    journal.write({{"count", std::to_string(count)}}, /*sync=*/count % 10 == 0);
    if (count % 70 == 0) journal.store->open();
  }
  BOOST_TEST(journal.read() == "count=200 ");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_scan_is_ordered_and_leaves_out_its_last_key, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.write({{"c", "3"}, {"a", "1"}, {"b", "2"}, {"bb", "22"}});
  const std::vector<std::tuple<std::string, std::string, std::string>> rows{
      {"", "z", "a=1 b=2 bb=22 c=3 "},
      {"b", "c", "b=2 bb=22 "},
      {"b", "b\0"s, "b=2 "},
      {"ab", "ba", "b=2 "},
      {"b", "b", ""},
      {"c", "a", ""},
      {"d", "z", ""},
  };
  for (const auto& [first, last, expected] : rows) BOOST_TEST(journal.read(first, last) == expected);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(keys_and_values_are_unsigned_bytes, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.write({{"\x80", "\xff"}, {"\x7f", "x\0y"s}, {"\0"s, ""}});
  BOOST_TEST(journal.read() == "\0= \x7f=x\0y \x80=\xff "s);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_last_write_in_a_batch_wins, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.write({{"a", "1"}, {"a", "2"}, {"b", "1"}, {"b", std::nullopt}, {"c", std::nullopt}, {"c", "3"}});
  BOOST_TEST(journal.read() == "a=2 c=3 ");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_visitor_may_throw, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  journal.write({{"a", "1"}});
  BOOST_CHECK_THROW(journal.store->scan("", "z", [](auto, auto) { throw std::domain_error("no"); }),
                    std::domain_error);
  journal.store->open();
  BOOST_TEST(journal.read() == "a=1 ");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(synced_or_not_every_batch_outlives_its_process, Rig, JournalRigs) {
  OpenJournal<Rig> journal;
  std::map<std::string, std::string> model;
  RandomStream random(1, 0, "writes");
  for (int turn = 1; turn <= 200; ++turn) {
    const auto kept = std::to_string(random.up_to(20));
    const auto erased = std::to_string(random.up_to(20));
    journal.write({{kept, std::to_string(turn)}, {erased, std::nullopt}}, /*sync=*/random.up_to(9) == 0);
    model[kept] = std::to_string(turn);
    model.erase(erased);
    if (turn % 40 == 0) journal.replace_process();
    if (turn % 20 == 0) journal.store->open();

    std::string expected;
    for (const auto& [key, value] : model) expected.append(key).append("=").append(value).append(" ");
    BOOST_TEST_REQUIRE(journal.read() == expected);
  }
}

// test/power_loss holds the real store to the same.
BOOST_AUTO_TEST_CASE(simulated_power_loss_keeps_what_is_synced_and_a_prefix_of_the_rest) {
  const std::vector<std::string> expected{"a=1 b=1 ", "a=3 ", "a=3 c=4 ", "a=3 c=4 "};
  for (std::size_t surviving = 0; surviving < expected.size(); ++surviving) {
    for (const bool by_opening : {false, true}) {
      OpenJournal<SimulatedJournal> journal;
      journal.write({{"a", "1"}});
      journal.write({{"b", "1"}}, /*sync=*/!by_opening);
      if (by_opening) journal.store->open();
      journal.write({{"a", "2"}, {"b", std::nullopt}, {"a", "3"}});
      journal.write({{"c", "4"}});
      dynamic_cast<sim::VirtualJournal&>(*journal.store).lose_power(surviving);
      BOOST_TEST(journal.read() == expected[surviving]);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

// Here every lock reaches every holder, so other hosts are played by leases alone.

#include <atomic>
#include <boost/test/unit_test.hpp>

#include "host/run_lease.hpp"
#include "host/run_lock.hpp"
#include "messages/seams.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

using namespace std::chrono_literals;

constexpr LockListeners never_waits{[](const std::string& why) { BOOST_ERROR(why); }};

struct Leases : Scratch {
  const std::filesystem::path lock = folder / "lock";
  const std::filesystem::path file = folder / "lock.lease";
  const host::LeaseHolder here{"here", "boot-a", 1, 100};
  const host::LeaseHolder there{"there", "boot-b", 2, 200, "77"};
  std::atomic<int> supersessions = 0;

  /// Renews all the time, and takes over nothing that is renewed.
  static constexpr host::LeaseTerms lively{5ms, 60s, 60s, 60s};
  /// Never renews unasked, as if it were frozen, and takes over at once.
  static constexpr host::LeaseTerms frozen{1h, 0ms, 0ms, 0ms};

  std::unique_ptr<host::RunLease> take(const host::LeaseHolder& self, host::LeaseTerms terms) {
    return host::RunLease::take(file, {self, [this] { ++supersessions; }, {}, terms});
  }

  void leave_dead_lease(const host::LeaseHolder& holder, std::chrono::seconds age) {
    auto lease = take(holder, frozen);
    const auto text = read_file(file);
    lease.reset();
    write_file(file, text);
    std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now() - age);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(run_lease, Leases)

BOOST_AUTO_TEST_CASE(a_holder_on_another_host_keeps_the_lock_until_it_lets_go) {
  write_file(lock, "");
  auto lease = take(there, lively);
  BOOST_TEST(RunLock::is_held(lock));
  BOOST_TEST(!RunLock::try_acquire(lock).has_value());
  BOOST_TEST(RunLock::holder(lock) == "process 200 on there (Slurm job 77)");

  lease.reset();
  BOOST_TEST(!RunLock::is_held(lock));
  BOOST_TEST(RunLock::try_acquire(lock, never_waits).has_value());
  BOOST_TEST(!std::filesystem::exists(file));
}

BOOST_AUTO_TEST_CASE(a_lease_that_is_renewed_is_live_however_old_it_looks) {
  const auto lease = take(there, lively);
  BOOST_TEST(host::is_leased_elsewhere(file, here, {.trust = 60s, .most_patience = 0ms}));
  BOOST_TEST(!take(here, {.least_patience = 2s, .most_patience = 2s}));
}

BOOST_AUTO_TEST_CASE(a_lease_that_stands_still_is_taken_over) {
  for (const auto age : {-2min, 2min, 60min}) {
    leave_dead_lease(there, age);
    BOOST_TEST(!host::is_leased_elsewhere(file, here, {.trust = 1ms}));
    const auto lease = take(here, frozen);
    BOOST_TEST((lease && host::read_lease(file)->holder->host == "here"));
  }
}

BOOST_AUTO_TEST_CASE(only_other_machines_wait) {
  const auto from_here = [&](const std::optional<host::LeaseHolder>& holder, std::chrono::milliseconds age) {
    return host::is_from_here({"", holder, age}, here, 1h);
  };
  BOOST_TEST(from_here({{"here", "boot-a", 9}}, 0s), "a copy of the directory");
  BOOST_TEST(from_here({{"container", "boot-a", 1}}, 0s), "another container");
  BOOST_TEST(from_here({{"here", "earlier boot", 1}}, 2h), "after a reboot");
  BOOST_TEST(from_here({}, 2h), "emptied by power loss");
  BOOST_TEST(!from_here({{"here", "boot-b", 1}}, 0s), "a namesake");
  BOOST_TEST(!from_here(there, 2h));
}

BOOST_AUTO_TEST_CASE(age_and_a_requeue_shorten_the_wait_but_never_end_it) {
  auto requeued = here;
  requeued.slurm_job = there.slurm_job;
  requeued.slurm_restarts = 1;
  BOOST_TEST((host::patience_for({"", there, 0s}, here, {}) == 20s));
  BOOST_TEST((host::patience_for({"", there, -1h}, here, {}) == 20s));
  BOOST_TEST((host::patience_for({"", there, 1h}, here, {}) == 5s));
  BOOST_TEST((host::patience_for({"", there, 0s}, requeued, {}) == 5s));
}

BOOST_AUTO_TEST_CASE(a_frozen_holder_learns_that_it_was_superseded) {
  auto sleeper = take(there, frozen);
  BOOST_TEST(sleeper->confirm());
  const auto successor = take(here, frozen);
  BOOST_TEST(!sleeper->confirm());
  sleeper.reset();
  BOOST_TEST(successor->confirm());
  BOOST_TEST(supersessions == 1);
}

BOOST_AUTO_TEST_CASE(it_learns_so_even_if_its_successor_has_ended) {
  const auto sleeper = take(there, frozen);
  take(here, frozen);
  BOOST_TEST(!sleeper->confirm());
}

BOOST_AUTO_TEST_CASE(a_lease_outlasts_being_deleted_and_follows_its_directory) {
  std::filesystem::create_directory(folder / "old");
  auto lease = host::RunLease::take(folder / "old/lease", {there, [&] { ++supersessions; }, {}, lively});
  std::filesystem::rename(folder / "old", folder / "new");
  std::filesystem::remove(folder / "new/lease");
  BOOST_TEST(eventually([&] { return std::filesystem::exists(folder / "new/lease"); }));
  lease.reset();
  BOOST_TEST(std::filesystem::is_empty(folder / "new"));
  BOOST_TEST(supersessions == 0);
}

BOOST_AUTO_TEST_CASE(a_copy_of_a_live_directory_is_free_at_once) {
  const auto original = RunLock::try_acquire(lock);
  const Scratch copy;
  std::filesystem::copy(folder, copy.folder);
  BOOST_TEST(!RunLock::is_held(copy.folder / "lock"));
  BOOST_TEST(RunLock::try_acquire(copy.folder / "lock", never_waits).has_value());
}

BOOST_AUTO_TEST_CASE(the_fence_throws_once_another_host_has_taken_over) {
  const auto held = RunLock::try_acquire(lock);
  const auto fence = held.value().fence();
  fence();
  const auto successor = take(there, frozen);
  BOOST_TEST_REQUIRE(successor.get() != nullptr);
  BOOST_TEST(eventually([&] {
    try {
      fence();
      return false;
    } catch (const StorageError&) {
      return true;
    }
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

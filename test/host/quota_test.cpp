// NFS takes writes that there is no room for, and fails the closing of the file.

#include <sys/syscall.h>

#include <boost/test/unit_test.hpp>
#include <future>

#include "host/keeper/files.hpp"
#include "host/keeper/log_file.hpp"
#include "host/run_lease.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

/// The few descriptors that `work` opens stay open.
template <class Work>
auto where_closing_fails(int error, Work work) {
  const auto on_its_own_thread = [&] {
    if (!fail_system_calls({SYS_close}, error)) throw std::logic_error("the kernel takes no filter");
    return work();
  };
  return std::async(std::launch::async, on_its_own_thread).get();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(quota, Scratch)

BOOST_AUTO_TEST_CASE(a_log_that_found_no_room_says_so) {
  for (const int error : {ENOSPC, EDQUOT, EIO}) {
    host::LogFile log(folder / "log");
    log.append("words");
    BOOST_TEST(!log.met_full_disk());
    BOOST_TEST(where_closing_fails(error, [&] { return log.met_full_disk(); }) == (error != EIO), error);
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_found_no_room_is_not_passed_to_a_program) {
  const auto create = [&] { host::create_file(folder / "params.json", "{}"); };
  const auto is_for_the_quota = [](const std::system_error& error) { return error.code().value() == EDQUOT; };
  BOOST_CHECK_EXCEPTION(where_closing_fails(EDQUOT, create), std::system_error, is_for_the_quota);
}

BOOST_AUTO_TEST_CASE(a_lease_that_found_no_room_is_written_later) {
  const auto file = folder / "lease";
  const host::LeaseOptions options{.self = {"here", "boot", 1, 100},
                                   .terms = {.renewal = std::chrono::hours(1), .trust = {}}};
  const auto lease = where_closing_fails(EDQUOT, [&] { return host::RunLease::take(file, options); });
  // It would be empty, and the next renewal would take it for another host's.
  BOOST_TEST(!std::filesystem::exists(file));
  BOOST_TEST(lease->confirm());
  BOOST_TEST(host::read_lease(file).value().holder.value().host == "here");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include "host/warm/fork_safety.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <boost/test/unit_test.hpp>

// What no process on a machine without a GPU can show. The rest is tested end to end.
namespace perdure::test {
namespace {

host::ForkHazards harmless_program() {
  return {.descriptors = {{0, "/dev/null", S_IFCHR, O_RDWR},
                          {1, "pipe:[7]", S_IFIFO, O_WRONLY},
                          {2, "pipe:[7]", S_IFIFO, O_WRONLY},
                          {3, "socket:[8]", S_IFSOCK, O_RDWR}}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fork_safety)

BOOST_AUTO_TEST_CASE(an_open_gpu_is_named_before_the_threads_and_pipes_that_come_with_it) {
  for (const auto* device : {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/kfd", "/dev/dxg"}) {
    auto program = harmless_program();
    program.other_threads = {"cuda-EvtHandlr"};
    program.descriptors.push_back({4, "pipe:[9]", S_IFIFO, O_RDONLY});
    program.descriptors.push_back({5, device, S_IFCHR, O_RDWR});
    BOOST_TEST(host::why_unsafe_to_fork(program).value_or("").find("initialises CUDA") != std::string::npos);
  }
}

BOOST_AUTO_TEST_CASE(an_allocators_background_thread_is_no_obstacle) {
  auto program = harmless_program();
  program.other_threads = {"jemalloc_bg_thd"};
  BOOST_TEST(host::why_unsafe_to_fork(program).value_or("safe") == "safe");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

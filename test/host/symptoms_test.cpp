#include "host/symptoms.hpp"

#include <boost/test/unit_test.hpp>
#include <csignal>

#include "host/exits.hpp"
#include "host/keeper/output_tail.hpp"
#include "host/process_launcher.hpp"
#include "host/text.hpp"
#include "messages/bytes.hpp"
#include "test/host/fixtures.hpp"

namespace perdure::test {
namespace {

constexpr const char* torch_oom = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n";

std::string python_traceback(const std::string& error, const std::string& source = "step()") {
  return "Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n    " + source +
         "\n" + error + "\n";
}

std::string times(int count, const std::string& line) {
  std::string text;
  for (int index = 0; index < count; ++index) text += line + "\n";
  return text;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(symptoms, Bench)

BOOST_AUTO_TEST_CASE(each_signature_is_known_in_an_exception_and_in_output) {
  using enum Symptom;
  struct Row {
    Symptom symptom;
    std::string line;
    std::uint64_t requested = 0;
  };
  const std::vector<Row> rows{
      {gpu_oom, torch_oom, 2 * gibibyte},
      {gpu_oom, "RuntimeError: CUDA out of memory. Tried to allocate 20.50 MiB (GPU 0; 8.00 GiB", 41 << 19},
      {gpu_oom, "RuntimeError: CUDA out of memory. Tried to allocate 1.50 KiB.", 1536},
      {gpu_oom, "RuntimeError: CUDA out of memory. Tried to allocate 512 bytes.", 512},
      {gpu_oom, "RuntimeError: CUDA out of memory. Tried to allocate more than 1EB memory.", scaled(1, 1e18)},
      {gpu_oom, "torch.cuda.OutOfMemoryError: Allocation on device"},
      {gpu_oom, "c10::OutOfMemoryError: no room"},
      {gpu_oom, "torch.AcceleratorError: CUDA error: out of memory"},
      {gpu_oom, "cudaMalloc failed: out of memory"},
      {gpu_oom, "cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY"},
      {gpu_oom, "what():  std::bad_alloc: cudaErrorMemoryAllocation"},
      {gpu_oom, "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"},
      {gpu_oom, "RuntimeError: cuDNN error: CUDNN_STATUS_ALLOC_FAILED"},
      {gpu_oom, "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"},
      {gpu_oom, "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED. This error may appear if"},
      {gpu_oom,
       R"(RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":995)"},
      {unknown, R"(RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at "PeerToPeerAccess.cpp":83)"},
      {gpu_oom, "NCCL WARN Cuda failure 2 'out of memory'"},
      {gpu_oom, "errors_impl.ResourceExhaustedError: Graph execution error:"},
      {gpu_oom, "OOM when allocating tensor with shape[8] and type float on /device:GPU:0"},
      {gpu_oom, "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 4096 bytes.", 4096},
      {gpu_oom, "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 2.50GiB.", 5 * gibibyte / 2},
      {gpu_oom, "Out of memory allocating 1,000,448 bytes (allocated so far: 512 bytes).", 1'000'448},
      {gpu_busy, "RuntimeError: CUDA error: all CUDA-capable devices are busy or unavailable"},
      {gpu_busy, "RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable"},
      {gpu_fault, "RuntimeError: CUDA error: uncorrectable ECC error encountered"},
      {gpu_fault, "GPU has fallen off the bus."},
      {host_oom, "MemoryError"},
      {host_oom, "_ArrayMemoryError: Unable to allocate 3.00 TiB for an array with shape", 3072 * gibibyte},
      {host_oom, "terminate called after throwing an instance of 'std::bad_alloc'"},
      {host_oom, "RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried to allocate 64 bytes.",
       64},
      {host_oom, "OSError: [Errno 12] Cannot allocate memory"},
      {host_oom, "OOM when allocating tensor with shape[8] and type float on /device:CPU:0"},
      {host_oom, "java.lang.OutOfMemoryError: Java heap space"},
      {unknown, "RuntimeError: CUDA error: an illegal memory access was encountered"},
      {unknown, "RuntimeError: CUDA error: device-side assert triggered"},
      {unknown, "ImportError: libgomp.so.1: cannot allocate memory in static TLS block"},
      {unknown, "AttributeError: module 'torch' has no attribute 'OutOfMemoryError'"},
      {unknown, "ResourceExhaustedError: data.tfrecord; Too many open files"},
      {unknown, "ResourceExhaustedError: model.ckpt; No space left on device"},
      {unknown, "ResourceExhaustedError: model.ckpt; Disk quota exceeded"},
  };
  for (const auto& row : rows) {
    BOOST_TEST_CONTEXT(row.line) {
      for (const auto& found :
           {host::diagnose_exception(python_traceback(row.line)), host::diagnose_output(row.line)}) {
        BOOST_TEST(name_of(found.symptom) == name_of(row.symptom));
        BOOST_TEST(found.requested == row.requested);
        BOOST_TEST(!found.at_limit);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_figures_tell_the_cap_from_a_full_device) {
  const auto check = [](const std::string& free, const std::string& held, bool at_limit) {
    const std::string start = "CUDA out of memory. Tried to allocate 1.00 GiB";
    const auto old_wording = start + " (GPU 0; 24.00 GiB total capacity; 1.00 GiB already allocated; " +
                             free + " free; 6.00 GiB allowed; " + held + " reserved in total by PyTorch)";
    const auto new_wording = start + ". GPU 0 has a total capacity of 24.00 GiB of which " + free +
                             " is free. 6.00 GiB allowed; Of the allocated memory 2.00 MiB is allocated by " +
                             "PyTorch, and " + held + " is reserved by PyTorch but unallocated.";
    BOOST_TEST(host::diagnose_wording(old_wording).at_limit == at_limit, old_wording);
    BOOST_TEST(host::diagnose_wording(new_wording).at_limit == at_limit, new_wording);
  };
  check("12.00 GiB", "5.50 GiB", true);
  check("300.00 MiB", "3.00 GiB", false);
  check("0 bytes", "3.00 GiB", false);
  check("300.00 MiB", "5.50 GiB", true);  // The cap is asked first.
}

BOOST_AUTO_TEST_CASE(only_what_the_program_died_of_is_blamed) {
  const std::string chained = "\nDuring handling of the above exception, another exception occurred:\n\n";
  const auto oom = python_traceback(torch_oom);
  const std::vector<std::tuple<std::string, std::string, bool>> rows{
      {"a few last lines", oom + times(5, "closing the data set"), true},
      {"a C++ stack",
       "terminate called after throwing an instance of 'c10::OutOfMemoryError'\n  what():  no room\n" +
           times(200, "frame #1: c10::Error::Error() + 0x57 (0x7f in libc10.so)"),
       true},
      {"torchrun",
       std::string("[rank0]: ") + torch_oom + python_traceback("RuntimeError: Connection closed by peer") +
           python_traceback("errors.ChildFailedError: ") + times(100, "  exitcode  : 1 (pid: 7)"),
       true},
      {"a chain", oom + chained + python_traceback("ValueError: no model"), true},
      {"a destructor", oom + "Exception ignored in: <function>\n" + python_traceback("TypeError: None"),
       true},
      {"training went on", oom + times(30, "  step 7 loss 0.5"), false},
      {"another exception", oom + "retrying\n" + python_traceback("ValueError: no model"), false},
      {"another rank-prefixed one", std::string(torch_oom) + "[rank1]: KeyError: 'lr'", false},
      {"another C++ exception",
       std::string(torch_oom) +
           "terminate called after throwing an instance of 'std::out_of_range'\n  what():  at",
       false},
      {"its own CUDA error", std::string(torch_oom) + "kernel: an illegal memory access was encountered",
       false},
      {"source", python_traceback("NameError: e", R"(if "CUDA out of memory" in str(e):)"), false},
  };
  for (const auto& [name, output, blamed] : rows) {
    BOOST_TEST((host::diagnose_output(output).symptom == Symptom::gpu_oom) == blamed, name);
  }
  BOOST_TEST(!host::diagnose_exception(python_traceback("NameError: e", "log('CUDA out of memory', e)")));
  BOOST_TEST(!host::diagnose_exception(python_traceback("TypeError: no", "MemoryError")));
  BOOST_TEST(host::diagnose_exception(oom + chained + python_traceback("MemoryError")).requested ==
             2 * gibibyte);
}

BOOST_AUTO_TEST_CASE(old_output_is_not_among_the_last_words) {
  const auto at = [](int seconds) {
    return host::OutputTail::Clock::time_point(std::chrono::seconds(seconds));
  };
  host::OutputTail tail;
  tail.append("early\n", at(0));
  tail.append("late\n", at(50));
  BOOST_TEST(tail.last_words(at(55)) == "early\nlate");
  BOOST_TEST(tail.last_words(at(100)) == "late");
  BOOST_TEST(tail.last_words(at(3600)) == "");
  BOOST_TEST(tail.lines() == "early\nlate");
}

BOOST_AUTO_TEST_CASE(a_failing_programs_output_is_judged_past_its_tail) {
  write_file(folder / "words", torch_oom + times(1000, "frame #1: " + std::string(100, 'f')));
  const auto exit = run(shell("cat words; exit 1"));
  BOOST_TEST(name_of(exit.symptom) == "gpu_oom");
  BOOST_TEST(exit.requested == 2 * gibibyte);
  BOOST_TEST(host::contains(exit.detail, "Tried to allocate 2.00 GiB"), exit.detail);
  BOOST_TEST((run(shell("cat words")) == Exit{}));
  BOOST_TEST(name_of(run(shell("cat words; kill -KILL $$")).symptom) == "unknown");
  BOOST_TEST(name_of(run(shell("exec python3 -S -c 'bytearray(1 << 62)'")).symptom) == "host_oom");
}

BOOST_AUTO_TEST_CASE(a_stated_failure_outranks_the_output) {
  const auto symptom_of = [&](const std::string& fields) {
    return name_of(
        run(shell(R"(echo 'Cuda failure: out of memory'; say '{"type": "failed", )" + fields + "}'; exit 1"))
            .symptom);
  };
  BOOST_TEST(symptom_of(R"("error": "ValueError", "message": "no")") == "unknown");
  BOOST_TEST(symptom_of(R"("error": "MemoryError")") == "host_oom");
  BOOST_TEST(symptom_of(R"("error": "OSError", "errno": 12)") == "host_oom");
  BOOST_TEST(symptom_of(R"("error": "RuntimeError", "message": "NCCL: unhandled cuda error")") == "gpu_oom");
}

BOOST_AUTO_TEST_CASE(an_error_that_has_other_causes_too_is_doubtful) {
  const std::string cudnn = "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED.";
  BOOST_TEST(run(shell("echo '" + cudnn + "'; exit 1")).doubtful);
  BOOST_TEST(!host::diagnose_wording("CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`").doubtful);
  BOOST_TEST(!host::diagnose_wording(torch_oom).doubtful);
  BOOST_TEST(!host::diagnose_exception(python_traceback(torch_oom) + python_traceback(cudnn)).doubtful);
}

BOOST_AUTO_TEST_CASE(a_program_that_lingers_after_its_failure_ends_with_that_failure) {
  const std::string fail = R"(say '{"type": "failed", "error": "E", "traceback": "CUDA out of memory"}'; )";
  BOOST_TEST(run(shell(fail + "sleep 0.1; exit 7")).code == 7);

  launcher = make_process_launcher(
      {.keeper = find_keeper(), .run_tag = run_tag, .grace_after_failure = std::chrono::milliseconds(50)});
  const auto exit = run(shell(family + fail + "wait"));
  BOOST_TEST(name_of(exit.kind) == "exited");
  BOOST_TEST(exit.code == 1);
  BOOST_TEST(!exit.terminated);
  BOOST_TEST(name_of(exit.symptom) == "gpu_oom");
  BOOST_TEST(exit.detail == "CUDA out of memory");
  for (const auto pid : noted_family()) BOOST_TEST(!is_alive(pid));
}

BOOST_AUTO_TEST_CASE(a_full_disk_is_blamed_only_by_a_programs_last_words) {
  struct Row {
    std::string output;
    bool blamed;
    int wait_status = 1 << 8;
  };
  const std::string no_room = "cp: x: No space left on device\n";
  const auto raised = python_traceback("OSError: [Errno 28] No space left on device");
  const auto other = python_traceback("ValueError: bad x");
  const std::vector<Row> rows{
      {no_room, true},
      {no_room + times(2, "giving up"), true},
      {no_room + times(9, "frame #1: save()"), true, SIGABRT},
      {no_room, true, (128 + SIGABRT) << 8},
      {no_room, true, 255 << 8},
      {raised + "During handling of the above exception, another exception occurred:\n" + other, true},
      {raised + "Exception ignored in: <function close>\n" + other, true},
      {no_room, false, 0},
      {no_room, false, SIGSEGV},
      {no_room, false, (128 + SIGSEGV) << 8},
      {no_room + times(3, "loss=1"), false},
      {"warning: cannot write the cache: Disk quota exceeded\n", false},
      {"Exception in thread Thread-1:\n" + raised + other, false},
      {raised + python_traceback("OSError: /dev/shm/x: No space left on device"), false},
  };
  for (const auto& [output, blamed, wait_status] : rows) {
    host::Evidence evidence;
    auto& ending = evidence.ending.emplace();
    ending.wait_status = wait_status;
    ending.output_tail = ending.last_words = output;
    BOOST_TEST(host::exit_of(evidence).disk_full == blamed, output << "with status " << wait_status);
  }
}

BOOST_AUTO_TEST_CASE(sigkill_is_an_oom_only_beside_the_kernels_count) {
  struct Row {
    int wait_status;
    bool ours;
    bool count_rose;
    bool oom;
  };
  for (const auto& row : std::vector<Row>{{SIGKILL, false, true, true},
                                          {(128 + SIGKILL) << 8, false, true, true},
                                          {SIGKILL, false, false, false},
                                          {SIGKILL, true, true, false},
                                          {SIGSEGV, false, true, false},
                                          {1 << 8, false, true, false}}) {
    host::Evidence evidence;
    auto& ending = evidence.ending.emplace();
    ending.wait_status = row.wait_status;
    ending.terminated = true;
    ending.killed = row.ours;
    ending.oom_killer_struck = row.count_rose;
    const auto exit = host::exit_of(evidence);
    BOOST_TEST((exit.symptom == Symptom::host_oom) == row.oom);
    BOOST_TEST(exit.detail.starts_with("probably") == row.oom);
    BOOST_TEST(exit.terminated == !row.oom);
    BOOST_TEST(!exit.at_limit);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

// Runs the scenario named by the first argument. Those that python_scenarios.py also has behave alike.
#include <sys/wait.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <new>
#include <optional>
#include <perdure/safetensors.hpp>
#include <perdure/trial.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using perdure::Json;
using perdure::Trial;
using Path = std::filesystem::path;

int runtime_fd = -1;

void expect(bool condition) {
  if (!condition) throw std::logic_error("an expectation of the scenario failed");
}

void save_nothing(const Path& /*directory*/) {}

void describe(Trial& trial) {
  expect(trial.report({{"trial", trial.id()},
                       {"attempt", trial.attempt()},
                       {"rank", trial.rank()},
                       {"world_size", trial.world_size()},
                       {"seed", trial.seed()},
                       {"params", trial.params()},
                       {"step", trial.step()},
                       {"checkpoint", trial.checkpoint().value_or("").string()},
                       {"dir", trial.dir().string()},
                       {"gpu_memory", trial.gpu_memory()},
                       {"shared", {{"backbone", trial.shared("backbone").string()}}}}));
}

void place(Trial& trial) {
  expect(trial.report({{"place", Json::array({trial.rank(), trial.world_size()})}}));
}

void offers(Trial& trial) {
  expect(trial.log({{"step", trial.step()}}));
  expect(trial.log({{"step", trial.step()}}, save_nothing));
  expect(trial.report({{"step", trial.step()}}));
  expect(trial.report({{"step", trial.step()}}, save_nothing, true));
}

void odd_values(Trial& trial) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  expect(trial.report({{"nan", std::numeric_limits<float>::quiet_NaN()},
                       {"nested", {{"list", {infinity, -infinity, 0.1}}}},
                       {"text", "naïve\n\xff"},
                       {"big", std::numeric_limits<std::int64_t>::max()}}));
}

void ignore_stop(Trial& trial) {
  for (int i = 0; i < 2; ++i) std::cout << (trial.report({}) ? "continue\n" : "stop\n");
  std::cout << (trial.log({}) ? "continue\n" : "stop\n");
}

void threads(Trial& trial) {
  std::vector<std::thread> workers(4);
  for (auto& worker : workers) {
    worker = std::thread([&] {
      for (int i = 0; i < 25; ++i) expect(trial.report({}, save_nothing));
    });
  }
  for (auto& worker : workers) worker.join();
  expect(trial.log({{"step", trial.step()}}));
}

void forked_child(Trial& trial) {
  if (::fork() == 0) expect(trial.report({{"from", "child"}}));
  int status = 0;
  ::wait(&status);
  expect(trial.report({{"child_status", WEXITSTATUS(status)}}));
}

void subprocess(Trial& trial) {
  const std::string script =
      "test -z \"$PERDURE_FD\" && test ! -e /proc/self/fd/" + std::to_string(runtime_fd);
  expect(trial.report({{"status", std::system(script.c_str())}}));  // NOLINT(bugprone-command-processor)
}

void reused_descriptor(Trial& trial) {
  ::dup2(STDOUT_FILENO, runtime_fd);
  expect(trial.report({}));
}

void report_inside_save(Trial& trial) {
  expect(trial.report({}, [&](const Path&) { expect(trial.report({})); }));
}

void abandoned_save(Trial& trial) {
  try {
    expect(trial.report({}, [](const Path&) { throw std::runtime_error("cannot save"); }));
  } catch (const std::runtime_error&) {
    expect(trial.report({{"step", trial.step()}}, save_nothing));
  }
}

void disk_full(Trial& /*trial*/) {
  try {
    std::ofstream file("/dev/full");
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file << "state" << std::flush;
  } catch (const std::exception&) {
    std::throw_with_nested(std::runtime_error("saving failed"));
  }
}

void too_deep(Trial& trial) {
  Json nested = 0;
  for (int i = 0; i < trial.param<int>("depth"); ++i) nested = Json::array({nested});
  expect(trial.report({{"nested", nested}}));
}

void too_large(Trial& trial) {
  expect(trial.report({{"text", std::string(std::size_t{16} << 20, 'x')}}));
}

void draw(Trial& trial) {
  expect(trial.report({{"draw", std::rand()}}));
}

void read_tensors(Trial& trial) {
  const auto stored = perdure::read_safetensors(trial.shared("net"));
  std::byte* weight = stored.at("weight").data.get();
  if (trial.param("scribble", false)) *weight = std::byte{1};
  Json tensors;
  for (const auto& [name, tensor] : stored) {
    int sum = 0;
    for (std::size_t i = 0; i < tensor.bytes; ++i) sum += std::to_integer<int>(tensor.data.get()[i]);
    tensors[name] = Json::array({tensor.dtype, tensor.shape, sum});
  }
  expect(trial.report(
      {{"tensors", tensors}, {"pid", ::getpid()}, {"address", reinterpret_cast<std::uintptr_t>(weight)}}));
}

// Takes the place of LibTorch's allocator.
std::optional<perdure::sdk::GpuFigures> allocator_figures;

void allocate(Trial& trial) {
  const auto report = [&] {
    expect(trial.report({{"lease", trial.gpu_memory()}, {"limit", trial.gpu_limit()}}));
  };
  report();
  allocator_figures = {100, 300};
  report();
  allocator_figures = {50, 50};
  trial.set_gpu_usage(7);
  report();
  throw std::bad_alloc();
}

void own_devices(Trial& trial) {
  expect(trial.report({{"own", perdure::sdk::own_devices(trial.param<int>("visible"))}}));
}

void braces(Trial& trial) {
  expect(trial.report({}));
  expect(trial.report({{"loss", 0.5}}));
  expect(trial.report({{"a", "b"}}));
  expect(trial.report({{"a", "b"}, {"c", "d"}}));
  expect(trial.report(std::map<std::string, double>{{"loss", 0.5}}));
  expect(trial.report(Json{{"loss", 0.5}}));
}

template <typename T>
Json read_as(const Trial& trial) {
  return trial.param<T>("optim.value");
}

void read_param(Trial& trial) {
  const std::map<std::string, Json (*)(const Trial&)> readers{{"bool", read_as<bool>},
                                                              {"int", read_as<int>},
                                                              {"uint64", read_as<std::uint64_t>},
                                                              {"double", read_as<double>},
                                                              {"string", read_as<std::string>},
                                                              {"list", read_as<std::vector<int>>}};
  expect(trial.report({{"value", readers.at(trial.param<std::string>("type"))(trial)},
                       {"fallback", trial.param<std::string>("optim.absent", "used")}}));
}

void run_scenario(const std::string& name, Trial& trial) {
  const std::map<std::string, void (*)(Trial&)> scenarios{{"describe", describe},
                                                          {"place", place},
                                                          {"offers", offers},
                                                          {"odd_values", odd_values},
                                                          {"ignore_stop", ignore_stop},
                                                          {"threads", threads},
                                                          {"forked_child", forked_child},
                                                          {"subprocess", subprocess},
                                                          {"reused_descriptor", reused_descriptor},
                                                          {"report_inside_save", report_inside_save},
                                                          {"abandoned_save", abandoned_save},
                                                          {"disk_full", disk_full},
                                                          {"too_deep", too_deep},
                                                          {"too_large", too_large},
                                                          {"draw", draw},
                                                          {"read_tensors", read_tensors},
                                                          {"allocate", allocate},
                                                          {"own_devices", own_devices},
                                                          {"braces", braces},
                                                          {"read_param", read_param}};
  scenarios.at(name)(trial);
}

}  // namespace

int main(int argc, char** argv) {
  if (const char* fd = std::getenv("PERDURE_FD")) runtime_fd = std::stoi(fd);
  perdure::sdk::cap_allocator = [](std::uint64_t limit) { std::cerr << "cap " << limit << '\n'; };
  perdure::sdk::measure_allocator = [] { return allocator_figures; };
  return perdure::main(argc, argv, [&](Trial& trial) { run_scenario(argc > 1 ? argv[1] : "", trial); }, {},
                       {{"net", argv[argc - 1]}});
}

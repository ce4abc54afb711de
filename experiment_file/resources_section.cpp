#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "experiment_file/scalars.hpp"
#include "experiment_file/sections.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

constexpr std::uint64_t largest_small_count = 1024;

std::string word_of(const Field& field) {
  return field.is_map() || field.is_list() ? "" : lower_case(text_of(field.json()));
}

std::uint32_t read_small_count(const Field& field, std::uint64_t least) {
  if (field.count(least) > largest_small_count) field.expect(fmt::format("at most {}", largest_small_count));
  return static_cast<std::uint32_t>(field.count(least));
}

/// What a bare number most likely meant: Ray counts in bytes, Slurm in MiB, and people in GiB.
std::string with_likely_unit(double amount) {
  if (amount >= 1e7) return bytes_as_setting(static_cast<std::uint64_t>(std::min(amount, 0x1p60)));
  return fmt::format("{:g}{}", amount, amount >= 256 ? "MiB" : "GiB");
}

GpuMemory read_gpu_memory(const Field& field) {
  const std::string word = word_of(field);
  if (word == "auto") return {};
  if (word == "all") return {.kind = GpuMemoryKind::all};
  if (const auto percent = parse_percent(word)) {
    if (*percent <= 0 || *percent > 100) field.expect("above 0% and at most 100%");
    return {.kind = GpuMemoryKind::share, .share = *percent / 100};
  }
  if (field.is_number() && field.number() > 0 && field.number() <= 1) {
    field.refuse(fmt::format("`{}` needs a unit: `{:g}%` for that share of a GPU, or `{:g}GiB`.",
                             field.text(), field.number() * 100, field.number()));
  }
  return {.kind = GpuMemoryKind::bytes,
          .bytes = read_size(field, "auto, all, a size such as 6GiB, or a share such as 25%")};
}

double read_guess(const Field& field) {
  const auto percent = parse_percent(word_of(field));
  if (!percent || *percent <= 0 || *percent > 100) field.expect("a share of a GPU, such as 25%");
  return *percent / 100;
}

void refuse_a_fraction(const Field& gpus) {
  if (!gpus.is_number() || gpus.number() <= 0 || gpus.number() >= 1) return;
  gpus.refuse(fmt::format(
      "cannot be a fraction, because trials share a GPU by memory. Write `gpus: 1` to pack as many "
      "as fit, and add `gpu_memory: {:g}%` to hold each to that share.",
      gpus.number() * 100));
}

std::uint32_t read_gpus(const Field& field) {
  refuse_a_fraction(field);
  const std::string word = word_of(field);
  const bool names_devices = field.is_list() || word == "all" || word.find(',') != std::string::npos ||
                             word.starts_with("cuda") || word.starts_with("gpu-");
  if (names_devices) {
    field.refuse(
        "is how many whole GPUs one trial uses, as in `gpus: 1`. The search uses all that it can see; choose "
        "among them with `--gpus 0,1`.");
  }
  return read_small_count(field, 0);
}

void refuse_rays_names(const Field& resources) {
  constexpr std::array<std::string_view, 4> names{"gpu", "num_gpus", "gpu_per_trial", "gpus_per_trial"};
  for (const Field& entry : resources.entries()) {
    if (std::ranges::count(names, lower_case(entry.name())) == 0) continue;
    refuse_a_fraction(entry);
    entry.refuse("unknown key. Did you mean `gpus`?");
  }
}

void refuse_other_names_for_ranks(const Field& resources) {
  constexpr std::array<std::string_view, 5> names{"workers", "ranks", "num_ranks", "world_size",
                                                  "nproc_per_node"};
  for (const Field& entry : resources.entries()) {
    if (std::ranges::count(names, lower_case(entry.name())) > 0)
      entry.refuse("unknown key. Did you mean `num_workers`?");
  }
}

void read_gpu_keys(Section& section, Resources& resources) {
  const auto gpus = section.take("gpus");
  const auto memory = section.take("gpu_memory");
  const auto tenants = section.take("max_trials_per_gpu");
  if (gpus) resources.gpus = read_gpus(*gpus);
  if (memory) {
    resources.gpu_memory = read_gpu_memory(*memory);
    if (!gpus) resources.gpus = 1;
    if (resources.gpus == 0) {
      memory->refuse(
          "needs a GPU, but `gpus` is 0. Set `gpus` to 1, or to run without one, remove `gpu_memory` or set "
          "it to null.");
    }
  }
  if (const auto guess = section.take("gpu_memory_guess")) {
    resources.gpu_memory_guess = read_guess(*guess);
    if (resources.gpus == 0 || resources.gpu_memory.kind != GpuMemoryKind::measured)
      guess->note("has no effect without `gpu_memory: auto`.");
  }
  if (tenants) {
    resources.max_trials_per_gpu = read_small_count(*tenants, 1);
    if (!gpus && !memory) tenants->note("has no effect, as trials get no GPU. Add `gpus: 1`.");
  }
}

}  // namespace

std::uint64_t read_size(const Field& field, std::string_view forms) {
  if (field.is_number() && field.number() > 0) {
    field.refuse(
        fmt::format("`{}` needs a unit, as in `{}`.", field.text(), with_likely_unit(field.number())));
  }
  const auto bytes = parse_bytes(word_of(field));
  if (bytes.value_or(0) == 0) field.expect(forms);
  return *bytes;
}

Resources read_resources(const Field& field) {
  Section section(field);
  refuse_rays_names(field);
  refuse_other_names_for_ranks(field);
  Resources resources;
  if (const auto cpus = section.take("cpus")) {
    if (cpus->number() < 0.001 || cpus->number() > 1e6) cpus->expect("from 0.001 to 1000000");
    resources.milli_cpus = static_cast<std::uint32_t>(std::lround(cpus->number() * 1000));
  }
  if (const auto memory = section.take("memory"); memory && word_of(*memory) != "auto") {
    resources.memory = read_size(*memory, "auto or a size such as 2GiB");
  }
  read_gpu_keys(section, resources);
  if (const auto ranks = section.take("num_workers")) resources.num_workers = read_small_count(*ranks, 1);
  section.finish();
  return resources;
}

void check_visible_devices(const Field& env, const Resources& resources) {
  const auto variable = env.find("CUDA_VISIBLE_DEVICES");
  if (!variable || resources.gpus == 0) return;
  variable->refuse(
      "cannot go with `resources.gpus` or `gpu_memory`, which set it to each trial's own GPUs. Remove it, "
      "and choose the search's GPUs with `--gpus 0,1`.");
}

void check_rank_variables(const Field& env, const Resources& resources) {
  if (resources.num_workers == 1) return;
  for (const char* name :
       {"RANK", "LOCAL_RANK", "GROUP_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_PORT"}) {
    if (const auto variable = env.find(name))
      variable->refuse("cannot go with `resources.num_workers`, which sets it for each rank. Remove it.");
  }
}

void add_variables_of_lone_rank(const Field& resources, Settings& settings) {
  const auto written = resources.find("num_workers");
  if (!written || written->is_null() || settings.resources.num_workers != 1) return;
  // Nobody else has to find it, so it can listen on any free port.
  const std::initializer_list<Variable> variables{
      {"RANK", "0"},       {"WORLD_SIZE", "1"},          {"LOCAL_RANK", "0"}, {"LOCAL_WORLD_SIZE", "1"},
      {"GROUP_RANK", "0"}, {"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", "0"}};
  for (const auto& variable : variables) {
    if (std::ranges::find(settings.env, variable.name, &Variable::name) == settings.env.end())
      settings.env.push_back(variable);
  }
}

void check_rank_command(const Field& command, const Settings& settings) {
  const auto launches_ranks = [](const std::string& word) {
    return word == "torchrun" || word.ends_with("/torchrun") || word == "torch.distributed.run" ||
           word == "torch.distributed.launch";
  };
  if (settings.resources.num_workers == 1 || std::ranges::none_of(settings.command, launches_ranks)) return;
  command.note(
      "starts ranks of its own inside each of the `resources.num_workers`. Perdure does what torchrun does, "
      "so name the program itself, as in `command: [python3, train.py]`.");
}

}  // namespace perdure

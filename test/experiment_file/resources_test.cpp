#include "experiment_file/scalars.hpp"
#include "messages/bytes.hpp"
#include "test/experiment_file/scratch_file.hpp"

namespace perdure {
namespace {

BOOST_FIXTURE_TEST_SUITE(resources_and_shared, ScratchFile)

BOOST_AUTO_TEST_CASE(sizes_are_read_as_people_write_them) {
  const std::vector<std::pair<std::string, std::uint64_t>> cases{
      {"2GiB", 2 * gibibyte},       {"512 MiB", 512 * mebibyte},     {"1.5GB", 1'500'000'000},
      {"6G", 6 * gibibyte},         {"6gi", 6 * gibibyte},           {"512m", 512 * mebibyte},
      {".5 gib", gibibyte / 2},     {"1_000 kB", 1'000'000},         {"123B", 123},
      {"2e9 bytes", 2'000'000'000}, {"1\u00a0TiB", 1024 * gibibyte}, {"0B", 0}};
  for (const auto& [text, bytes] : cases) BOOST_TEST((parse_bytes(text) == bytes), text);
  for (const char* text :
       {"", "6", "GiB", "-1GiB", "1,5GiB", "1.2.3G", "6 gigs", "6GiB 2", "1e30GB", "6iB"}) {
    BOOST_TEST(!parse_bytes(text), text);
  }
}

BOOST_AUTO_TEST_CASE(sizes_are_written_exactly) {
  for (const std::string text : {"6GiB", "1.5GiB", "12GB", "512MiB", "1025MiB", "2TiB", "1000001B", "0B"}) {
    BOOST_TEST(bytes_as_setting(parse_bytes(text).value()) == text);
  }
}

BOOST_AUTO_TEST_CASE(every_form_is_read) {
  using enum GpuMemoryKind;
  const std::vector<std::pair<std::string, Resources>> cases{
      {"memory: Auto", {}},
      {"memory: 8G", {.memory = 8 * gibibyte}},
      {"memory: 8 GB", {.memory = 8'000'000'000}},
      {"memory: 2GiB", {.memory = 2 * gibibyte}},
      {"gpus: 2, max_trials_per_gpu: 3", {.gpus = 2, .max_trials_per_gpu = 3}},
      {"num_workers: 4, gpus: 1", {.gpus = 1, .num_workers = 4}},
      {"gpus: 1.0", {.gpus = 1}},
      {"gpus: 0, gpu_memory: null", {}},
      {"gpu_memory: auto", {.gpus = 1}},
      {"gpu_memory: ALL", {.gpus = 1, .gpu_memory = {.kind = all}}},
      {"gpu_memory: 6 GiB, gpus: 4", {.gpus = 4, .gpu_memory = {.kind = bytes, .bytes = 6 * gibibyte}}},
      {"gpu_memory: 12.5 %", {.gpus = 1, .gpu_memory = {.kind = share, .share = 0.125}}},
      {"gpu_memory: 100%", {.gpus = 1, .gpu_memory = {.kind = share, .share = 1}}},
  };
  for (const auto& [text, expected] : cases) {
    const auto loaded = load(with_command("resources: {" + text + "}"));
    BOOST_TEST((loaded.definition.settings.resources == expected && loaded.notes.empty()), text);
  }
}

BOOST_AUTO_TEST_CASE(a_lone_rank_gets_torchruns_variables_only_if_it_was_asked_for) {
  const auto values_of = [](const std::string& name, const std::string& text) {
    std::string values;
    for (const auto loaded = load(with_command(text));
         const auto& variable : loaded.definition.settings.env) {
      if (variable.name == name) values += variable.value;
    }
    return values;
  };
  BOOST_TEST(values_of("WORLD_SIZE", "resources: {num_workers: 1}") == "1");
  BOOST_TEST(values_of("WORLD_SIZE", "resources: {cpus: 1}") == "");
  BOOST_TEST(values_of("WORLD_SIZE", "resources: {num_workers: null}") == "");
  BOOST_TEST(values_of("MASTER_PORT", "resources: {num_workers: 1}\nenv: {MASTER_PORT: 7}") == "7");
}

BOOST_AUTO_TEST_CASE(the_cluster_section_is_read) {
  using namespace std::chrono_literals;
  const std::vector<std::pair<std::string, ClusterSettings>> cases{
      {"", {30s, 30min, 10min, {}, 512 * mebibyte}},
      {"node_timeout: 2, head_timeout: 1h, pinned_timeout: 0", {2s, 1h, 0s}},
      {"ignore: [data/, '*.pt', 1.10], max_folder_size: 2G",
       {.ignore = {"data/", "*.pt", "1.10"}, .max_folder_size = 2 * gibibyte}},
      {"ignore: data", {.ignore = {"data"}}},
  };
  for (const auto& [text, expected] : cases) {
    BOOST_TEST((settings_of(with_command("cluster: {" + text + "}")).cluster == expected), text);
  }
}

BOOST_AUTO_TEST_CASE(shared_paths_stay_as_written) {
  const auto loaded = load("command: [a, {shared.net}]\nshared: {net: ../m.bin, v.2: 2024.10, gone: null}");
  const std::vector<SharedObject> expected{{"net", "../m.bin"}, {"v.2", "2024.10"}};
  BOOST_CHECK(loaded.definition.settings.shared == expected);
  BOOST_TEST(loaded.notes.empty());
}

BOOST_AUTO_TEST_CASE(trials_that_lease_no_gpu_may_name_their_own) {
  BOOST_TEST(settings_of(with_command("env: {CUDA_VISIBLE_DEVICES: 1}")).env.at(0).value == "1");
}

BOOST_AUTO_TEST_CASE(slips_are_refused_with_the_next_step) {
  const std::vector<std::array<std::string, 3>> cases{
      {"resources: {gpus: 0.25}", "resources.gpus:", "`gpu_memory: 25%`"},
      {"resources: {cpu: 2, GPU: 0.5}", "resources.GPU:", "Write `gpus: 1`"},
      {"resources: {gpu: 1}", "resources.gpu:", "Did you mean `gpus`?"},
      {"resources: {num_gpus: 1}", "resources.num_gpus:", "Did you mean `gpus`?"},
      {"resources_per_trial: {gpu: 1}", "resources_per_trial:", "Write `resources`"},
      {"gpus: 1", "gpus:", "Did you mean `resources.gpus`?"},
      {"resources: {gpus: [0, 1]}", "resources.gpus:", "--gpus 0,1"},
      {"resources: {gpus: '0,1'}", "resources.gpus:", "--gpus 0,1"},
      {"resources: {gpus: 1.5}", "resources.gpus:", "whole number"},
      {"resources: {gpus: 4294967296}", "resources.gpus:", "at most 1024"},
      {"resources: {gpu_memory: 6}", "resources.gpu_memory:", "`6GiB`"},
      {"resources: {gpu_memory: 0.5}", "resources.gpu_memory:", "`50%`"},
      {"resources: {gpu_memory: 0%}", "resources.gpu_memory:", "above 0%"},
      {"resources: {gpu_memory: 101%}", "resources.gpu_memory:", "at most 100%"},
      {"resources: {gpu_memory: '12,5%'}", "resources.gpu_memory:", "point"},
      {"resources: {gpu_memory: half}", "resources.gpu_memory:", "auto, all, a size"},
      {"resources: {gpus: 0, gpu_memory: 6GiB}", "resources.gpu_memory:", "`gpus` is 0"},
      {"resources: {memory: 4096}", "resources.memory:", "`4096MiB`"},
      {"resources: {memory: 2000000000}", "resources.memory:", "`2GB`"},
      {"resources: {memory: 0GiB}", "resources.memory:", "auto or a size"},
      {"resources: {memory: 25%}", "resources.memory:", "auto or a size"},
      {"resources: {memory: '1,5GiB'}", "resources.memory:", "point"},
      {"resources: {max_trials_per_gpu: 0}", "resources.max_trials_per_gpu:", "at least 1"},
      {"env: {CUDA_VISIBLE_DEVICES: 0}\nresources: {gpu_memory: all}", "env.CUDA_VISIBLE_DEVICES:", "--gpus"},
      {"resources: {num_workers: 0}", "resources.num_workers:", "at least 1"},
      {"resources: {num_workers: 1025}", "resources.num_workers:", "at most 1024"},
      {"resources: {world_size: 2}", "resources.world_size:", "Did you mean `num_workers`?"},
      {"num_workers: 2", "num_workers:", "Did you mean `resources.num_workers`?"},
      {"scaling_config: {num_workers: 2}", "scaling_config:", "Write `resources`"},
      {"env: {MASTER_PORT: 29500}\nresources: {num_workers: 2}", "env.MASTER_PORT:", "Remove it"},
      {"node_timeout: 1m", "node_timeout:", "Did you mean `cluster.node_timeout`?"},
      {"cluster: {node_timout: 1m}", "cluster.node_timout:", "Did you mean `node_timeout`?"},
      {"cluster: {node_timeout: 1s}", "cluster.node_timeout:", "at least 2s"},
      {"cluster: {head_timeout: soon}", "cluster.head_timeout:", "a duration"},
      {"cluster: {ignore: ['']}", "cluster.ignore:", "empty"},
      {"cluster: {ignore: {a: b}}", "cluster.ignore:", "a list of patterns"},
      {"cluster: {max_folder_size: 512}", "cluster.max_folder_size:", "`512MiB`"},
      {"shared: ./model.bin", "shared:", "{backbone: "},
      {"shared: {./model.bin}", "shared../model.bin:", "NAME: PATH"},
      {"shared: {a: [b, c]}", "shared.a:", "one file or folder"},
      {"shared: {a: ''}", "shared.a:", "empty"},
      {"shared: {a: 'hf://org/model'}", "shared.a:", "Fetch it first"},
      {"shared: {a: b}\nspace: {shared: {a: 1}}", "shared.a:", "a parameter"},
  };
  for (const auto& wrong : cases) {
    check_message(refusal_of([&] { load(with_command(wrong[0])); }), "e.yaml:2: " + wrong[1], wrong[2]);
  }
}

BOOST_AUTO_TEST_CASE(settings_that_do_nothing_get_a_note) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"command: a\nresources: {max_trials_per_gpu: 2}", "Add `gpus: 1`"},
      {"command: a {shared.backbon}\nshared: {backbone: b}", "Did you mean {shared.backbone}?"},
      {"command: torchrun a.py\nresources: {num_workers: 2}", "name the program itself"},
      {"command: a {shared.backbone}", "no such name"},
  };
  for (const auto& [text, advice] : cases) {
    const Strings notes = load(text).notes;
    BOOST_TEST_REQUIRE(notes.size() == 1U, text);
    check_message(notes[0], "e.yaml:", advice);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

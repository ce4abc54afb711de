#include "test/experiment_file/scratch_file.hpp"

namespace perdure {
namespace {

constexpr auto asha_search = R"(
command: [train, 1.10]
space: {lr: 0.1, optim.decay: 0, model: {width: {grid: [1, 2]}}}
metric: loss
mode: min
scheduler: asha
stop: {time_budget: 1h}
)";

BOOST_FIXTURE_TEST_SUITE(changing, ScratchFile)

BOOST_AUTO_TEST_CASE(a_set_changes_just_its_setting_with_or_without_the_file) {
  const std::vector<std::pair<std::string, Strings>> cases{
      {"num_samples=100", {"num_samples: 1 -> 100"}},
      {"num_samples=1", {}},
      {"command=train 2.0 'a b'", {"command: train 1.10 -> train 2.0 'a b'"}},
      {"env.A.B=1.50", {"env.A.B: (not set) -> 1.50"}},
      {"space.lr.uniform=[0, 1]", {"space.lr: 0.1 -> uniform [0,1]"}},
      {"space.optim.decay=1e-4", {"space.optim.decay: 0 -> 0.0001"}},
      {"space.model.width.grid=[1, 2, 3]", {"space.model.width: grid [1,2] -> grid [1,2,3]"}},
      {"scheduler.max_t=20", {"scheduler.max_t: 100 -> 20"}},
      {"stop.time_budget=90m", {"stop.time_budget: 1h -> 1h30m"}},
      {"stop.time_budget=null", {"stop.time_budget: 1h -> (not set)"}},
      {"stop.val.f1=0.9", {"stop.val.f1: (not set) -> 0.9"}},
      {"resources.cpus=0.5", {"resources.cpus: 1 -> 0.5"}},
      {"resources.memory=1536M", {"resources.memory: auto -> 1.5GiB"}},
      {"resources.gpu_memory=12GB", {"resources.gpus: 0 -> 1", "resources.gpu_memory: auto -> 12GB"}},
      {"resources.gpu_memory=7%", {"resources.gpus: 0 -> 1", "resources.gpu_memory: auto -> 7%"}},
      {"resources.max_trials_per_gpu=2", {"resources.max_trials_per_gpu: 8 -> 2"}},
      {"resources.num_workers=2", {"resources.num_workers: 1 -> 2"}},
      {"cluster.node_timeout=90", {"cluster.node_timeout: 30s -> 1m30s"}},
      {"cluster.ignore=[data, 1.10]", {"cluster.ignore: (not set) -> data 1.10"}},
      {"cluster.max_folder_size=1G", {"cluster.max_folder_size: 512MiB -> 1GiB"}},
      {"shared.net.v2=1.10", {"shared.net.v2: (not set) -> 1.10"}},
      {"shared.net=null", {}},
      {"checkpoints.every=30s", {"checkpoints.every: 1 -> 30s"}},
      {"failure={fail_fast: true}", {"failure.fail_fast: false -> true"}},
  };
  const Definition before = load(asha_search).definition;
  for (const auto& [assignment, expected] : cases) {
    const Definition amended = amend_definition(before, {assignment}).definition;
    BOOST_TEST(check_changes(before, amended) == expected, boost::test_tools::per_element());
    BOOST_CHECK(amended == load(asha_search, {assignment}).definition);
    BOOST_CHECK(amended == load(asha_search, {}, &amended).definition);
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_set_is_named) {
  const std::vector<std::array<std::string, 3>> cases{
      {"num_samples", "--set num_samples:", "KEY=VALUE"},
      {"stop..target=1", "--set stop..target=1:", "KEY=VALUE"},
      {"num_samples=many", "--set num_samples=many: num_samples:", "whole number"},
      {"failur.fail_fast=true", "--set failur.fail_fast=true: failur:", "Did you mean `failure`?"},
      {"lr=0.2", "--set lr=0.2: lr:", "Did you mean `space.lr`?"},
      {"command=[a", "--set 'command=[a':", "YAML"},
      {"resources.gpus=0.5", "--set resources.gpus=0.5: resources.gpus:", "gpu_memory: 50%"},
  };
  const Definition before = load(asha_search).definition;
  for (const auto& wrong : cases) {
    check_message(refusal_of([&] { amend_definition(before, {wrong[0]}); }), wrong[1], wrong[2]);
  }
}

BOOST_AUTO_TEST_CASE(a_set_lasts_until_its_key_is_edited) {
  const Definition first = load(with_command("num_samples: 2"), {"num_samples=5", "seed=7"}).definition;

  const LoadedDefinition other_edit = load(with_command("num_samples: 2\nmode: max"), {}, &first);
  BOOST_TEST(other_edit.definition.settings.num_samples == 5);
  BOOST_TEST(other_edit.notes.empty());

  const LoadedDefinition edited = load(with_command("num_samples: 3"), {}, &other_edit.definition);
  BOOST_TEST(edited.definition.settings.num_samples == 3);
  BOOST_TEST(edited.definition.settings.seed == 7U);
  check_message(edited.notes.at(0), "--set num_samples=5", "no longer applies");

  BOOST_TEST(load(with_command("num_samples: 2"), {}, &edited.definition).definition.settings.num_samples ==
             2);
}

BOOST_AUTO_TEST_CASE(an_option_that_was_set_goes_with_its_scheduler) {
  const Definition first = load(with_command("metric: m\nscheduler: asha"), {"scheduler.max_t=5"}).definition;
  BOOST_TEST(
      load(with_command("metric: m\nscheduler: fifo"), {}, &first).definition.source.overrides.empty());
}

BOOST_AUTO_TEST_CASE(a_later_set_replaces_those_it_covers) {
  Definition definition = load(asha_search, {"stop.target=1", "seed=1", "stop.f1=1"}).definition;
  definition = amend_definition(definition, {"stop={}", "seed=2"}).definition;
  BOOST_TEST(definition.source.overrides.size() == 2U);
  BOOST_TEST(definition.settings.seed == 2U);
  BOOST_CHECK(definition.settings.stop == StopRules{});
}

BOOST_AUTO_TEST_CASE(resuming_needs_no_file_and_keeps_the_rest_of_the_source) {
  Definition before = load(asha_search).definition;
  before.source.file_from_run = "../e.yaml";
  std::filesystem::remove("e.yaml");
  BOOST_CHECK(amend_definition(before, {}).definition == before);
  BOOST_TEST(amend_definition(before, {"seed=1"}).definition.source.file_from_run == "../e.yaml");
}

BOOST_AUTO_TEST_CASE(changes_that_break_history_are_all_named) {
  const Definition before = load(asha_search).definition;
  const Definition after =
      amend_definition(before, {"name=f", "metric=f1", "mode=max", "scheduler.time_attr=epoch"}).definition;
  const std::string message = refusal_of([&] { check_changes(before, after); });
  for (const char* part : {"name: e -> f", "metric: loss -> f1", "mode: min -> max",
                           "scheduler.time_attr: training_iteration -> epoch", "--new"}) {
    check_message(message, "", part);
  }
  const Definition fifo = amend_definition(before, {"scheduler=fifo"}).definition;
  BOOST_TEST(check_changes(before, fifo).at(0) == "scheduler.type: asha -> fifo");
  BOOST_TEST(check_changes(fifo, before).at(0) == "scheduler.type: fifo -> asha");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace perdure

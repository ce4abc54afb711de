#include <fmt/format.h>

#include "cli/views/status.hpp"
#include "cli/views/summary.hpp"
#include "messages/bytes.hpp"
#include "test/cli/told_story.hpp"

namespace perdure::test {
namespace {

GpuCondition card(std::uint32_t index, GpuHealth health = GpuHealth::usable, std::string detail = "",
                  std::uint64_t withheld = 0) {
  return {"n1",    fmt::format("GPU-{}f", index), index, "A10", 24 * gibibyte, health, std::move(detail),
          withheld};
}

struct GpuStory : ToldStory {
  AttemptRecord& last_attempt(TrialId id) { return state.trials[id].record.attempts.back(); }

  void end_attempt(TrialId id, AttemptEnded ended) {
    ended.trial = id;
    ended.attempt = last_attempt(id).number;
    add(std::move(ended));
  }

  /// What is said when a trial that peaked at `fresh` reports after a resume.
  std::string resume_with_peaks(std::uint64_t fresh, std::uint64_t resumed) {
    const auto id = begin();
    report(id, R"({"loss": 1})");
    save(id);
    end_attempt(id, {.outcome = Outcome::interrupted});
    last_attempt(id).gpu_memory.level.peak = fresh;
    start(id);
    news();
    report(id, R"({"loss": 1})");
    report(id, R"({"loss": 1})");
    last_attempt(id).gpu_memory.early = resumed;
    return news();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gpu_views, GpuStory)

BOOST_AUTO_TEST_CASE(devices_are_named_once_and_then_only_as_they_change) {
  for (const auto& gpu :
       {card(0), card(1, GpuHealth::busy, "in use"), card(0), card(0, GpuHealth::usable, "", gibibyte),
        card(1), card(0), card(1, GpuHealth::quarantined, "Xid\x1b 79", gibibyte),
        card(1, GpuHealth::quarantined, "Xid\x1b 79")}) {
    add(GpuChanged{gpu});
  }
  add(PlacementBlocked{"another search holds GPU 0"});
  BOOST_TEST(news() == R"(GPU 0: A10, 24.0 GiB
GPU 1: A10, 24.0 GiB
GPU 1 is busy: in use
GPU 0 has 1.0 GiB of its 24.0 GiB withheld, which ended attempts have not given back
GPU 1 is usable again
GPU 0 has its withheld 1.0 GiB back
GPU 1 is quarantined for the rest of the session: Xid\x1b 79
no trial can start for now: another search holds GPU 0
)");
}

BOOST_AUTO_TEST_CASE(a_flapping_device_neither_floods_nor_hides_its_quarantine) {
  for (int round = 0; round < 200; ++round)
    add(GpuChanged{card(0, round % 2 == 0 ? GpuHealth::busy : GpuHealth::usable)});
  add(GpuChanged{card(0, GpuHealth::quarantined)});
  const auto text = news();
  BOOST_TEST(occurrences(text, "\n") < 40U);
  BOOST_TEST(contains(text, "quarantined"));
}

BOOST_AUTO_TEST_CASE(a_start_names_its_leases) {
  add(GpuChanged{card(1)});
  news();
  leases = {{"GPU-1f", 6 * gibibyte}, {"GPU-unseen", 24 * gibibyte, true}};
  begin(R"({"lr": 0.1})");
  BOOST_TEST(news() == "trial 0 started on GPU 1 (6.0 GiB), GPU-unseen (24.0 GiB, alone): lr=0.1\n");
}

BOOST_AUTO_TEST_CASE(each_way_of_ending_has_its_own_words) {
  using enum Outcome;
  const MemoryNeed need{.host = gibibyte, .gpu = 8 * gibibyte, .alone = true};
  const std::vector<std::pair<AttemptEnded, std::string>> cases{
      {{.outcome = recycled},
       "recycled at step 0 (not charged), to continue in a fresh process: its memory keeps growing"},
      {{.outcome = gpu_oom, .setback = true, .need = need},
       "attempt 1 needed more GPU memory (gpu_oom, not charged), retrying with about 8.0 GiB alone on the "
       "card"},
      {{.outcome = host_oom, .setback = true, .detail = "why\nlog", .need = need},
       "attempt 1 needed more host memory (host_oom, not charged), retrying with about 1.0 GiB: why"},
      {{.outcome = gpu_oom, .charged = true, .setback = true, .detail = "over the limit"},
       "attempt 1 needed more GPU memory (gpu_oom, charged), retrying: over the limit"},
      {{.outcome = gpu_busy, .backoff = std::chrono::seconds(2), .need = need, .device_setback = true},
       "attempt 1 found its GPU busy (gpu_busy, not charged), retrying in 2s"},
      {{.outcome = gpu_fault, .detail = "exited with status 1\nCUDA error"},
       "attempt 1 met a fault of its GPU (gpu_fault, not charged), retrying: exited with status 1 ... CUDA "
       "error"},
      {{.outcome = gpu_oom, .detail = "needs 30 GiB", .state = TrialState::infeasible},
       "attempt 1 needed more GPU memory (gpu_oom, not charged), the trial is infeasible (1/7 done): needs "
       "30 "
       "GiB"}};
  for (const auto& [ended, expected] : cases) {
    const auto id = begin();
    news();
    end_attempt(id, ended);
    BOOST_TEST(news() == fmt::format("trial {} {}\n", id, expected));
  }
}

BOOST_AUTO_TEST_CASE(a_resume_that_peaks_clearly_higher_gets_one_warning) {
  BOOST_TEST(resume_with_peaks(10 * gibibyte, 11 * gibibyte) == "");
  BOOST_TEST(resume_with_peaks(100 * mebibyte, 164 * mebibyte) == "");
  BOOST_TEST(resume_with_peaks(0, gibibyte) == "");
  const auto text = resume_with_peaks(10 * gibibyte, 12 * gibibyte);
  BOOST_TEST(
      contains(text, "warning: trial 3 peaked at 12.0 GiB of GPU memory on resuming, but at 10.0 GiB"));
  BOOST_TEST(occurrences(text, "warning") == 1U);
  std::string more;
  for (int trial = 0; trial < 10; ++trial) more += resume_with_peaks(gibibyte, 2 * gibibyte);
  BOOST_TEST(occurrences(more, "warning") == 2U);
}

BOOST_AUTO_TEST_CASE(status_json_has_leases_peaks_and_devices) {
  leases = {{"GPU-0f", 600, true, 2400}};
  begin();
  now += std::chrono::seconds(2);
  complete(0);
  last_attempt(0).gpu_memory.level.peak = 500;
  last_attempt(0).host_memory.level.peak = 70;
  state.gpus = {card(0, GpuHealth::busy, "in use", 5)};
  const auto status = status_json(false);
  BOOST_TEST(status["gpus"] == parse(R"([{"node": "n1", "uuid": "GPU-0f", "index": 0, "name": "A10",
    "capacity": 25769803776, "health": "busy", "detail": "in use", "withheld": 5}])"));
  BOOST_TEST(status["trials"][0]["attempts"][0] == parse(R"({"number": 1, "node": "n1", "from_step": 0,
    "outcome": "completed", "charged": false, "started_at": 1700000000.5, "ended_at": 1700000002.5,
    "gpus": [{"uuid": "GPU-0f", "bytes": 600, "alone": true}],
    "ranks": [{"node": "n1", "gpus": [{"uuid": "GPU-0f", "bytes": 600, "alone": true}]}],
    "gpu_peak": 500, "host_peak": 70})"));
}

BOOST_AUTO_TEST_CASE(troubled_devices_are_shown_and_losing_them_all_is_resumable) {
  end(EndReason::no_device);
  state.gpus = {card(0), card(1, GpuHealth::quarantined, "Xid 79"), card(2, GpuHealth::busy, "", gibibyte)};
  for (const auto& text : {summary(), status_text(state, false, "run")}) {
    BOOST_TEST(contains(text, R"(GPUs, as last seen:
  GPU 1 (A10) is quarantined for the rest of the session: Xid 79
  GPU 2 (A10) is busy
  GPU 2 (A10) has 1.0 GiB of its 24.0 GiB withheld)"));
    BOOST_TEST(contains(text, "  perdure doctor\n"));
    BOOST_TEST(contains(text, "  perdure resume run\n"));
  }
  BOOST_TEST(exit_status(state) == 75);
}

BOOST_AUTO_TEST_CASE(infeasible_trials_stand_apart_with_their_figures) {
  for (int size = 30; size < 40; ++size) {
    end_attempt(begin(fmt::format(R"({{"batch": {}}})", size)),
                {.outcome = Outcome::gpu_oom,
                 .detail = fmt::format("needs {} GiB\nTraceback", size),
                 .state = TrialState::infeasible});
  }
  BOOST_TEST(
      contains(status_text(state, true, "run"), "retry the trials that failed with:\n  perdure retry run\n"));
  end();
  for (const auto& text : {summary(), status_text(state, false, "run")}) {
    BOOST_TEST(contains(text, "  Trial 0 (batch=30): needs 30 GiB\n  Trial 1 (batch=31): needs 31 GiB\n"));
    BOOST_TEST(contains(text, "  And 2 more.\n"));
    BOOST_TEST(contains(text, "retry infeasible trials with:\n  perdure resume run --errored\n"));
    BOOST_TEST(occurrences(text, "failed") + occurrences(text, "errored trials") == 0U);
  }
  BOOST_TEST(exit_status(state) == 1);
}

BOOST_AUTO_TEST_CASE(a_limit_that_errored_a_trial_is_offered_to_be_lifted) {
  end_attempt(begin(), {.outcome = Outcome::gpu_oom, .charged = true, .state = TrialState::errored});
  end();
  BOOST_TEST(occurrences(summary(), "--set") == 0U);
  state.definition.settings.resources = {.memory = gibibyte, .gpu_memory = {GpuMemoryKind::bytes, gibibyte}};
  BOOST_TEST(contains(summary(), "  perdure resume run --errored --set resources.gpu_memory=auto\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace perdure::test

#include "policy/shortage.hpp"

#include <ranges>

#include "policy/margins.hpp"
#include "policy/offer.hpp"

namespace perdure {
namespace {

/// Perdure does not see the checkpoints of a program with no SDK, but one that numbers its steps and gets
/// further than ever is taken to keep some. Steps that Perdure counts rise even if the program starts over.
bool has_progressed(const Settings& settings, const TrialRecord& trial) {
  const auto& attempt = trial.attempts.back();
  if (std::ranges::find(settings.parse, "step", &Pattern::key) == settings.parse.end())
    return attempt.saved_step > attempt.from_step || attempt.saved_at > attempt.started_at;
  return attempt.step > attempt.from_step &&
         std::ranges::all_of(trial.attempts, [&](const AttemptRecord& other) {
           return other.number == attempt.number || other.step < attempt.step;
         });
}

/// One attempt's running out of one kind of memory.
class Shortage {
 public:
  Shortage(const Settings& settings, const TrialRecord& trial, const Exited& exited)
      : trial_(trial),
        attempt_(trial.attempts.back()),
        exited_(exited),
        on_gpu_(exited.exit.symptom == Symptom::gpu_oom),
        level_(on_gpu_ ? exited.memory.gpu : exited.memory.host),
        wanted_(level_.peak + exited.exit.requested),
        saved_(has_progressed(settings, trial)),
        has_no_sdk_(!settings.parse.empty()),
        need_(trial.need) {}

  Diagnosis on_gpu(const GpuMemory& setting) {
    need_.grows = need_.grows || attempt_.step != attempt_.from_step;
    if (is_limit(setting)) return under_gpu_limit(setting);
    if (exited_.exit.requested > lease().most_gpu_memory) return too_large(lease().most_gpu_memory);
    if (exited_.gpu_room == 0 || exited_.exit.at_limit) return outgrew_gpu_lease(level_.ceiling);
    return alone_on_gpu(exited_.gpu_room);
  }

  Diagnosis on_host(std::optional<std::uint64_t> limit) {
    const auto most = lease().most_memory;
    if (limit) {
      if (exited_.exit.at_limit || wanted_ > *limit) return above_limit("memory", *limit);
      return retry(fmt::format("it was within its limit of {}", bytes_text(*limit)));
    }
    // A kill may be a stranger's doing. An allocation that is refused outright is most likely too large.
    const bool refused = exited_.exit.kind == ExitKind::exited && exited_.exit.code != 128 + 9;
    const bool had_all = lease().memory >= most;
    const bool proved = wanted_ >= scaled(most, 0.8) || (refused && ran_out_with_everything_before());
    if (exited_.exit.requested > most || (had_all && proved)) return too_large(most);
    need_.host = refused || trial_.uncharged_setbacks >= 2
                     ? most
                     : std::min(most, std::max(2 * lease().memory, scaled(wanted_, 1.5)));
    if (refused) return retry("an allocation was refused");
    return retry(fmt::format("the machine ran short, and its lease was {}", bytes_text(lease().memory)));
  }

 private:
  [[nodiscard]] const RankLease& lease() const { return attempt_.ranks.at(exited_.key.rank); }
  [[nodiscard]] std::uint64_t gpu_capacity() const {
    return std::ranges::min(lease().gpus, {}, &GpuLease::capacity).capacity;
  }
  [[nodiscard]] bool has_larger_gpu() const { return gpu_capacity() < nearly_whole(lease().most_gpu_memory); }
  [[nodiscard]] bool is_resumed() const { return attempt_.source || attempt_.from_step > 0; }

  Diagnosis under_gpu_limit(const GpuMemory& setting) {
    const auto limit = level_.ceiling;
    const bool is_whole_device = setting.share >= 1 || limit + reading_slack >= lease().most_gpu_memory;
    // A stranger may come and go between two readings, and then only the attempt's own figures tell.
    const bool had_margin = level_.peak > 0 && exited_.exit.requested > 0 &&
                            wanted_ + reading_slack < (is_whole_device ? nearly_whole(limit) : limit);
    if (!exited_.exit.at_limit && (exited_.gpu_room < limit || had_margin)) {
      need_.alone = true;
      return retry(fmt::format("it may have been within its limit of {}, so it will have a GPU to itself",
                               bytes_text(limit)));
    }
    if (setting.kind == GpuMemoryKind::share && has_larger_gpu()) {
      insist_on(gpu_capacity() + 1);
      return retry(fmt::format("its share of a GPU of {} was too small", bytes_text(gpu_capacity())));
    }
    return is_whole_device ? too_large(limit) : above_limit("gpu_memory", limit);
  }

  Diagnosis alone_on_gpu(std::uint64_t room) {
    need_.alone = true;
    const auto more =
        std::min(std::max(wanted_, room + 2 * reading_slack), nearly_whole(lease().most_gpu_memory));
    // It has held this much, so it is no more than the hardware can give.
    const auto held_before = std::min(highest_earlier_peak(), lease().most_gpu_memory);
    const auto too_small = fmt::format("a GPU of {} was too small", bytes_text(gpu_capacity()));
    if (room < nearly_whole(gpu_capacity()) || held_before > room + reading_slack) {
      insist_on(std::max(more, held_before));
      if (held_before > gpu_capacity()) return retry(too_small);
      return retry(fmt::format("others had left it only {} of the GPU's {}", bytes_text(room),
                               bytes_text(gpu_capacity())));
    }
    if (has_larger_gpu()) {
      insist_on(std::max(more, gpu_capacity() + 1));
      return retry(too_small);
    }
    // A stranger may have come and gone unseen.
    if (!saved_ && wanted_ < scaled(room, 0.9) && !ran_out_with_everything_before())
      return retry("no figure shows that it was too large");
    return too_large(room);
  }

  /// One that saves before it runs out gets on where it is.
  void insist_on(std::uint64_t bytes) {
    if (saved_) return;
    need_.gpu_floor = std::max(need_.gpu_floor, bytes);
    need_.gpu = trial_.uncharged_setbacks >= 2 ? lease().most_gpu_memory : std::max(need_.gpu, bytes);
  }

  [[nodiscard]] std::uint64_t highest_earlier_peak() const {
    std::uint64_t peak = 0;
    for (const auto& earlier : trial_.attempts) {
      // One that leaked up to its ceiling says nothing of what the trial needs.
      if (earlier.number != attempt_.number && !earlier.params)
        peak = std::max(peak, earlier.gpu_memory.early);
    }
    return peak;
  }

  /// Whether the attempt before this one had all that there is, and ran out too.
  [[nodiscard]] bool ran_out_with_everything_before() const {
    if (trial_.uncharged_setbacks == 0) return false;
    const auto& before = trial_.attempts.at(trial_.attempts.size() - 2);
    if (before.outcome != (on_gpu_ ? Outcome::gpu_oom : Outcome::host_oom)) return false;
    // `num_workers` may have been raised since.
    if (exited_.key.rank >= before.ranks.size()) return false;
    const auto& had = before.ranks.at(exited_.key.rank);
    if (!on_gpu_) return had.memory >= had.most_memory;
    return std::ranges::all_of(had.gpus, [&](const GpuLease& gpu) {
      return gpu.alone && gpu.bytes >= nearly_whole(had.most_gpu_memory);
    });
  }

  /// The steps are such that a trial has had the largest device to itself before its retries run out.
  Diagnosis outgrew_gpu_lease(std::uint64_t had) {
    const bool own = exited_.exit.at_limit || wanted_ > had;
    const bool neighbours = !own && level_.peak > 0 && exited_.exit.requested > 0;
    const double factor = trial_.uncharged_setbacks > 0 ? 2 : 1.25;
    need_.gpu = std::max({need_.gpu, scaled(had, factor), scaled(wanted_, 1.125)});
    if (trial_.uncharged_setbacks >= 2 || need_.gpu > lease().most_gpu_memory)
      need_.gpu = lease().most_gpu_memory;
    need_.alone = need_.alone || (!own && !neighbours);
    if (own) return retry(fmt::format("its lease of {} was too small", bytes_text(had)));
    if (neighbours) return retry(fmt::format("others on its GPU took from its lease of {}", bytes_text(had)));
    return retry("that may have been a neighbour's doing, so it will have a GPU to itself");
  }

  Diagnosis retry(std::string_view cause) {
    const auto asked = exited_.exit.requested;
    return {.outcome = on_gpu_ ? Outcome::gpu_oom : Outcome::host_oom,
            .setback = !saved_,
            .detail = fmt::format("it ran out of {} memory{}{}: {}\n{}", on_gpu_ ? "GPU" : "host",
                                  level_.peak > 0 ? " holding " + bytes_text(level_.peak) : "",
                                  asked > 0 ? ", asking for " + bytes_text(asked) + " more" : "", cause,
                                  exited_.exit.detail),
            .need = need_};
  }

  Diagnosis above_limit(std::string_view setting, std::uint64_t limit) {
    auto diagnosis =
        retry(fmt::format("resources.{} allows {}{}", setting, bytes_text(limit), compare_with_fresh()));
    diagnosis.above_own_limit = !saved_;
    return diagnosis;
  }

  /// It had all that there is, but for what a desktop may hold.
  Diagnosis too_large(std::uint64_t room) {
    const auto all = on_gpu_ ? lease().most_gpu_memory : room;
    const auto taken = excess(all, room);
    auto diagnosis = retry(fmt::format(
        "{} has only {}{}{}", on_gpu_ ? "the largest GPU" : "the machine", bytes_text(all),
        taken > reading_slack ? fmt::format(", of which other processes held {}", bytes_text(taken)) : "",
        compare_with_fresh()));
    // A program with no SDK that has reported may have checkpoints of its own, and get further next time.
    const bool may_resume_itself = has_no_sdk_ && attempt_.step > attempt_.from_step;
    if (!saved_ && !may_resume_itself)
      diagnosis.final_state = is_resumed() ? TrialState::errored : TrialState::infeasible;
    return diagnosis;
  }

  [[nodiscard]] std::string compare_with_fresh() const {
    if (!is_resumed() || saved_) return "";
    const auto fresh =
        std::ranges::find_if(trial_.attempts | std::views::reverse, [](const AttemptRecord& earlier) {
          return !earlier.source && !earlier.params && earlier.from_step == 0 && earlier.step > 0;
        });
    if (fresh == trial_.attempts.rend()) return "";
    const auto peak = (on_gpu_ ? fresh->gpu_memory : fresh->host_memory).level.peak;
    const bool ran_out_too = fresh->outcome == Outcome::gpu_oom || fresh->outcome == Outcome::host_oom;
    return fmt::format(
        ". Started fresh it {}{}, and restored from step {} it {}; {}",
        peak > 0 ? "peaked at " + bytes_text(peak) : "trained", ran_out_too ? " before it ran out" : "",
        attempt_.from_step, wanted_ > peak ? "needed " + bytes_text(wanted_) + " or more" : "ran out",
        ran_out_too ? "either that step or restoring needs more" : "does restoring keep a second copy?");
  }

  const TrialRecord& trial_;
  const AttemptRecord& attempt_;
  const Exited& exited_;
  bool on_gpu_;
  MemoryLevel level_;
  std::uint64_t wanted_;
  bool saved_;  // It has a newer checkpoint.
  bool has_no_sdk_;
  MemoryNeed need_;
};

Diagnosis diagnose_device(const TrialRecord& trial, const Exited& exited) {
  const bool busy = exited.exit.symptom == Symptom::gpu_busy;
  const auto shows_cause = [](const GpuStatus& gpu) {
    return gpu.health == GpuHealth::quarantined ||
           (gpu.exclusive && gpu.outside + gpu.rivals.claimed > reading_slack);
  };
  Diagnosis diagnosis{.outcome = busy ? Outcome::gpu_busy : Outcome::gpu_fault, .detail = exited.exit.detail};
  diagnosis.device_setback =
      exited.exit.kind != ExitKind::not_started && std::ranges::none_of(exited.gpus, shows_cause);
  if (diagnosis.device_setback && trial.device_setbacks + 1 >= max_device_setbacks) {
    diagnosis.final_state = TrialState::errored;
    diagnosis.detail =
        fmt::format("{} attempts in a row could not use a GPU that looks sound; try `perdure doctor`\n{}",
                    max_device_setbacks, diagnosis.detail);
  }
  return diagnosis;
}

}  // namespace

bool is_shortage(const AttemptRecord& attempt, const Exited& exited) {
  const auto& exit = exited.exit;
  if (exit.symptom == Symptom::unknown || exit.symptom == Symptom::host_oom)
    return exit.symptom == Symptom::host_oom;
  // A GPU that the program found by itself is not one that a lease could do anything about.
  if (attempt.ranks.at(exited.key.rank).gpus.empty()) return false;
  const auto& [peak, ceiling] = exited.memory.gpu;
  const bool had_plenty = exited.gpu_room > 0 && peak < scaled(std::min(exited.gpu_room, ceiling), 0.75);
  return !exit.doubtful || !had_plenty;
}

Diagnosis diagnose_shortage(const Settings& settings, const TrialRecord& trial, const Exited& exited) {
  Shortage shortage(settings, trial, exited);
  if (exited.exit.symptom == Symptom::host_oom) return shortage.on_host(settings.resources.memory);
  if (exited.exit.symptom == Symptom::gpu_oom) return shortage.on_gpu(settings.resources.gpu_memory);
  return diagnose_device(trial, exited);
}

}  // namespace perdure

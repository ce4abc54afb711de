#include "cli/views/gpu_notices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/views/gpu_text.hpp"
#include "cli/views/text.hpp"
#include "messages/bytes.hpp"
#include "policy/margins.hpp"

namespace perdure {
namespace {

/// Smaller differences come from the allocator's rounding.
constexpr std::uint64_t least_resume_excess = 64 * mebibyte;

std::vector<std::string> gpu_news(const GpuCondition& before, const GpuCondition& now) {
  auto news = gpu_troubles(now);
  const auto told = gpu_troubles(before);
  std::erase_if(news, [&](const std::string& trouble) { return std::ranges::count(told, trouble) > 0; });
  if (now.health == GpuHealth::quarantined) return news;
  if (now.health == GpuHealth::usable && before.health != GpuHealth::usable)
    news.emplace_back("is usable again");
  if (now.withheld == 0 && before.withheld > 0) {
    news.push_back(fmt::format("has its withheld {} back", bytes_text(before.withheld)));
  }
  return news;
}

}  // namespace

std::vector<std::string> GpuNotices::on_change(const GpuCondition& gpu, bool with_node, Time now) {
  std::vector<std::string> lines;
  auto before = std::ranges::find_if(
      known_, [&](const GpuCondition& each) { return each.uuid == gpu.uuid && each.node == gpu.node; });
  const bool first_sight = before == known_.end();
  if (first_sight) {
    before = known_.insert(known_.end(), {.node = gpu.node, .uuid = gpu.uuid, .index = gpu.index});
    if (sightings_.admits(now))
      lines.push_back(fmt::format("{}: {}, {}", gpu_label(gpu, with_node), printable(gpu.name),
                                  bytes_text(gpu.capacity)));
  }
  const auto news = gpu_news(*before, gpu);
  // A change that is skipped is not remembered either, so the next line starts from what the user last read.
  if (!first_sight && gpu.health != GpuHealth::quarantined && !news.empty() && !changes_.admits(now))
    return {};
  *before = gpu;
  for (const auto& item : news) lines.push_back(fmt::format("{} {}", gpu_label(gpu, with_node), item));
  return lines;
}

std::vector<std::string> GpuNotices::check_resume(const TrialRecord& trial, std::uint32_t attempt, Time now) {
  const auto latest_first = std::views::reverse(trial.attempts);
  const auto resumed = std::ranges::find(latest_first, attempt, &AttemptRecord::number);
  if (resumed == latest_first.end() || !resumed->source || resumed->gpu_memory.early == 0) return {};
  const auto fresh = std::find_if(resumed, latest_first.end(), [](const AttemptRecord& earlier) {
    return !earlier.source && earlier.step > earlier.from_step;
  });
  // One that ran out never showed its peak.
  if (fresh == latest_first.end() || fresh->outcome == Outcome::gpu_oom) return {};
  const auto fresh_peak = fresh->gpu_memory.level.peak;
  const auto peak = resumed->gpu_memory.early;
  if (fresh_peak == 0 || excess(peak, fresh_peak) <= std::max(fresh_peak / 10, least_resume_excess))
    return {};
  if (warned_.contains(trial.id) || !resumes_.admits(now)) return {};
  warned_.insert(trial.id);
  return {fmt::format(
      "trial {} peaked at {} of GPU memory on resuming, but at {} from a fresh start. Load its checkpoint "
      "through the CPU into the existing model, as Perdure's torch helpers do, so that the GPU holds no "
      "second copy.",
      trial.id, bytes_text(peak), bytes_text(fresh_peak))};
}

std::vector<std::string> GpuNotices::check_packing(const Resources& resources, const TrialRecord& trial) {
  if (weighed_packing_ || resources.gpu_memory.kind != GpuMemoryKind::all) return {};
  const auto& attempt = trial.attempts.back();
  const auto peak = attempt.gpu_memory.level.peak;
  // The optimizer's state and an evaluation have been seen by the second report.
  const bool is_known = attempt.step >= attempt.from_step + 2 || has_succeeded(trial.state);
  if (peak == 0 || !is_known || attempt.ranks.empty() || attempt.ranks.front().gpus.empty()) return {};
  weighed_packing_ = true;
  const auto capacity = attempt.ranks.front().gpus.front().capacity;
  const auto fitting = std::min<std::uint64_t>(capacity / with_headroom(peak), resources.max_trials_per_gpu);
  if (fitting < 2) return {};
  return {fmt::format(
      "hint: trial {} has a whole GPU and peaks at {} of its {}. With gpu_memory=\"auto\", {} such "
      "trials would fit on each GPU.",
      trial.id, bytes_text(peak), bytes_text(capacity), fitting)};
}

}  // namespace perdure

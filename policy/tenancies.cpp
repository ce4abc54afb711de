#include "policy/tenancies.hpp"

#include <algorithm>

#include "policy/exits.hpp"

namespace perdure {
namespace {

/// The least figure that is not 0, which stands for none.
template <class Figure>
std::uint64_t tightest(const std::vector<TenancyNews>& answers, Figure figure) {
  std::uint64_t least = 0;
  for (const auto& answer : answers) {
    const std::uint64_t value = figure(answer);
    if (least == 0 || (value > 0 && value < least)) least = value;
  }
  return least;
}

}  // namespace

Tenancies::Tenancies(const Launch& launch) : answers_(launch.gpus.size()) {
  for (const auto& lease : launch.gpus) {
    messages_.push_back({.key = launch.key,
                         .serial = 1,
                         .lease = lease,
                         .is_limit = launch.gpu_memory_is_limit,
                         .trim = launch.trim});
  }
}

void Tenancies::advance(TenancyPhase phase, const Usage& usage, bool reported, Symptom symptom) {
  for (auto& message : messages_) {
    ++message.serial;
    message.phase = phase;
    message.reports += reported ? 1 : 0;
    if (usage.allocator_peak > 0) message.usage = usage;
    message.symptom = symptom;
  }
}

void Tenancies::hear(TenancyNews news) {
  for (std::size_t index = 0; index < messages_.size(); ++index) {
    if (messages_[index].lease.uuid != news.status.uuid || news.serial < answers_[index].serial) continue;
    answers_[index] = std::move(news);
    return;
  }
}

bool Tenancies::answered() const {
  return std::ranges::equal(messages_, answers_, {}, &Tenancy::serial, &TenancyNews::serial);
}

std::optional<Eviction> Tenancies::eviction() const {
  const auto found =
      std::ranges::find_if(answers_, [](const auto& answer) { return answer.eviction.has_value(); });
  return found == answers_.end() ? std::nullopt : found->eviction;
}

GpuAllowance Tenancies::allowance() const {
  return {tightest(answers_, [](const auto& answer) { return answer.allowance.lease; }),
          tightest(answers_, [](const auto& answer) { return answer.allowance.allocator_limit; })};
}

MemoryLevel Tenancies::level() const {
  MemoryLevel level{.ceiling = tightest(answers_, [](const auto& answer) { return answer.level.ceiling; })};
  for (const auto& answer : answers_) level.peak = std::max(level.peak, answer.level.peak);
  return level;
}

std::uint64_t Tenancies::room() const {
  return answers_.empty() ? 0 : std::ranges::min(answers_, {}, &TenancyNews::room).room;
}

std::vector<GpuStatus> Tenancies::statuses() const {
  std::vector<GpuStatus> statuses;
  statuses.reserve(answers_.size());
  for (const auto& answer : answers_) statuses.push_back(answer.status);
  return statuses;
}

Exit Tenancies::explain(Exit exit, bool killed) const {
  const auto why = eviction();
  if (!why || is_clean_exit(exit)) return exit;
  if (killed) exit.terminated = false;
  exit.symptom = why->symptom;
  exit.at_limit = why->symptom == Symptom::gpu_oom;
  exit.detail = exit.detail.empty() ? why->reason : why->reason + "\n" + exit.detail;
  return exit;
}

}  // namespace perdure

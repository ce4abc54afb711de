#include "policy/gpu_account.hpp"

#include "policy/backoff.hpp"
#include "policy/margins.hpp"

namespace perdure {
namespace {

/// After so many reports, and for logs, a trial runs this many times as long as it waits for looks.
constexpr std::uint64_t watched_reports = 100;
constexpr int work_per_wait = 20;

/// The first reports wait for a look, which finds the trial idle and so shows what its context costs.
constexpr std::uint64_t measured_reports = 2;

LedgerEntry sum_of(const std::vector<LedgerEntry>& entries, std::uint64_t attainable) {
  LedgerEntry sum;
  for (const auto& entry : entries) {
    sum.claimed += entry.claimed;
    sum.least_use += entry.least_use;
    sum.most_use += std::max(entry.least_use, entry.most_use);
    sum.tenants += entry.tenants;
    sum.alone = sum.alone || entry.alone;
    if (entry.outside && (!sum.outside || entry.outside < sum.outside)) sum.outside = entry.outside;
    // A wish that no waiting would fulfil must not keep the device idle.
    if (!entry.wish || entry.wish->bytes > attainable + reading_slack) continue;
    if (!sum.wish || entry.wish->since < sum.wish->since) sum.wish = entry.wish;
  }
  return sum;
}

std::uint64_t listed_use(const GpuReading& reading, const AttemptKey& key) {
  const auto found = std::ranges::find(reading.attempts, key, &AttemptUse::key);
  return found == reading.attempts.end() ? 0 : found->bytes;
}

Eviction eviction_from_broken(const GpuInfo& gpu, const GpuHealthWatch& health) {
  return {Symptom::gpu_fault, fmt::format("GPU {} failed: {}", gpu.index, health.detail())};
}

}  // namespace

void GpuAccount::hear(const Tenancy& tenancy, Time now) {
  if (tenancy.phase == TenancyPhase::forgotten) {
    seats_.erase(tenancy.key);
    return;
  }
  auto& seat = seats_.try_emplace(tenancy.key, Seat{Tenant(tenancy, context_)}).first->second;
  const bool is_report = tenancy.reports > seat.tenant.told().reports;
  seat.tenant.hear(tenancy);
  seat.owes_news = true;
  if (tenancy.serial <= seat.handled) return;
  if (is_report) health_.note_success();

  // A trial's own figures are enough, unless they are to show that outside memory has been freed.
  const bool look_would_tell =
      tenancy.usage.allocator_peak == 0 ||
      (seat.tenant.rests_on_its_word() && !seat.confirmed && outside_.outside() > reading_slack);
  const bool may_wait = (is_report && tenancy.reports <= watched_reports) || now >= seat.next_wait_at;
  if (tenancy.phase != TenancyPhase::running) {
    hurry();
  } else if ((look_would_tell && may_wait) || (is_report && tenancy.reports <= measured_reports)) {
    look_now_ = true;
  } else {
    seat.handled = tenancy.serial;
    review_lease(seat);
    update_status();
  }
}

void GpuAccount::set_wish(const std::optional<Wish>& wish) {
  if (std::exchange(wish_, wish) == wish) return;
  look_now_ = true;
  if (status_.serial > 0) update_status();
}

void GpuAccount::hurry() {
  look_now_ = true;
  quiet_looks_ = 0;
}

Time GpuAccount::next_look(Duration interval) const {
  if (look_now_) return looked_at_;
  if (wish_ && (rivals_.tenants > 0 || rivals_.wish)) interval /= 4;
  if (outside_.returning() > 0) interval = std::chrono::milliseconds(50);
  return looked_at_ + Backoff{.first = interval / 32, .limit = interval}.before_retry(quiet_looks_);
}

LedgerEntry GpuAccount::begin_look(Time now) {
  look_began_at_ = now;
  look_now_ = false;
  for (auto& [key, seat] : seats_) seat.looked_for = seat.tenant.told().serial;
  return entry(/*with_askers=*/true);
}

void GpuAccount::end_look(const GpuSight& sight, Time now) {
  const auto& reading = sight.reading;
  looked_at_ = now;
  ++quiet_looks_;
  see_off(reading, now);
  if (reading.fault.empty() && reading.unreadable.empty()) {
    if (sight.ledger_problem.empty())
      rivals_ = sum_of(sight.rivals, excess(gpu_.capacity, outside_.outside()));
    measure(reading, now);
  }
  const auto ours = entry(/*with_askers=*/false);
  health_.observe(sight, outside_.outside(), ours.claimed + rivals_.claimed > 0, now);

  for (auto& [key, seat] : seats_) {
    if (seat.stage == Stage::admitted) {
      const auto others = ours.most_use - seat.tenant.use(driver_lists_attempts_).most;
      watch_over(seat, room_beside(others + rivals_.most_use));
    } else if (seat.stage == Stage::leaving) {
      finish_departure(seat);
    }
  }
  for (auto& [key, seat] : seats_) {
    if (seat.in_this_look(TenancyPhase::asking)) rule_on_admission(seat, reading);
  }
  update_status();
}

void GpuAccount::see_off(const GpuReading& reading, Time now) {
  for (auto& [key, seat] : seats_) {
    if (!seat.in_this_look(TenancyPhase::left) || seat.stage == Stage::leaving) continue;
    if (std::exchange(seat.stage, Stage::leaving) != Stage::admitted) continue;
    outside_.expect_return(
        seat.tenant.has_no_bound() ? gpu_.capacity : std::max(seat.tenant.lease().bytes, seat.tenant.peak()),
        seat.last_seen);
    const auto symptom = seat.tenant.told().symptom;
    if (symptom == Symptom::gpu_busy || symptom == Symptom::gpu_fault) {
      health_.note_setback(outside_.outside(), exclusive_, now);
    } else {
      health_.note_success();
    }
    if (reading.contained_errors > seat.contained_errors && !seat.eviction)
      seat.eviction = {Symptom::gpu_fault, fmt::format("GPU {} had a memory error (Xid 94)", gpu_.index)};
    // The other searches have yet to hear that its claim is over.
    look_now_ = true;
  }
}

void GpuAccount::measure(const GpuReading& reading, Time now) {
  used_ = excess(gpu_.capacity, reading.free);
  exclusive_ = reading.mode == ComputeMode::exclusive;
  driver_lists_attempts_ = driver_lists_attempts_ || !reading.attempts.empty();
  const bool alone = entry(/*with_askers=*/false).tenants + rivals_.tenants == 1;
  UseBounds trials{rivals_.least_use, rivals_.least_use, rivals_.most_use,
                   rivals_.least_use == rivals_.most_use};
  bool confirmed = true;
  for (auto& [key, seat] : seats_) {
    if (seat.stage != Stage::admitted) continue;
    seat.tenant.observe(listed_use(reading, key), used_, alone);
    if (seat.in_this_look(TenancyPhase::running)) {
      seat.tenant.measure_context();
      if (const auto cost = seat.tenant.measured_context()) context_ = std::min(*cost, gibibyte);
      seat.confirmed = true;
    }
    const auto use = seat.tenant.use(driver_lists_attempts_);
    seat.last_seen = use.stated;
    trials += use;
    confirmed = confirmed && (seat.confirmed || !seat.tenant.rests_on_its_word());
  }
  for (auto& [key, seat] : seats_) seat.confirmed = seat.confirmed && !confirmed;
  outside_.start_from(rivals_.outside);
  outside_.observe(used_, trials, confirmed, now);
}

void GpuAccount::watch_over(Seat& seat, std::uint64_t room) {
  // Seen twice, since the driver's total and its list are not of the same instant.
  seat.least_room = std::min(seat.least_room, std::max(room, seat.room));
  seat.room = room;
  if (seat.in_this_look(TenancyPhase::running)) {
    seat.handled = seat.looked_for;
    seat.next_wait_at = looked_at_ + work_per_wait * (looked_at_ - look_began_at_);
    review_lease(seat);
  }
  if (seat.eviction) return;
  if (health_.health() == GpuHealth::quarantined) {
    seat.eviction = eviction_from_broken(gpu_, health_);
  } else if (const auto held = seat.tenant.breach()) {
    seat.eviction = {Symptom::gpu_oom,
                     fmt::format("it was ended for holding {} of GPU {}", bytes_text(*held), gpu_.index)};
  }
}

void GpuAccount::review_lease(Seat& seat) {
  const auto before = seat.tenant.lease().bytes;
  const bool by_itself = entry(/*with_askers=*/true).tenants + rivals_.tenants == 1;
  seat.tenant.review_lease(by_itself ? std::optional(room_beside(outside_.returning() + rivals_.claimed))
                                     : std::nullopt);
  if (seat.tenant.lease().bytes > before) look_now_ = true;
}

void GpuAccount::rule_on_admission(Seat& seat, const GpuReading& reading) {
  seat.handled = seat.looked_for;
  if (const auto obstacle = find_obstacle(seat.tenant.lease())) {
    seat.stage = Stage::out;
    seat.eviction = {Symptom::gpu_busy, fmt::format("GPU {} could not take it: {}", gpu_.index, *obstacle)};
    look_now_ = true;
    return;
  }
  const auto claimed = entry(/*with_askers=*/false).claimed + rivals_.claimed;
  seat.least_room = seat.room = room_beside(claimed);
  seat.tenant.admit(seat.room, claimed == 0 ? std::optional(used_) : std::nullopt);
  seat.contained_errors = reading.contained_errors;
  seat.stage = Stage::admitted;
}

void GpuAccount::finish_departure(Seat& seat) {
  const bool failed = health_.health() == GpuHealth::quarantined;
  // Until its memory is back, a stranger who crowded it out cannot be told from the attempt itself.
  const bool in_doubt = seat.tenant.told().symptom == Symptom::gpu_oom && seat.tenant.lease().alone;
  if (in_doubt && outside_.returning() > 0 && health_.health() == GpuHealth::usable) return;
  if (failed && !seat.eviction) seat.eviction = eviction_from_broken(gpu_, health_);
  seat.least_room = std::min({seat.least_room, seat.room, room_beside(0)});
  seat.stage = Stage::out;
  seat.handled = seat.tenant.told().serial;
}

std::optional<std::string> GpuAccount::find_obstacle(const GpuLease& lease) const {
  if (health_.health() != GpuHealth::usable) return health_.detail();
  const auto ours = entry(/*with_askers=*/false);
  const bool shared = ours.tenants + rivals_.tenants > 0;
  if (shared && (lease.alone || exclusive_ || ours.alone || rivals_.alone))
    return "another trial got there first";
  // The figures may have moved a little since the lease was made; a lease of all the room shrinks with it.
  const auto tolerance = lease.alone ? std::max(lease.bytes / 20, reading_slack) : reading_slack;
  const auto claimed = ours.claimed + rivals_.claimed;
  if (lease.bytes + claimed <= gpu_.capacity && lease.bytes <= room_beside(claimed) + tolerance)
    return std::nullopt;
  return fmt::format("only {} was left of the {} it was to have", bytes_text(room_beside(claimed)),
                     bytes_text(lease.bytes));
}

LedgerEntry GpuAccount::entry(bool with_askers) const {
  const auto returning = outside_.returning();
  LedgerEntry ours{.claimed = returning, .most_use = returning, .outside = outside_.settled(), .wish = wish_};
  for (const auto& [key, seat] : seats_) {
    if (seat.stage != Stage::admitted && (seat.stage != Stage::asking || !with_askers)) continue;
    const auto use = seat.tenant.use(driver_lists_attempts_);
    ours.claimed += seat.tenant.claim();
    ours.least_use += use.least;
    ours.most_use += use.most;
    ++ours.tenants;
    ours.alone = ours.alone || seat.tenant.lease().alone;
  }
  return ours;
}

std::uint64_t GpuAccount::room_beside(std::uint64_t bytes) const {
  return excess(gpu_.capacity, outside_.outside() + bytes);
}

void GpuAccount::update_status() {
  GpuStatus next{.uuid = gpu_.uuid,
                 .serial = status_.serial,
                 .health = health_.health(),
                 .detail = health_.detail(),
                 .exclusive = exclusive_,
                 .outside = outside_.outside(),
                 .withheld = outside_.withheld(),
                 .returning = outside_.returning(),
                 .rivals = {.claimed = rivals_.claimed,
                            .tenants = rivals_.tenants,
                            .alone = rivals_.alone,
                            .wish = rivals_.wish},
                 .wish = wish_};
  for (const auto& [key, seat] : seats_) {
    if (seat.stage == Stage::admitted)
      next.claims.push_back({key, seat.tenant.claim(), seat.tenant.lease().alone});
  }
  if (next == status_) return;
  status_ = std::move(next);
  ++status_.serial;
}

std::vector<TenancyNews> GpuAccount::take_news() {
  std::vector<TenancyNews> news;
  for (auto& [key, seat] : seats_) {
    const auto& tenant = seat.tenant;
    const bool answer_due = seat.owes_news && seat.handled == tenant.told().serial;
    if (!answer_due && (!seat.eviction || seat.stage != Stage::admitted)) continue;
    if (answer_due) seat.owes_news = false;
    news.push_back({.key = key,
                    .serial = seat.handled,
                    .eviction = seat.eviction,
                    .allowance = tenant.allowance(),
                    .level = {tenant.peak(), tenant.has_no_bound() ? seat.room : tenant.lease().bytes},
                    .room = tenant.lease().alone ? seat.least_room : 0,
                    .status = status_});
  }
  return news;
}

}  // namespace perdure

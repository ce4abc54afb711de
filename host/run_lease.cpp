#include "host/run_lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>

#include "host/errors.hpp"
#include "host/host_name.hpp"
#include "host/procfs.hpp"
#include "host/quiet_thread.hpp"
#include "host/text.hpp"

namespace perdure::host {
namespace {

using LeaseSpan = LeaseTerms::Span;

/// Beyond this, a query believes a lease's age. MUNGE, and so Slurm, stops working at half of it.
constexpr std::chrono::minutes greatest_clock_skew{10};

LeaseSpan span_of(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + LeaseSpan(time.tv_nsec / 1'000'000);
}

LeaseSpan read_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return span_of(now);
}

/// Unlike the steady clock, it counts the time that the machine was suspended.
LeaseSpan time_since_boot() {
  return read_clock(CLOCK_BOOTTIME);
}

UniqueFd open_parent(const std::filesystem::path& file) {
  const auto parent = file.has_parent_path() ? file.parent_path() : ".";
  return UniqueFd(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/// Nothing if it cannot be read.
std::optional<std::string> lease_text(int file) {
  std::array<char, 1024> buffer{};
  const auto length = ::pread(file, buffer.data(), buffer.size(), 0);
  if (length < 0) return std::nullopt;
  return std::string(buffer.data(), static_cast<std::size_t>(length));
}

std::string signature_of(const LeaseHolder& holder) {
  const nlohmann::json fields{{"host", holder.host},
                              {"boot_id", holder.boot_id},
                              {"lock_id", holder.lock_id},
                              {"pid", holder.pid},
                              {"slurm_job", holder.slurm_job},
                              {"slurm_restarts", holder.slurm_restarts},
                              {"since", read_clock(CLOCK_REALTIME).count()}};
  return fields.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::optional<LeaseHolder> holder_in(const std::string& text) {
  try {
    const auto fields = nlohmann::json::parse(text.substr(0, text.find('\n')));
    return LeaseHolder{fields.at("host"), fields.at("boot_id"),   fields.at("lock_id"),
                       fields.at("pid"),  fields.at("slurm_job"), fields.at("slurm_restarts")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

LeaseHolder LeaseHolder::this_process(std::uint64_t lock_id) {
  const auto boot_id = read_kernel_file("/proc/sys/kernel/random/boot_id");
  LeaseHolder self{host_name(), boot_id.substr(0, boot_id.find('\n')), lock_id, ::getpid()};
  if (const char* job = std::getenv("SLURM_JOB_ID")) self.slurm_job = excerpt(job);
  if (const char* count = std::getenv("SLURM_RESTART_COUNT"))
    self.slurm_restarts = std::strtoull(count, nullptr, 10);
  return self;
}

std::string LeaseHolder::description() const {
  const auto job = slurm_job.empty() ? "" : fmt::format(" (Slurm job {})", slurm_job);
  return excerpt(fmt::format("process {} on {}{}", pid, host, job));
}

std::optional<LeaseSighting> read_lease(const std::filesystem::path& file) {
  // NFS trusts its caches between opens, that of the directory's entries included.
  const auto directory = open_parent(file);
  const UniqueFd fd(::openat(directory.get(), file.filename().c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) return std::nullopt;
  const auto text = lease_text(fd.get()).value_or("");
  return LeaseSighting{text, holder_in(text), read_clock(CLOCK_REALTIME) - span_of(status.st_mtim)};
}

bool is_from_here(const LeaseSighting& lease, const LeaseHolder& self, LeaseSpan uptime) {
  const bool before_boot = lease.age > uptime;
  // Power loss can leave the file empty.
  if (!lease.holder) return before_boot;
  const bool same_name = lease.holder->host == self.host;
  if (lease.holder->boot_id != self.boot_id) return same_name && before_boot;
  // Containers have names of their own, and share their kernel's locks.
  return same_name || lease.holder->lock_id == self.lock_id;
}

LeaseSpan patience_for(const LeaseSighting& lease, const LeaseHolder& self, const LeaseTerms& terms) {
  if (!lease.holder) return terms.renewal;
  const bool was_requeued = !self.slurm_job.empty() && lease.holder->slurm_job == self.slurm_job &&
                            lease.holder->slurm_restarts < self.slurm_restarts;
  if (was_requeued) return terms.least_patience;
  return std::clamp(terms.most_patience - lease.age, terms.least_patience, terms.most_patience);
}

std::optional<LeaseSighting> foreign_lease(const std::filesystem::path& file, const LeaseHolder& self) {
  auto lease = read_lease(file);
  if (lease && is_from_here(*lease, self, time_since_boot())) lease.reset();
  return lease;
}

bool is_renewed_within(const std::filesystem::path& file, const LeaseSighting& seen, LeaseSpan span) {
  const auto deadline = time_since_boot() + span;
  for (bool last_look = false; !last_look;) {
    std::this_thread::sleep_for(std::min(span / 10, LeaseSpan(250)));
    last_look = time_since_boot() >= deadline;
    const auto now = read_lease(file);
    if (!now) return false;
    if (now->text != seen.text) return true;
  }
  return false;
}

bool is_leased_elsewhere(const std::filesystem::path& file, const LeaseHolder& self, const LeaseTerms& terms,
                         std::string* stood_still) {
  const auto lease = foreign_lease(file, self);
  if (!lease || !lease->holder || (stood_still != nullptr && lease->text == *stood_still)) return false;
  const auto distance = std::chrono::abs(lease->age);
  if (distance < terms.most_patience) return true;
  if (distance > greatest_clock_skew) return false;
  if (is_renewed_within(file, *lease, terms.trust)) return true;
  if (stood_still != nullptr) *stood_still = lease->text;
  return false;
}

std::unique_ptr<RunLease> RunLease::take(const std::filesystem::path& file, LeaseOptions options) {
  std::unique_ptr<RunLease> lease(new RunLease(file, std::move(options)));
  const auto& [self, on_superseded, on_wait, terms] = lease->options_;
  if (!lease->create()) {
    const auto other = foreign_lease(file, self);
    if (other) {
      if (other->holder && on_wait) {
        on_wait(fmt::format("Checking whether {} still runs here.", other->holder->description()));
      }
      if (is_renewed_within(file, *other, patience_for(*other, self, terms))) return nullptr;
    }
    // A new file, so that a holder that froze in the middle of a renewal cannot write over it.
    ::unlinkat(lease->directory_.get(), lease->name_.c_str(), 0);
    if (!lease->create()) return nullptr;
    if (other && other->holder) {
      // By then a holder that woke at the last moment has stopped, and of two that took over, one has lost.
      std::this_thread::sleep_for(terms.trust);
      if (!lease->renew()) return nullptr;
    }
  }
  lease->renewer_ = start_quiet_thread([held = lease.get()] { held->keep_renewing(); });
  return lease;
}

RunLease::RunLease(const std::filesystem::path& file, LeaseOptions options)
    : options_(std::move(options)),
      directory_(open_parent(file)),
      name_(file.filename()),
      signature_(signature_of(options_.self)) {}

RunLease::~RunLease() {
  if (!renewer_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    released_ = true;
  }
  wake_.notify_one();
  renewer_.join();
  if (!superseded_ && renew()) ::unlinkat(directory_.get(), name_.c_str(), 0);
}

bool RunLease::confirm() {
  const std::scoped_lock lock(mutex_);
  if (time_since_boot() - renewed_at_ >= options_.terms.trust) renew_or_yield();
  return !superseded_;
}

bool RunLease::create() {
  const UniqueFd file(
      ::openat(directory_.get(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file && errno == EEXIST) return false;
  written_ = file && write_to(file.get());
  if (file && !written_) ::unlinkat(directory_.get(), name_.c_str(), 0);
  return true;
}

bool RunLease::write_to(int file) {
  const auto now = time_since_boot();
  const auto text = fmt::format("{}{}\n", signature_, ++renewals_);
  if (::pwrite(file, text.data(), text.size(), 0) != std::ssize(text) || deferred_write_error(file) != 0)
    return false;
  renewed_at_ = now;
  return true;
}

bool RunLease::renew() {
  // Opened each time, since NFS sends what was written only on closing.
  const UniqueFd file(::openat(directory_.get(), name_.c_str(), O_RDWR | O_CLOEXEC));
  if (!file && errno == ENOENT) {
    // After a long silence, a successor may have come and gone. Otherwise someone has tidied up.
    const bool was_silent = written_ && time_since_boot() - renewed_at_ >= options_.terms.least_patience;
    return !was_silent && create();
  }
  if (!file && errno == EACCES) return !written_;  // Another user's.
  const auto text = lease_text(file.get());
  // A failure to read says nothing of who holds it.
  if (!text) return true;
  if (!text->starts_with(signature_)) return false;
  write_to(file.get());
  return true;
}

void RunLease::renew_or_yield() {
  if (superseded_ || renew()) return;
  superseded_ = true;
  if (options_.on_superseded) options_.on_superseded();
}

void RunLease::keep_renewing() {
  std::unique_lock lock(mutex_);
  while (!wake_.wait_for(lock, options_.terms.renewal, [this] { return released_; })) renew_or_yield();
}

}  // namespace perdure::host

#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "host/unique_fd.hpp"

// What keeps two hosts out of one run where the file system's locks hold on one host only. The holder
// rewrites a small file again and again, and others go by whether it changes, which needs no agreement
// between clocks.
namespace perdure::host {

struct LeaseHolder {
  std::string host;
  std::string boot_id;
  /// The lock file's identity, as the holder's kernel sees it.
  std::uint64_t lock_id = 0;
  std::int64_t pid = 0;
  std::string slurm_job{};
  std::uint64_t slurm_restarts = 0;

  static LeaseHolder this_process(std::uint64_t lock_id);

  /// "process N on HOST", and its job.
  [[nodiscard]] std::string description() const;
};

struct LeaseTerms {
  using Span = std::chrono::milliseconds;

  Span renewal{2000};
  /// The longest between the renewals of a holder that is running well.
  Span trust{3000};
  /// How long a lease must stand still before it is taken over: the least where something else says that its
  /// holder is dead, and otherwise the most. Both are above `trust`.
  Span least_patience{5000};
  Span most_patience{20000};
};

/// What a lease file said when it was read.
struct LeaseSighting {
  std::string text;
  /// Nothing if the text makes no sense, as when it is still being written.
  std::optional<LeaseHolder> holder{};
  /// Compares two hosts' clocks, so it is only a hint.
  std::chrono::milliseconds age{};
};

/// Nothing if there is no lease.
std::optional<LeaseSighting> read_lease(const std::filesystem::path& file);

/// Whether the holder runs, or ran, on the machine of `self`, whose kernel's lock then has the last word.
bool is_from_here(const LeaseSighting& lease, const LeaseHolder& self, std::chrono::milliseconds uptime);

/// How long `self` watches another host's lease before it takes the holder for dead.
LeaseTerms::Span patience_for(const LeaseSighting& lease, const LeaseHolder& self, const LeaseTerms& terms);

/// The lease, if there is one and it is not from here.
std::optional<LeaseSighting> foreign_lease(const std::filesystem::path& file, const LeaseHolder& self);

/// Blocks until the file says something else, or for at most `span`. True if it was renewed or taken over.
bool is_renewed_within(const std::filesystem::path& file, const LeaseSighting& seen, LeaseTerms::Span span);

/// For queries. Writes nothing, and blocks only where the lease's age leaves a doubt. `stood_still`
/// keeps the text of a lease that was watched in vain, so that it is not watched again.
bool is_leased_elsewhere(const std::filesystem::path& file, const LeaseHolder& self,
                         const LeaseTerms& terms = {}, std::string* stood_still = nullptr);

struct LeaseOptions {
  LeaseHolder self;
  /// Called, from any thread, when another holder has taken over.
  std::function<void()> on_superseded{};
  /// Hears why `take` is about to block.
  std::function<void(const std::string&)> on_wait{};
  LeaseTerms terms{};
};

/// A lease that is held. A thread renews it, and the destructor removes it.
class RunLease {
 public:
  /// Null if another host holds it. Expects the caller to have the kernel's lock. A file that cannot be
  /// written, as on a full disk, is no reason not to run: each renewal tries again.
  static std::unique_ptr<RunLease> take(const std::filesystem::path& file, LeaseOptions options);

  RunLease(const RunLease&) = delete;
  RunLease& operator=(const RunLease&) = delete;
  ~RunLease();

  /// Whether it is still held. Looks at the file only if a renewal is overdue. Any thread may call it.
  bool confirm();

 private:
  RunLease(const std::filesystem::path& file, LeaseOptions options);

  /// False if the file is there already.
  bool create();
  bool write_to(int file);
  bool renew();
  void renew_or_yield();
  void keep_renewing();

  LeaseOptions options_;
  /// Follows the directory when it is moved.
  UniqueFd directory_;
  std::string name_;
  /// The file's first line, which no other holder has.
  std::string signature_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::uint64_t renewals_ = 0;
  std::chrono::milliseconds renewed_at_{};
  bool written_ = false;
  bool superseded_ = false;
  bool released_ = false;
  std::thread renewer_;
};

}  // namespace perdure::host

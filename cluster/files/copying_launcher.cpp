#include "cluster/files/copying_launcher.hpp"

#include <list>

#include "cluster/files/copying_attempt.hpp"
#include "host/quiet_thread.hpp"

namespace perdure::cluster {
namespace {

/// Each attempt has a thread, so that its transfers read as plain sequences and hold up no other's events.
class CopyingLauncher final : public Launcher {
 public:
  CopyingLauncher(CopyingOptions options, std::unique_ptr<HeadClient> head,
                  std::unique_ptr<Launcher> processes)
      : head_(std::move(head)),
        copies_(options.work, *head_),
        logs_(options.own_disk ? std::make_unique<LogShipper>(options.work.run(), *head_) : nullptr),
        processes_(std::move(processes)),
        services_{*processes_, copies_, logs_.get(), options.work.run(), std::move(options.say)} {}

  ~CopyingLauncher() override {
    {
      const std::scoped_lock lock(mutex_);
      closing_ = true;
      for (auto& running : attempts_) running.attempt.abandon();
    }
    for (auto& running : attempts_) running.thread.join();
    // Before the attempts, which are its listeners, and the copies that its processes use.
    processes_.reset();
  }

  void start(ProcessSpec spec, Listener listener) override {
    const std::scoped_lock lock(mutex_);
    if (closing_) return;
    for (auto& running : attempts_) {
      if (running.is_over) running.thread.join();
    }
    attempts_.remove_if([](const Running& running) { return !running.thread.joinable(); });
    const bool is_repeat = find(spec.key) != nullptr;
    auto& running = attempts_.emplace_back(services_, std::move(spec), std::move(listener));
    try {
      running.thread = host::start_quiet_thread([&running, is_repeat] {
        if (is_repeat) {
          running.attempt.refuse("this attempt is already running");
        } else {
          running.attempt.run();
        }
        running.is_over = true;
      });
    } catch (const std::system_error&) {
      attempts_.pop_back();
      throw;
    }
  }

  void reply(const AttemptKey& key, ProcessReply reply) override {
    const std::scoped_lock lock(mutex_);
    if (auto* attempt = find(key)) attempt->reply(std::move(reply));
  }

  void terminate(const AttemptKey& key, Duration grace) override {
    const std::scoped_lock lock(mutex_);
    if (auto* attempt = find(key)) attempt->terminate(grace);
  }

 private:
  struct Running {
    Running(const CopyingServices& services, ProcessSpec spec, Listener listener)
        : attempt(services, std::move(spec), std::move(listener)) {}

    CopyingAttempt attempt;
    std::atomic<bool> is_over = false;
    std::thread thread;
  };

  CopyingAttempt* find(const AttemptKey& key) {
    for (auto& running : attempts_) {
      if (running.attempt.key() == key && !running.attempt.has_ended()) return &running.attempt;
    }
    return nullptr;
  }

  std::unique_ptr<HeadClient> head_;
  CopyCache copies_;
  std::unique_ptr<LogShipper> logs_;
  std::unique_ptr<Launcher> processes_;
  CopyingServices services_;
  std::mutex mutex_;
  bool closing_ = false;
  std::list<Running> attempts_;
};

}  // namespace

std::unique_ptr<Launcher> make_copying_launcher(CopyingOptions options, std::unique_ptr<HeadClient> head,
                                                std::unique_ptr<Launcher> processes) {
  return std::make_unique<CopyingLauncher>(std::move(options), std::move(head), std::move(processes));
}

}  // namespace perdure::cluster

#include "host/thread_pool.hpp"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <system_error>
#include <vector>

#include "host/quiet_thread.hpp"

namespace perdure {
namespace {

class ThreadPool final : public Executor {
 public:
  ~ThreadPool() override {
    {
      std::unique_lock lock(mutex_);
      drained_.wait(lock, [this] { return lanes_.empty(); });
      closing_ = true;
    }
    for (Crew* crew : {&reserved_crew_, &trial_crew_}) {
      crew->wake.notify_all();
      for (auto& thread : crew->threads) thread.join();
    }
  }

  void post(Lane lane, std::function<void()> job) override {
    const std::scoped_lock lock(mutex_);
    if (!lanes_.contains(lane)) {
      Crew& crew = lane >= first_gpu_lane ? reserved_crew_ : trial_crew_;
      hire_if_needed(crew);
      crew.ready.push_back(lane);
      crew.wake.notify_one();
    }
    lanes_[lane].push_back(std::move(job));
  }

 private:
  struct Crew {
    explicit Crew(std::size_t most) : max_threads(most) {}

    std::size_t max_threads;
    std::vector<std::thread> threads;
    std::size_t busy = 0;
    std::deque<Lane> ready;  // Lanes that have a job and no thread.
    std::condition_variable wake;
  };

  void hire_if_needed(Crew& crew) {
    if (crew.threads.size() > crew.busy + crew.ready.size() || crew.threads.size() == crew.max_threads)
      return;
    try {
      crew.threads.push_back(host::start_quiet_thread([this, &crew] { work(crew); }));
    } catch (const std::system_error&) {
      // At the system's limit on threads, a smaller crew is only slower.
      if (crew.threads.empty()) throw;
    }
  }

  void work(Crew& crew) {
    std::unique_lock lock(mutex_);
    while (true) {
      crew.wake.wait(lock, [&] { return closing_ || !crew.ready.empty(); });
      if (closing_) return;
      run_next_job(crew, lock);
    }
  }

  void run_next_job(Crew& crew, std::unique_lock<std::mutex>& lock) {
    const Lane lane = crew.ready.front();
    crew.ready.pop_front();
    auto& jobs = lanes_.at(lane);
    auto job = std::move(jobs.front());
    jobs.pop_front();

    ++crew.busy;
    lock.unlock();
    job();
    job = nullptr;  // What it captured may post from its destructor.
    lock.lock();
    --crew.busy;

    if (!jobs.empty()) {
      crew.ready.push_back(lane);  // At the back, so that a long lane does not starve the others.
      return;
    }
    lanes_.erase(lane);
    if (lanes_.empty()) drained_.notify_all();
  }

  std::mutex mutex_;
  std::map<Lane, std::deque<std::function<void()>>> lanes_;  // Those with a job queued or running.
  Crew reserved_crew_{SIZE_MAX};  // For the journal, its syncs, the searcher and the GPUs: a thread for each.
  Crew trial_crew_{max_trial_threads};
  std::condition_variable drained_;
  bool closing_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_thread_pool() {
  return std::make_unique<ThreadPool>();
}

}  // namespace perdure

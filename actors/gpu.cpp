#include "actors/actor.hpp"
#include "actors/spawn.hpp"

namespace perdure {
namespace {

/// A driver that takes this many seconds to answer has hung. They are counted one by one, so that a runtime
/// that was itself frozen does not blame the device.
constexpr int seconds_for_a_look = 60;

/// Looks at one device, answers its worker, and keeps placement up to date.
class GpuActor : public Actor<GpuActor, GpuHandle, NodeContext> {
 public:
  GpuActor(Setup setup, GpuPlace place)
      : Actor(std::move(setup)), place_(std::move(place)), node_(world().node) {}

  void start() { look(); }

  using Actor::on;
  void on(const Tenancy& tenancy) {
    worker_ = sender<WorkerHandle>();
    account().hear(tenancy, now());
    advance();
  }

  void on(const SetWish& order) {
    account().set_wish(order.wish);
    sent_serial_ = 0;
    advance();
  }

  void on_alarm() {
    if (looking_ && now() >= next_second_) {
      next_second_ = now() + std::chrono::seconds(1);
      if (++seconds_looking_ >= seconds_for_a_look) give_up_on_driver();
    }
    advance();
  }

 private:
  [[nodiscard]] GpuAccount& account() const { return *place_.account; }

  void advance() {
    publish();
    if (!looking_ && now() >= account().next_look(node_.gpu_look_interval)) look();
    wake_at(looking_ ? next_second_ : account().next_look(node_.gpu_look_interval));
  }

  void look() {
    looking_ = true;
    seconds_looking_ = 0;
    next_second_ = now() + std::chrono::seconds(1);
    const auto work = [&devices = node_.devices, uuid = account().gpu().uuid,
                       ours = account().begin_look(now())] { return devices.look(uuid, ours); };
    const auto done = [this](const GpuSight& sight) {
      looking_ = false;
      account().end_look(sight, now());
      // The last may have been lost.
      if (now() >= sent_at_ + resend_interval) sent_serial_ = 0;
      advance();
    };
    offload(Executor::first_gpu_lane + place_.index, work, done, std::rethrow_exception);
    wake_at(next_second_);
  }

  void give_up_on_driver() {
    account().begin_look(now());
    account().end_look({.reading = {.fault = "its driver has stopped answering"}}, now());
    sent_serial_ = 0;
  }

  void publish() {
    if (worker_) {
      for (auto& news : account().take_news()) tell(worker_, std::move(news));
    }
    const auto& status = account().status();
    if (std::exchange(sent_serial_, status.serial) == status.serial) return;
    sent_at_ = now();
    world().link.send(ToHead{place_.node, status, place_.incarnation});
  }

  GpuPlace place_;
  const LocalNode& node_;
  WorkerHandle worker_;  // Null until it has something to ask.
  bool looking_ = false;
  int seconds_looking_ = 0;
  Time next_second_;
  std::uint64_t sent_serial_ = 0;
  Time sent_at_;
};

}  // namespace

GpuHandle spawn_gpu(caf::actor_system& system, SharedNodeContext context, const GpuPlace& place) {
  return GpuActor::spawn(system, std::move(context), place);
}

}  // namespace perdure

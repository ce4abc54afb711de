#pragma once

#include "sim/fault_injector.hpp"

// The injector's stand-ins for the seams. Each passes calls on, unless a fault is waiting for one.
namespace perdure::sim {

/// Begins the message of every failure that is injected into a store.
inline constexpr std::string_view injected_prefix = "injected fault: ";

inline constexpr std::string_view no_space_text = "no space left on the disk";

inline StorageError injected_failure(std::string_view what, bool no_space = false) {
  return StorageError(std::string(injected_prefix).append(what), no_space);
}

class FaultInjector::Journal final : public JournalStore {
 public:
  explicit Journal(FaultInjector& injector) : injector_(injector), inner_(injector.inner_.journal) {}

  void open() override {
    fail_if_due();
    inner_.open();
  }
  void scan(std::string_view first, std::string_view last, const Visitor& visit) override {
    inner_.scan(first, last, visit);
  }

  void write(const std::vector<StoreWrite>& batch, bool sync) override {
    fail_if_due();
    if (sync && injector_.take_armed(Fault::sync_failure, {})) {
      injector_.effects_.struck(Fault::sync_failure, {});
      inner_.write(batch, /*sync=*/false);
      throw injected_failure("a sync of the journal failed");
    }
    inner_.write(batch, sync);
  }

  void sync() override {
    if (!injector_.take_armed(Fault::sync_failure, {})) return inner_.sync();
    injector_.effects_.struck(Fault::sync_failure, {});
    throw injected_failure("a sync of the journal failed");
  }

 private:
  void fail_if_due() {
    if (injector_.meets_full_disk(/*for_the_journal=*/true))
      throw injected_failure(no_space_text, /*no_space=*/true);
    if (!injector_.take_armed(Fault::write_failure, {})) return;
    injector_.effects_.struck(Fault::write_failure, {});
    throw injected_failure("a write to the journal failed");
  }

  FaultInjector& injector_;
  JournalStore& inner_;
};

class FaultInjector::Checkpoints final : public CheckpointStore {
 public:
  explicit Checkpoints(FaultInjector& injector) : injector_(injector), inner_(injector.inner_.checkpoints) {}

  CheckpointContent commit(const CheckpointId& id) override {
    if (injector_.meets_full_disk(/*for_the_journal=*/false))
      throw injected_failure(no_space_text, /*no_space=*/true);
    auto content = inner_.commit(id);
    if (injector_.take_armed(Fault::commit_failure, id.trial)) {
      injector_.effects_.struck(Fault::commit_failure, {});
      throw injected_failure("a sync of the checkpoint failed");
    }
    if (injector_.take_armed(Fault::bad_checkpoint, id.trial)) {
      injector_.effects_.struck(Fault::bad_checkpoint, {});
      injector_.effects_.damage_checkpoint(id);
    }
    return content;
  }

  std::optional<std::string> find_damage(const CheckpointRecord& checkpoint) override {
    return inner_.find_damage(checkpoint);
  }
  void remove(const CheckpointId& id) override { inner_.remove(id); }
  void set_aside(const CheckpointId& id) override { inner_.set_aside(id); }
  std::vector<CheckpointId> list() override { return inner_.list(); }

 private:
  FaultInjector& injector_;
  CheckpointStore& inner_;
};

class FaultInjector::Processes final : public Launcher {
 public:
  Processes(FaultInjector& injector, Launcher& inner) : injector_(injector), inner_(inner) {}

  void start(ProcessSpec spec, Listener listener) override {
    const auto key = spec.key;
    {
      const std::scoped_lock lock(injector_.mutex_);
      injector_.live_[key] = &inner_;
    }
    const bool falls_back = spec.warm_start && injector_.take_armed(Fault::warm_start_failure, {});
    if (falls_back) {
      injector_.effects_.struck(Fault::warm_start_failure, {});
      spec.warm_start = false;
    }
    inner_.start(std::move(spec), [this, falls_back, listener = std::move(listener)](ProcessEvent event) {
      if (auto* ready = std::get_if<Ready>(&event.body); ready != nullptr && falls_back)
        ready->fresh_because = std::string(injected_prefix) + "the warm parent cannot be used";
      if (auto* exit = std::get_if<Exit>(&event.body)) note_exit(event.key, *exit);
      listener(std::move(event));
    });
  }

  /// A trial that gets no reply waits for ever, which from outside is a hang like any other.
  void reply(const AttemptKey& key, ProcessReply reply) override {
    if (injector_.take_armed(Fault::trial_hang, key.trial))
      return injector_.effects_.struck(Fault::trial_hang, key);
    // A full disk shows either while the trial writes, or when its files are synced.
    if (reply.instruction == Instruction::save && injector_.draw(1) == 0 &&
        injector_.meets_full_disk(/*for_the_journal=*/false)) {
      return injector_.kill(key, inner_, Fault::disk_full);
    }
    inner_.reply(key, std::move(reply));
  }

  void terminate(const AttemptKey& key, Duration grace) override { inner_.terminate(key, grace); }

 private:
  void note_exit(const AttemptKey& key, Exit& exit) {
    const std::scoped_lock lock(injector_.mutex_);
    injector_.live_.erase(key);
    const auto killed = injector_.killed_.extract(key);
    // The runtime did not ask for this kill, and must not take it for one of its own.
    if (!killed || !std::exchange(exit.terminated, false)) return;
    if (killed.mapped() == Fault::disk_full)
      exit = {.code = 1, .disk_full = true, .detail = std::string(no_space_text)};
    exit.detail.insert(0, injected_prefix);
  }

  FaultInjector& injector_;
  Launcher& inner_;
};

class FaultInjector::Link final : public NodeLink {
 public:
  explicit Link(FaultInjector& injector) : injector_(injector), inner_(injector.inner_.link) {}

  void attach_head(std::function<void(ToHead)> receive) override { inner_.attach_head(std::move(receive)); }
  void attach_node(const std::string& node, std::function<void(ToNode)> receive) override {
    inner_.attach_node(node, std::move(receive));
  }

  void send(ToHead message) override {
    const auto trial = trial_in(message);
    carry(trial, [&link = inner_, sent = std::move(message)] { link.send(sent); });
  }
  void send(const std::string& node, ToNode message) override {
    const auto trial = trial_in(message);
    carry(trial, [&link = inner_, node, sent = std::move(message)] { link.send(node, sent); });
  }

 private:
  template <class Message>
  static std::optional<TrialId> trial_in(const Message& message) {
    return std::visit(
        [](const auto& body) -> std::optional<TrialId> {
          if constexpr (requires { body.key; }) return body.key.trial;
          return std::nullopt;
        },
        message.body);
  }

  template <class Deliver>
  void carry(std::optional<TrialId> trial, const Deliver& deliver) {
    const auto strikes = [&](Fault fault) {
      const bool struck = injector_.strikes_message(fault, trial);
      if (struck) injector_.effects_.struck(fault, {});
      return struck;
    };
    const auto deliver_late = [&] {
      const auto delay = injector_.draw(static_cast<std::uint64_t>(injector_.max_link_delay.count()));
      injector_.effects_.after(Duration(delay), deliver);
    };
    if (strikes(Fault::link_drop)) return;
    if (strikes(Fault::link_repeat)) deliver_late();
    if (strikes(Fault::link_delay)) return deliver_late();
    deliver();
  }

  FaultInjector& injector_;
  NodeLink& inner_;
};

}  // namespace perdure::sim

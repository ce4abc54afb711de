#include "storage/journal.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "messages/block_workers.hpp"
#include "messages/codec.hpp"

namespace perdure {
namespace {

// Numbers are fixed-width hexadecimal, so that keys sort as their numbers do and stay readable in `ldb`.
constexpr std::string_view format_key = "format";
constexpr std::string_view definition_key = "definition";
constexpr std::string_view run_key = "run";
constexpr std::string_view trial_prefix = "trial/";
constexpr std::string_view checkpoint_prefix = "checkpoint/";
constexpr std::string_view gpu_prefix = "gpu/";
constexpr std::string_view node_prefix = "node/";
constexpr std::string_view event_prefix = "event/";

std::string numbered_key(std::string_view prefix, std::uint64_t number) {
  return fmt::format("{}{:016x}", prefix, number);
}

/// By the trial that holds it and its place in that trial's list, as a clone holds one that another wrote.
std::string checkpoint_key(TrialId holder, std::size_t place) {
  return fmt::format("{}{:016x}{:08x}", checkpoint_prefix, holder, place);
}

TrialId holder_in(std::string_view key) {
  const auto digits = key.substr(checkpoint_prefix.size(), 16);
  TrialId holder = 0;
  if (std::from_chars(digits.begin(), digits.end(), holder, 16).ec != std::errc{})
    throw DecodeError("the journal has a checkpoint of no trial");
  return holder;
}

/// How much of a trial's list of checkpoints is in the store, and how much of that is still right.
struct StoredList {
  std::size_t size = 0;
  std::size_t unchanged = 0;
};

/// The first place in the list that the event changes.
std::size_t first_change(const std::vector<CheckpointRecord>& list, const Event& event) {
  const CheckpointId* removed = nullptr;
  if (const auto* drop = std::get_if<CheckpointDropped>(&event.body)) removed = &drop->checkpoint;
  if (const auto* woken = std::get_if<TrialWoken>(&event.body); woken != nullptr && woken->clone)
    removed = &woken->clone->checkpoint.id;
  if (removed == nullptr) return list.size();
  return static_cast<std::size_t>(std::ranges::find(list, *removed, &CheckpointRecord::id) - list.begin());
}

void write_trial(std::vector<StoreWrite>& batch, const TrialEntry& entry, StoredList stored) {
  const auto& [trial, checkpoints] = entry;
  batch.push_back({numbered_key(trial_prefix, trial.id), encode(trial)});
  for (auto place = stored.unchanged; place < checkpoints.size(); ++place)
    batch.push_back({checkpoint_key(trial.id, place), encode(checkpoints[place])});
  for (auto place = checkpoints.size(); place < stored.size; ++place)
    batch.push_back({checkpoint_key(trial.id, place), std::nullopt});
}

std::string end_of(std::string_view prefix) {
  return std::string(prefix) + '\xff';
}

std::optional<std::string> read_key(JournalStore& store, std::string_view key) {
  std::optional<std::string> found;
  store.scan(key, std::string(key) + '\0', [&](std::string_view, std::string_view value) { found = value; });
  return found;
}

template <class Record>
Record require_record(JournalStore& store, std::string_view key) {
  const auto bytes = read_key(store, key);
  if (!bytes) throw DecodeError(fmt::format("the journal has no {} record", key));
  return decode<Record>(*bytes);
}

std::deque<TrialEntry> load_trials(JournalStore& store) {
  std::deque<TrialEntry> trials;
  const auto decode_all = [](const std::vector<std::string>& block) {
    std::vector<TrialRecord> records(block.size());
    std::ranges::transform(block, records.begin(), decode<TrialRecord>);
    return records;
  };
  const auto keep = [&](std::vector<TrialRecord> records) {
    for (auto& record : records) {
      if (record.id != trials.size())
        throw DecodeError(fmt::format("the journal has no record of trial {}", trials.size()));
      trials.push_back({.record = std::move(record)});
    }
  };
  BlockWorkers<std::string, std::vector<TrialRecord>> decoders(decode_all, keep);
  store.scan(trial_prefix, end_of(trial_prefix),
             [&](std::string_view, std::string_view bytes) { decoders.add(std::string(bytes)); });
  decoders.finish();
  return trials;
}

}  // namespace

std::vector<StoreWrite> record_events(RunState& state, std::span<Event> events) {
  std::vector<StoreWrite> batch;
  std::map<TrialId, StoredList> changed;
  for (auto& event : events) {
    const auto gpus_before = state.gpus.size();
    if (const auto id = trial_of(event); id && *id < state.trials.size()) {
      const auto& list = state.trials[*id].checkpoints;
      auto& stored = changed.try_emplace(*id, StoredList{list.size(), list.size()}).first->second;
      stored.unchanged = std::min(stored.unchanged, first_change(list, event));
    } else if (id) {
      changed.try_emplace(*id);
    }
    event.number = state.run.events + 1;
    apply(state, event);
    batch.push_back({numbered_key(event_prefix, event.number), encode(event)});
    if (const auto* session = std::get_if<SessionStarted>(&event.body)) {
      batch.push_back({std::string(format_key), std::to_string(journal_format)});
      batch.push_back({std::string(definition_key), encode(session->definition)});
      for (std::size_t index = 0; index < gpus_before; ++index)
        batch.push_back({numbered_key(gpu_prefix, index), std::nullopt});
    } else if (const auto* news = std::get_if<GpuChanged>(&event.body)) {
      const auto index = std::ranges::find(state.gpus, news->gpu) - state.gpus.begin();
      batch.push_back({numbered_key(gpu_prefix, static_cast<std::uint64_t>(index)), encode(news->gpu)});
    } else if (const auto* change = std::get_if<NodeChanged>(&event.body)) {
      batch.push_back({std::string(node_prefix) + change->node.name, encode(change->node)});
    }
  }
  for (const auto& [id, stored] : changed) write_trial(batch, state.trials[id], stored);
  batch.push_back({std::string(run_key), encode(state.run)});
  return batch;
}

bool needs_sync(const Event& event) {
  if (const auto* report = std::get_if<Reported>(&event.body)) return report->stop || report->of_gang;
  if (const auto* log = std::get_if<Logged>(&event.body)) return log->stop || log->of_gang;
  return !std::holds_alternative<Tick>(event.body);
}

std::optional<Definition> load_definition(JournalStore& store) {
  const auto format = read_key(store, format_key);
  if (!format) {
    if (read_key(store, run_key)) throw DecodeError("the journal has no format record");
    return std::nullopt;
  }
  if (*format != std::to_string(journal_format)) {
    throw NewerFormatError(fmt::format("its journal has format {}, and this release reads up to format {}",
                                       *format, journal_format));
  }
  return require_record<Definition>(store, definition_key);
}

RunState load_state(JournalStore& store) {
  RunState state;
  auto definition = load_definition(store);
  if (!definition) return state;
  state.definition = std::move(*definition);
  state.run = require_record<RunRecord>(store, run_key);
  store.scan(gpu_prefix, end_of(gpu_prefix), [&](std::string_view, std::string_view bytes) {
    state.gpus.push_back(decode<GpuCondition>(bytes));
  });
  store.scan(node_prefix, end_of(node_prefix), [&](std::string_view key, std::string_view bytes) {
    state.nodes.emplace(key.substr(node_prefix.size()), decode<NodeRecord>(bytes));
  });
  state.trials = load_trials(store);
  store.scan(checkpoint_prefix, end_of(checkpoint_prefix), [&](std::string_view key, std::string_view bytes) {
    const auto holder = holder_in(key);
    if (holder >= state.trials.size())
      throw DecodeError(fmt::format("the journal has no record of trial {}", holder));
    state.trials[holder].checkpoints.push_back(decode<CheckpointRecord>(bytes));
  });
  return state;
}

std::optional<TrialRecord> load_trial(JournalStore& store, TrialId id) {
  const auto bytes = read_key(store, numbered_key(trial_prefix, id));
  if (!bytes) return std::nullopt;
  return decode<TrialRecord>(*bytes);
}

void for_each_event(JournalStore& store, std::uint64_t after, const std::function<void(Event)>& visit) {
  auto expected = after + 1;
  store.scan(numbered_key(event_prefix, expected), end_of(event_prefix),
             [&](std::string_view, std::string_view bytes) {
               auto event = decode<Event>(bytes);
               if (event.number != expected)
                 throw DecodeError(fmt::format("the journal lacks event {}", expected));
               ++expected;
               visit(std::move(event));
             });
}

}  // namespace perdure

#include "storage/journal.hpp"

#include <fmt/format.h>

#include <map>

#include "messages/block_workers.hpp"
#include "messages/codec.hpp"
#include "storage/journal_keys.hpp"

namespace perdure {
namespace {

namespace keys = journal_keys;

/// How much of a trial's list of checkpoints is in the store, and how much of that is still right.
struct StoredList {
  std::size_t size = 0;
  std::size_t unchanged = 0;
};

/// The first place in the list that the event changes.
std::size_t first_change(const std::vector<CheckpointRecord>& list, const Event& event) {
  if (std::holds_alternative<TrialRestored>(event.body)) return 0;
  const CheckpointId* removed = nullptr;
  if (const auto* drop = std::get_if<CheckpointDropped>(&event.body)) removed = &drop->checkpoint;
  if (const auto* woken = std::get_if<TrialWoken>(&event.body); woken != nullptr && woken->clone)
    removed = &woken->clone->checkpoint.id;
  if (removed == nullptr) return list.size();
  return static_cast<std::size_t>(std::ranges::find(list, *removed, &CheckpointRecord::id) - list.begin());
}

void write_trial(std::vector<StoreWrite>& batch, const TrialEntry& entry, StoredList stored) {
  const auto& [trial, checkpoints] = entry;
  batch.push_back({keys::numbered(keys::trials, trial.id), encode(trial)});
  for (auto place = stored.unchanged; place < checkpoints.size(); ++place)
    batch.push_back({keys::of_checkpoint(trial.id, place), encode(checkpoints[place])});
  for (auto place = checkpoints.size(); place < stored.size; ++place)
    batch.push_back({keys::of_checkpoint(trial.id, place), std::nullopt});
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
  store.scan(keys::trials, keys::end_of(keys::trials),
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
    batch.push_back({keys::numbered(keys::events, event.number), encode(event)});
    if (const auto* session = std::get_if<SessionStarted>(&event.body)) {
      batch.push_back({std::string(keys::format), std::to_string(journal_format)});
      batch.push_back({std::string(keys::definition), encode(session->definition)});
      for (std::size_t index = 0; index < gpus_before; ++index)
        batch.push_back({keys::numbered(keys::gpus, index), std::nullopt});
    } else if (const auto* news = std::get_if<GpuChanged>(&event.body)) {
      const auto index = std::ranges::find(state.gpus, news->gpu) - state.gpus.begin();
      batch.push_back({keys::numbered(keys::gpus, static_cast<std::uint64_t>(index)), encode(news->gpu)});
    } else if (const auto* change = std::get_if<NodeChanged>(&event.body)) {
      batch.push_back({std::string(keys::nodes) + change->node.name, encode(change->node)});
    }
  }
  for (const auto& [id, stored] : changed) write_trial(batch, state.trials[id], stored);
  batch.push_back({std::string(keys::run), encode(state.run)});
  return batch;
}

bool needs_sync(const Event& event) {
  if (const auto* report = std::get_if<Reported>(&event.body)) return report->stop || report->of_gang;
  if (const auto* log = std::get_if<Logged>(&event.body)) return log->stop || log->of_gang;
  return !std::holds_alternative<Tick>(event.body);
}

void check_journal_format(std::string_view format) {
  if (format == std::to_string(journal_format)) return;
  throw NewerFormatError(fmt::format("its journal has format {}, and this release reads up to format {}",
                                     format, journal_format));
}

std::optional<Definition> load_definition(JournalStore& store) {
  const auto format = read_key(store, keys::format);
  if (!format) {
    if (read_key(store, keys::run)) throw DecodeError("the journal has no format record");
    return std::nullopt;
  }
  check_journal_format(*format);
  return require_record<Definition>(store, keys::definition);
}

RunState load_state(JournalStore& store) {
  RunState state;
  auto definition = load_definition(store);
  if (!definition) return state;
  state.definition = std::move(*definition);
  state.run = require_record<RunRecord>(store, keys::run);
  store.scan(keys::gpus, keys::end_of(keys::gpus), [&](std::string_view, std::string_view bytes) {
    state.gpus.push_back(decode<GpuCondition>(bytes));
  });
  store.scan(keys::nodes, keys::end_of(keys::nodes), [&](std::string_view key, std::string_view bytes) {
    state.nodes.emplace(key.substr(keys::nodes.size()), decode<NodeRecord>(bytes));
  });
  state.trials = load_trials(store);
  store.scan(keys::checkpoints, keys::end_of(keys::checkpoints),
             [&](std::string_view key, std::string_view bytes) {
               const auto holder = keys::number_in(key, keys::checkpoints);
               if (!holder || *holder >= state.trials.size())
                 throw DecodeError("the journal has a checkpoint of no trial");
               state.trials[*holder].checkpoints.push_back(decode<CheckpointRecord>(bytes));
             });
  return state;
}

std::optional<TrialRecord> load_trial(JournalStore& store, TrialId id) {
  const auto bytes = read_key(store, keys::numbered(keys::trials, id));
  if (!bytes) return std::nullopt;
  return decode<TrialRecord>(*bytes);
}

bool is_same_trial(const TrialEntry& a, const TrialEntry& b) {
  return a.checkpoints == b.checkpoints && (a.record == b.record || encode(a.record) == encode(b.record));
}

void for_each_event(JournalStore& store, std::uint64_t after, const std::function<void(Event)>& visit) {
  auto expected = after + 1;
  store.scan(keys::numbered(keys::events, expected), keys::end_of(keys::events),
             [&](std::string_view, std::string_view bytes) {
               auto event = decode<Event>(bytes);
               if (event.number != expected)
                 throw DecodeError(fmt::format("the journal lacks event {}", expected));
               ++expected;
               visit(std::move(event));
             });
}

}  // namespace perdure

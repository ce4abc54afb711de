#include "cli/export/event_file.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "messages/checksum.hpp"
#include "messages/json.hpp"

namespace perdure {
namespace {

using protozero::pbf_writer;

/// Field numbers and values from TensorBoard's .proto files, each named for its message.
enum ProtoNumber : std::uint8_t {
  event_wall_time = 1,
  event_step = 2,
  event_file_version = 3,
  event_summary = 5,
  event_session_log = 7,
  session_log_status = 1,
  session_log_start = 1,
  summary_value = 1,
  value_tag = 1,
  value_simple = 2,
  value_metadata = 9,
  metadata_plugin = 1,
  plugin_name = 1,
  plugin_content = 2,
  hparams_start = 3,
  hparams_end = 4,
  start_hparams = 1,
  start_group = 4,
  start_time = 5,
  end_status = 1,
  end_time = 2,
  end_success = 1,
  end_failure = 2,
  map_key = 1,
  map_value = 2,
  any_number = 2,
  any_string = 3,
  any_bool = 4,
};

template <class Fill>
std::string proto_message(Fill fill) {
  std::string bytes;
  pbf_writer writer(bytes);
  fill(writer);
  return bytes;
}

template <class Fill>
std::string event_at(Time time, Fill fill) {
  return proto_message([&](pbf_writer& event) {
    event.add_double(event_wall_time, seconds_of(time.time_since_epoch()));
    fill(event);
  });
}

template <class Number>
void append_little_endian(std::string& bytes, Number number) {
  for (std::size_t index = 0; index < sizeof number; ++index)
    bytes += static_cast<char>(number >> (8 * index));
}

/// Casting a double that is out of range is undefined.
float narrowed(double value) {
  if (!(std::abs(value) > std::numeric_limits<float>::max())) return static_cast<float>(value);
  return std::copysign(std::numeric_limits<float>::infinity(), value > 0 ? 1.0F : -1.0F);
}

void write_scalars(pbf_writer& summary, const Json& map, const std::string& prefix) {
  for (const auto& item : map.items()) {
    if (item.value().is_object()) {
      write_scalars(summary, item.value(), prefix + item.key() + "/");
    } else if (const auto number = number_of(item.value())) {
      pbf_writer value(summary, summary_value);
      value.add_string(value_tag, prefix + item.key());
      value.add_float(value_simple, narrowed(*number));
    }
  }
}

void write_hyperparameter(pbf_writer& start, const std::string& name, const Json& value) {
  pbf_writer entry(start, start_hparams);
  entry.add_string(map_key, name);
  pbf_writer any(entry, map_value);
  if (value.is_boolean()) return any.add_bool(any_bool, value.get<bool>());
  if (value.is_number()) return any.add_double(any_number, value.get<double>());
  any.add_string(any_string, text_of(value));
}

}  // namespace

EventFile::EventFile(Time start) {
  add_record(
      event_at(start, [](pbf_writer& event) { event.add_string(event_file_version, "brain.Event:2"); }));
  add_record(event_at(start, [](pbf_writer& event) {
    pbf_writer(event, event_session_log).add_enum(session_log_status, session_log_start);
  }));
}

void EventFile::add_hyperparameters(Time time, const Json& params, std::string_view group) {
  add_plugin_data(time, "_hparams_/session_start_info", proto_message([&](pbf_writer& data) {
                    pbf_writer start(data, hparams_start);
                    for (const auto& [name, value] : flatten(params))
                      write_hyperparameter(start, name, *value);
                    start.add_string(start_group, group.data(), group.size());
                    start.add_double(start_time, seconds_of(time.time_since_epoch()));
                  }));
}

void EventFile::add_scalars(Time time, std::uint64_t step, const Json& metrics, const std::string& prefix) {
  const auto summary = proto_message([&](pbf_writer& writer) { write_scalars(writer, metrics, prefix); });
  if (summary.empty()) return;
  add_record(event_at(time, [&](pbf_writer& event) {
    event.add_uint64(event_step, step);
    event.add_message(event_summary, summary);
  }));
}

void EventFile::add_end(Time time, bool succeeded) {
  add_plugin_data(time, "_hparams_/session_end_info", proto_message([&](pbf_writer& data) {
                    pbf_writer end(data, hparams_end);
                    end.add_enum(end_status, succeeded ? end_success : end_failure);
                    end.add_double(end_time, seconds_of(time.time_since_epoch()));
                  }));
}

void EventFile::add_plugin_data(Time time, std::string_view tag, const std::string& content) {
  add_record(event_at(time, [&](pbf_writer& event) {
    pbf_writer summary(event, event_summary);
    pbf_writer value(summary, summary_value);
    value.add_string(value_tag, tag.data(), tag.size());
    pbf_writer metadata(value, value_metadata);
    pbf_writer plugin(metadata, metadata_plugin);
    plugin.add_string(plugin_name, "hparams");
    plugin.add_bytes(plugin_content, content);
  }));
}

void EventFile::add_record(const std::string& event) {
  std::string length;
  append_little_endian(length, std::uint64_t{event.size()});
  for (const auto* part : {&std::as_const(length), &event}) {
    bytes_ += *part;
    append_little_endian(bytes_, masked_checksum(*part));
  }
}

}  // namespace perdure

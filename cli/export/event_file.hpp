#pragma once

#include <cstdint>
#include <perdure/basics.hpp>
#include <string>
#include <string_view>

namespace perdure {

/// The bytes of one TensorBoard event file. The same calls give the same bytes.
class EventFile {
 public:
  /// A reader that meets the file after another of the same folder forgets what that one held.
  explicit EventFile(Time start);

  void add_hyperparameters(Time time, const Json& params, std::string_view group);
  /// Every number in the nested maps, under its path with `prefix` before it.
  void add_scalars(Time time, std::uint64_t step, const Json& metrics, const std::string& prefix);
  void add_end(Time time, bool succeeded);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void add_plugin_data(Time time, std::string_view tag, const std::string& content);
  void add_record(const std::string& event);

  std::string bytes_;
};

}  // namespace perdure

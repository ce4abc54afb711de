#include "cli/simulate/trial_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "messages/json.hpp"
#include "search/decimal.hpp"
#include "search/distribution.hpp"
#include "search/random.hpp"
#include "search/space.hpp"

namespace perdure {
namespace {

/// Keeps a wild power from overflowing a Duration.
constexpr std::chrono::duration<double> longest_step = std::chrono::years(100);

double amount_of(const Quantity& quantity, const Json& params, double normal) {
  // The second term keeps the mean at `base`.
  double amount = quantity.base * std::exp(quantity.noise * (normal - (quantity.noise / 2)));
  for (const auto& [parameter, reference, power] : quantity.scale) {
    amount *= std::pow(find_number(params, parameter).value_or(reference) / reference, power);
  }
  return amount;
}

Duration step_duration(double seconds) {
  return std::chrono::round<Duration>(
      std::chrono::duration<double>(std::fmin(seconds, longest_step.count())));
}

/// Over a parameter's options, or the two ends of its range.
double mean_factor(const Scaling& scaling, const Parameter& parameter) {
  const bool listed =
      parameter.distribution == Distribution::choice || parameter.distribution == Distribution::grid;
  const auto& values = parameter.arguments;
  const auto count = listed ? values.size() : std::min<std::size_t>(values.size(), 2);
  double sum = 0;
  for (std::size_t index = 0; index < count; ++index)
    sum += std::pow(values[index].get<double>() / scaling.reference, scaling.power);
  return sum / static_cast<double>(count);
}

std::optional<double> position_in_list(const Json::array_t& options, const Json& value) {
  const auto found = std::ranges::find(options, value);
  if (found == options.end()) return std::nullopt;
  if (options.size() == 1) return 0.5;
  return static_cast<double>(found - options.begin()) / static_cast<double>(options.size() - 1);
}

}  // namespace

Duration typical_step_time(const TrialModel& model, const Settings& settings) {
  double seconds = model.step_time.base;
  for (const auto& scaling : model.step_time.scale) {
    for (const auto& parameter : settings.space) {
      if (dotted(parameter.path) == scaling.parameter) seconds *= mean_factor(scaling, parameter);
    }
  }
  return step_duration(seconds);
}

std::optional<double> position_in(const Parameter& parameter, const Json& value) {
  const auto kind = parameter.distribution;
  if (!is_range(kind)) return position_in_list(parameter.arguments.get_ref<const Json::array_t&>(), value);
  if (!value.is_number()) return std::nullopt;
  const auto number = value.get<double>();
  const auto first = parameter.arguments.at(0).get<double>();
  const auto second = parameter.arguments.at(1).get<double>();
  // Three standard deviations to each side.
  if (kind == Distribution::randn) return std::clamp(0.5 + ((number - first) / (6 * second)), 0.0, 1.0);
  if (number < first || number > second) return std::nullopt;
  return is_logarithmic(kind) ? std::log(number / first) / std::log(second / first)
                              : (number - first) / (second - first);
}

double ModelledTrials::memory(TrialId trial, const Json& params) const {
  return amount_of(model_.memory, params, draw_normal(trial, "memory", 0));
}

StepResult ModelledTrials::step(const TrialStep& at) const {
  // Not `at.step`, which counts on when a program with no checkpoints starts over.
  const std::uint64_t number = at.state.is_null() ? 1 : at.state.get<std::uint64_t>() + 1;
  at.state = number;
  // A clone learns on from another trial's steps, and ends and keeps time by its own.
  const auto own_number = std::holds_alternative<Pbt>(settings_.scheduler) ? at.step : number;

  const auto seconds = amount_of(model_.step_time, at.params, draw_normal(at.trial, "time", own_number));
  StepResult result{.last = is_last(at.params, own_number), .duration = step_duration(seconds)};
  const auto peak = whole_bytes(memory(at.trial, at.params));
  if (settings_.resources.gpus > 0) {
    result.gpu_memory = peak;
    result.gpu_load = model_.gpu_load;
  } else {
    result.memory = peak;
  }
  if (!settings_.metric.empty()) result.metrics[settings_.metric] = score(at.trial, at.params, number);
  for (const auto& [key, growth] : model_.per_step) {
    result.metrics[key] = nearest_decimal(growth * static_cast<double>(own_number));
  }
  return result;
}

bool ModelledTrials::is_last(const Json& params, std::uint64_t step) const {
  const auto& [count, parameter] = model_.steps;
  if (parameter.empty()) return count > 0 && std::cmp_greater_equal(step, count);
  return static_cast<double>(step) >= find_number(params, parameter).value();
}

double ModelledTrials::score(TrialId trial, const Json& params, std::uint64_t step) const {
  const auto& curve = model_.curve;
  const double converged = 1 - std::exp2(-static_cast<double>(step) / curve.half_life);
  const double way =
      ((1 - distance_from_optimum(params)) * converged) + (curve.noise * draw_normal(trial, "score", step));
  return curve.start + ((curve.best - curve.start) * way);
}

/// The mean over the active parameters that vary, from 0 to 1.
double ModelledTrials::distance_from_optimum(const Json& params) const {
  double sum = 0;
  double count = 0;
  for (const auto& parameter : settings_.space) {
    if (parameter.arguments.size() == 1) continue;
    const auto name = dotted(parameter.path);
    const auto* value = find_key(params, name);
    if (value == nullptr) continue;
    const auto optimum = model_.curve.optimum.find(name);
    const double ideal =
        optimum == model_.curve.optimum.end() ? 0.5 : position_in(parameter, *optimum).value();
    sum += std::abs(position_in(parameter, *value).value_or(ideal) - ideal);
    ++count;
  }
  return count > 0 ? sum / count : 0;
}

double ModelledTrials::draw_normal(TrialId trial, std::string_view purpose, std::uint64_t step) const {
  return RandomStream(seed_, trial, fmt::format("model/{}/{}", purpose, step)).normal();
}

}  // namespace perdure

#include "search/dimension.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "messages/json.hpp"

namespace perdure {
namespace {

/// The interval of a `randn` ends this many standard deviations from the mean, as models do try its ends.
constexpr double normal_reach = 4;

/// From -1 to 1.
double signed_normal_share(double deviations) {
  return std::erf(deviations / std::numbers::sqrt2);
}

double unit_of_deviations(double deviations) {
  if (std::abs(deviations) > normal_reach) return 0.5 + (deviations / (2 * normal_reach));
  return 0.5 + (0.5 * signed_normal_share(deviations) / signed_normal_share(normal_reach));
}

double deviations_at(double unit) {
  const double wanted = ((2 * unit) - 1) * signed_normal_share(normal_reach);
  // Newton's method never overshoots from 0, and reaches the ends in 14 steps.
  double deviations = 0;
  for (int step = 0; step < 16; ++step) {
    const double slope = std::sqrt(2 / std::numbers::pi) * std::exp(-deviations * deviations / 2);
    deviations += (wanted - signed_normal_share(deviations)) / slope;
  }
  return std::clamp(deviations, -normal_reach, normal_reach);
}

}  // namespace

Dimension::Dimension(const Parameter& parameter)
    : parameter_(&parameter), logarithmic_(is_logarithmic(parameter.distribution)) {
  const Distribution distribution = parameter.distribution;
  if (!is_range(distribution)) {
    kind_ = Kind::categorical;
    for (const Json& option : parameter.arguments) {
      if (option_levels_.emplace(dump(option), options_.size()).second) options_.push_back(&option);
    }
    last_level_ = options_.size() - 1;
    return;
  }
  low_ = parameter.arguments.at(0).get<double>();
  high_ = parameter.arguments.at(1).get<double>();
  if (const auto lattice = lattice_of(parameter)) {
    kind_ = Kind::ordered;
    lattice_ = *lattice;
    last_level_ = static_cast<std::uint64_t>(lattice_.last) - static_cast<std::uint64_t>(lattice_.first);
    rounding_ = distribution == Distribution::qloguniform ? 0.5 : 0;
    // Cells narrower than a double can tell apart have to be even, or a level would not find its own again.
    logarithmic_ = logarithmic_ && std::log(high_) - std::log(low_) > 1e-6;
  }
}

double Dimension::number_at(double unit) const {
  if (parameter_->distribution == Distribution::randn) return low_ + (high_ * deviations_at(unit));
  const double number = logarithmic_ ? std::exp(std::lerp(std::log(low_), std::log(high_), unit))
                                     : std::lerp(low_, high_, unit);
  return std::max(low_, std::min(number, std::nextafter(high_, low_)));
}

double Dimension::position_of(double number) const {
  if (parameter_->distribution == Distribution::randn) return unit_of_deviations((number - low_) / high_);
  // Halved, as the width of the range may be too large for a double.
  const auto scaled = [&](double value) { return logarithmic_ ? std::log(value) : value / 2; };
  const double offset = scaled(number) - scaled(low_);
  return offset == 0 ? 0 : offset / (scaled(high_) - scaled(low_));
}

std::uint64_t Dimension::level_at(double unit) const {
  const double level = logarithmic_ ? std::floor((number_at(unit) / lattice_.step) + rounding_) -
                                          static_cast<double>(lattice_.first)
                                    : unit * level_count();
  if (level >= static_cast<double>(last_level_)) return last_level_;
  return level > 0 ? static_cast<std::uint64_t>(level) : 0;
}

Dimension::Cell Dimension::cell_of(std::uint64_t level) const {
  const auto edge = [&](double before) {
    if (!logarithmic_) return before / level_count();
    return position_of((static_cast<double>(lattice_.first) + before - rounding_) * lattice_.step);
  };
  return {level == 0 ? 0 : edge(static_cast<double>(level)),
          level == last_level_ ? 1 : edge(static_cast<double>(level) + 1)};
}

double Dimension::centre_of(std::uint64_t level) const {
  const auto [low, high] = cell_of(level);
  return (low + high) / 2;
}

double Dimension::snap(double unit) const {
  unit = std::clamp(unit, 0.0, 1.0);
  return is_discrete() ? centre_of(level_at(unit)) : unit;
}

Json Dimension::value_at(double unit) const {
  if (kind_ == Kind::continuous) return number_at(unit);
  if (kind_ == Kind::categorical) return *options_[level_at(unit)];
  const std::uint64_t k = static_cast<std::uint64_t>(lattice_.first) + level_at(unit);
  return lattice_value(*parameter_, static_cast<std::int64_t>(k));
}

double Dimension::round_trip(double unit) const {
  return is_discrete() ? centre_of(level_at(unit)) : position_of(number_at(unit));
}

bool Dimension::holds(const Json& value) const {
  if (kind_ == Kind::categorical) return option_levels_.contains(dump(value));
  if (kind_ == Kind::ordered) return can_draw(*parameter_, value);
  return value.is_number() && (parameter_->distribution == Distribution::randn ||
                               (low_ <= value.get<double>() && value.get<double>() <= high_));
}

std::optional<double> Dimension::unit_of(const Json& value) const {
  if (kind_ == Kind::categorical) {
    const auto level = option_levels_.find(dump(value));
    if (level != option_levels_.end()) return centre_of(level->second);
    const auto equal =
        std::ranges::find_if(options_, [&](const Json* option) { return same_value(*option, value); });
    if (equal == options_.end()) return std::nullopt;
    return centre_of(static_cast<std::uint64_t>(equal - options_.begin()));
  }
  if (!value.is_number()) return std::nullopt;
  if (kind_ == Kind::ordered && holds(value)) {
    return centre_of(static_cast<std::uint64_t>(lattice_index(*parameter_, value)) -
                     static_cast<std::uint64_t>(lattice_.first));
  }
  const auto number = value.get<double>();
  const double unit =
      kind_ == Kind::ordered && !logarithmic_
          ? ((number / lattice_.step) - static_cast<double>(lattice_.first) + 0.5) / level_count()
          : position_of(number);
  return std::isfinite(unit) ? std::optional(unit) : std::nullopt;
}

}  // namespace perdure

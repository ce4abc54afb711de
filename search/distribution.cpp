#include "search/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "messages/json.hpp"
#include "search/decimal.hpp"

namespace perdure {
namespace {

/// A decimal of up to 15 digits survives the trip through a double.
constexpr double most_multiples = 1e15;

template <class Number>
struct Bounds {
  explicit Bounds(const Json& arguments)
      : low(arguments.at(0).get<Number>()), high(arguments.at(1).get<Number>()) {}
  Bounds(Number from, Number to) : low(from), high(to) {}

  Number low;
  Number high;
};

bool all_integers(const Json& arguments) {
  return std::ranges::all_of(arguments, [](const Json& number) {
    return number.is_number_unsigned() ? std::in_range<std::int64_t>(number.get<std::uint64_t>())
                                       : number.is_number_integer();
  });
}

/// The first and last k for which k * q lies within the bounds of `[low, high, q]`.
Bounds<std::int64_t> multiples_of(const Json& arguments) {
  if (all_integers(arguments)) {
    const auto [low, high] = Bounds<std::int64_t>(arguments);
    const auto q = arguments.at(2).get<std::int64_t>();
    return {(low / q) + (low % q > 0 ? 1 : 0), (high / q) - (high % q < 0 ? 1 : 0)};
  }
  const auto [low, high] = Bounds<double>(arguments);
  const auto q = arguments.at(2).get<double>();
  return {std::llround(std::ceil(nearest_decimal(low / q))),
          std::llround(std::floor(nearest_decimal(high / q)))};
}

Json multiple(const Json& arguments, std::int64_t k) {
  if (all_integers(arguments)) return k * arguments.at(2).get<std::int64_t>();
  const auto [low, high] = Bounds<double>(arguments);
  return std::clamp(nearest_decimal(static_cast<double>(k) * arguments.at(2).get<double>()), low, high);
}

/// Converts without overflow, as the bounds may be too large for a double to hold exactly.
std::int64_t clamp_to_integer(double value, Bounds<std::int64_t> bounds) {
  if (value <= static_cast<double>(bounds.low)) return bounds.low;
  if (value >= static_cast<double>(bounds.high)) return bounds.high;
  return static_cast<std::int64_t>(value);
}

Json nearest_multiple(const Json& arguments, double value) {
  const double k = std::round(value / arguments.at(2).get<double>());
  return multiple(arguments, clamp_to_integer(k, multiples_of(arguments)));
}

bool is_multiple(const Json& arguments, const Json& number) {
  if (!all_integers(arguments) || !all_integers(Json::array({number}))) {
    return nearest_multiple(arguments, number.get<double>()) == number;
  }
  // A large integer would not survive the trip through a double.
  const auto [low, high] = Bounds<std::int64_t>(arguments);
  const auto whole = number.get<std::int64_t>();
  return low <= whole && whole <= high && whole % arguments.at(2).get<std::int64_t>() == 0;
}

/// The bounds of `[low, high]` with `high` left out.
Bounds<std::int64_t> half_open(const Json& arguments) {
  const auto [low, high] = Bounds<std::int64_t>(arguments);
  return {low, high - 1};
}

std::int64_t draw_integer(Bounds<std::int64_t> bounds, RandomStream& random) {
  const auto low = static_cast<std::uint64_t>(bounds.low);
  return static_cast<std::int64_t>(low + random.up_to(static_cast<std::uint64_t>(bounds.high) - low));
}

double keep_below_high(double value, Bounds<double> bounds) {
  return std::clamp(value, bounds.low, std::nextafter(bounds.high, bounds.low));
}

double draw_uniform(Bounds<double> bounds, RandomStream& random) {
  const double share = random.unit();
  return keep_below_high((bounds.low * (1 - share)) + (bounds.high * share), bounds);
}

double draw_loguniform(Bounds<double> bounds, RandomStream& random) {
  const double exponent = draw_uniform({std::log(bounds.low), std::log(bounds.high)}, random);
  return keep_below_high(std::exp(exponent), bounds);
}

std::optional<std::string> step_problem(const Json& arguments) {
  const auto [low, high] = Bounds<double>(arguments);
  const auto q = arguments.at(2).get<double>();
  if (q <= 0) return "the step must be above 0";
  if (!all_integers(arguments) && std::max(-low, high) / q >= most_multiples) {
    return "the step is too small for bounds of this size";
  }
  if (const auto [first, last] = multiples_of(arguments); first > last) {
    return "no multiple of the step lies between the bounds";
  }
  return std::nullopt;
}

}  // namespace

bool is_logarithmic(Distribution distribution) {
  return distribution == Distribution::loguniform || distribution == Distribution::lograndint ||
         distribution == Distribution::qloguniform;
}

std::optional<std::string> bounds_problem(const Parameter& parameter) {
  const Json& arguments = parameter.arguments;
  const auto [low, high] = Bounds<double>(arguments);
  if (parameter.distribution == Distribution::randn) {
    if (high <= 0) return "the standard deviation must be above 0";
    if (std::max(std::abs(low), high) > 1e300) return "the numbers are too large";
    return std::nullopt;
  }
  const bool ordered = all_integers(arguments)
                           ? arguments.at(0).get<std::int64_t>() < arguments.at(1).get<std::int64_t>()
                           : low < high;
  if (!ordered) return "the lower bound must come first and be below the upper one";
  if (is_logarithmic(parameter.distribution) && low <= 0) return "a logarithmic range must start above 0";
  return arguments.size() > 2 ? step_problem(arguments) : std::nullopt;
}

Json draw(const Parameter& parameter, RandomStream& random) {
  const Json& arguments = parameter.arguments;
  switch (parameter.distribution) {
    case Distribution::constant:
    case Distribution::choice:
    case Distribution::grid:
      return arguments.at(random.up_to(arguments.size() - 1));
    case Distribution::uniform:
      return draw_uniform(Bounds<double>(arguments), random);
    case Distribution::loguniform:
      return draw_loguniform(Bounds<double>(arguments), random);
    case Distribution::randint:
      return draw_integer(half_open(arguments), random);
    case Distribution::lograndint:
      return clamp_to_integer(draw_loguniform(Bounds<double>(arguments), random), half_open(arguments));
    case Distribution::randn:
      return arguments.at(0).get<double>() + (arguments.at(1).get<double>() * random.normal());
    case Distribution::quniform:
    case Distribution::qrandint:
      return multiple(arguments, draw_integer(multiples_of(arguments), random));
    case Distribution::qloguniform:
      return nearest_multiple(arguments, draw_loguniform(Bounds<double>(arguments), random));
  }
  throw std::invalid_argument("unknown distribution");
}

Json nearest_value(const Parameter& range, double value) {
  const Json& arguments = range.arguments;
  if (range.distribution == Distribution::randn) {
    return std::clamp(value, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
  }
  if (arguments.size() > 2) return nearest_multiple(arguments, value);
  if (spacing_of(range) > 0) return clamp_to_integer(std::round(value), half_open(arguments));
  return keep_below_high(value, Bounds<double>(arguments));
}

double spacing_of(const Parameter& parameter) {
  const Distribution distribution = parameter.distribution;
  if (distribution == Distribution::randint || distribution == Distribution::lograndint) return 1;
  return is_range(distribution) && parameter.arguments.size() > 2 ? parameter.arguments.at(2).get<double>()
                                                                  : 0;
}

bool can_draw(const Parameter& parameter, const Json& value) {
  const Json& arguments = parameter.arguments;
  switch (parameter.distribution) {
    case Distribution::constant:
    case Distribution::choice:
    case Distribution::grid:
      return has_value(arguments, value);
    case Distribution::uniform:
    case Distribution::loguniform:
    case Distribution::randn:
      return false;
    case Distribution::randint:
    case Distribution::lograndint:
      return value.is_number() && std::trunc(value.get<double>()) == value.get<double>() &&
             (value.is_number_float() || all_integers(Json::array({value}))) && arguments.at(0) <= value &&
             value < arguments.at(1);
    case Distribution::quniform:
    case Distribution::qloguniform:
    case Distribution::qrandint:
      return value.is_number() && is_multiple(arguments, value);
  }
  throw std::invalid_argument("unknown distribution");
}

std::optional<Lattice> lattice_of(const Parameter& parameter) {
  const Json& arguments = parameter.arguments;
  switch (parameter.distribution) {
    case Distribution::randint:
    case Distribution::lograndint:
      return Lattice{half_open(arguments).low, half_open(arguments).high};
    case Distribution::quniform:
    case Distribution::qloguniform:
    case Distribution::qrandint: {
      const auto [first, last] = multiples_of(arguments);
      return Lattice{first, last, arguments.at(2).get<double>()};
    }
    default:
      return std::nullopt;
  }
}

Json lattice_value(const Parameter& parameter, std::int64_t k) {
  return parameter.arguments.size() > 2 ? multiple(parameter.arguments, k) : Json(k);
}

std::int64_t lattice_index(const Parameter& parameter, const Json& value) {
  const Json& arguments = parameter.arguments;
  const Json step = arguments.size() > 2 ? arguments.at(2) : Json(1);
  if (all_integers(Json::array({value, step}))) return value.get<std::int64_t>() / step.get<std::int64_t>();
  const Lattice lattice = lattice_of(parameter).value();
  return clamp_to_integer(std::round(value.get<double>() / lattice.step), {lattice.first, lattice.last});
}

}  // namespace perdure

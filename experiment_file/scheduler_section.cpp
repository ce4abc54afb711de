#include <fmt/format.h>

#include <algorithm>

#include "experiment_file/mutations.hpp"
#include "experiment_file/scalars.hpp"
#include "experiment_file/sections.hpp"
#include "experiment_file/typed_section.hpp"
#include "messages/json.hpp"
#include "messages/scheduling.hpp"
#include "search/brackets.hpp"
#include "search/factory.hpp"

namespace perdure {
namespace {

/// A value of `time_attr`, which may have a unit where that is the running time.
double read_time(const Field& field, const std::string& time_attr) {
  if (field.is_number()) return field.number();
  if (time_attr == running_time_key) return seconds_of(field.duration());
  if (parse_seconds(text_of(field.json()))) {
    field.refuse(fmt::format("is a duration, but time_attr is `{}`. Write a number, or `time_attr: {}`.",
                             time_attr, running_time_key));
  }
  return field.number();
}

double read_positive_time(const Field& field, const std::string& time_attr) {
  const double time = read_time(field, time_attr);
  if (time <= 0) field.expect("above 0");
  return time;
}

double read_nonnegative_time(const Field& field, const std::string& time_attr) {
  const double time = read_time(field, time_attr);
  if (time < 0) field.expect("at least 0");
  return time;
}

/// A bare number is easily meant as reports, and a scheduler that waits for as many seconds may never act.
void note_implied_seconds(const Field& scheduler, const Field& amount) {
  if (scheduler.find("time_attr") || !amount.is_number() || amount.number() == 0) return;
  amount.note(fmt::format("is in seconds. To count reports, add `time_attr: {}`; or write `{}s`.", step_key,
                          amount.number()));
}

double read_fraction(const Field& field, double most) {
  if (field.number() < 0 || field.number() > most) field.expect(fmt::format("from 0 to {}", most));
  return field.number();
}

std::uint32_t read_brackets(const Field& field, const Asha& asha) {
  const std::uint64_t brackets = field.count(1);
  const std::size_t rungs = rung_times(asha).size();
  if (brackets > 1 && brackets > rungs) {
    field.refuse(fmt::format(
        "is {}, but each bracket starts at a rung of its own, and there {} from grace_period, {}, to below "
        "max_t, {}. Lower it, or raise max_t.",
        brackets, rungs == 1 ? "is 1" : fmt::format("are {}", rungs), asha.grace_period, asha.max_t));
  }
  return static_cast<std::uint32_t>(brackets);
}

Asha read_asha(const Field& field) {
  // Closer to 1, the rungs are too many to keep.
  constexpr double least_reduction = 1.01;
  Asha asha;
  if (!field.is_map()) return asha;
  Section section(field);
  section.take("type");
  if (const auto value = section.take("time_attr")) asha.time_attr = value->nonempty_text();
  if (const auto value = section.take("max_t")) asha.max_t = read_positive_time(*value, asha.time_attr);
  const auto grace_period = section.take("grace_period");
  if (grace_period) asha.grace_period = read_positive_time(*grace_period, asha.time_attr);
  if (const auto value = section.take("reduction_factor")) {
    asha.reduction_factor = value->number();
    if (asha.reduction_factor < least_reduction) value->expect(fmt::format("at least {}", least_reduction));
  }
  const auto brackets = section.take("brackets");
  if (const auto value = section.take("promote")) asha.promote = value->boolean();
  section.finish();
  if (asha.grace_period > asha.max_t) {
    grace_period.value_or(field).refuse(fmt::format(
        "grace_period, {}, is above max_t, {}. Lower it, or raise max_t.", asha.grace_period, asha.max_t));
  }
  if (brackets) asha.brackets = read_brackets(*brackets, asha);
  return asha;
}

Median read_median(const Field& field) {
  Median median;
  if (!field.is_map()) return median;
  Section section(field);
  section.take("type");
  if (const auto value = section.take("time_attr")) median.time_attr = value->nonempty_text();
  if (const auto value = section.take("grace_period")) {
    median.grace_period = read_nonnegative_time(*value, median.time_attr);
    note_implied_seconds(field, *value);
  }
  if (const auto value = section.take("min_samples_required")) median.min_samples_required = value->count(1);
  section.finish();
  return median;
}

void read_factors(const Field& field, Pbt& pbt) {
  if (!field.is_list() || field.items().size() != 2) field.refuse("must be two numbers, as in `[1.2, 0.8]`.");
  const double first = field.items().front().positive_number();
  const double second = field.items().back().positive_number();
  pbt.grow_factor = std::max(first, second);
  pbt.shrink_factor = std::min(first, second);
}

Pbt read_pbt(const Field& field, const Settings& so_far) {
  Pbt pbt;
  if (!field.is_map()) return pbt;
  Section section(field);
  section.take("type");
  if (const auto value = section.take("time_attr")) pbt.time_attr = value->nonempty_text();
  if (const auto value = section.take("perturbation_interval")) {
    pbt.perturbation_interval = read_positive_time(*value, pbt.time_attr);
    note_implied_seconds(field, *value);
  }
  if (const auto value = section.take("burn_in_period"))
    pbt.burn_in_period = read_nonnegative_time(*value, pbt.time_attr);
  if (const auto value = section.take("quantile_fraction"))
    pbt.quantile_fraction = read_fraction(*value, 0.5);
  if (const auto value = section.take("resample_probability"))
    pbt.resample_probability = read_fraction(*value, 1);
  if (const auto value = section.take("perturbation_factors")) read_factors(*value, pbt);
  if (const auto value = section.take("hyperparam_mutations"))
    pbt.hyperparam_mutations = read_mutations(*value, so_far.space);
  section.finish();
  return pbt;
}

}  // namespace

void check_population(const Field& field, const Settings& settings) {
  const auto* pbt = std::get_if<Pbt>(&settings.scheduler);
  if (pbt == nullptr) return;
  if (pbt->hyperparam_mutations.empty()) {
    field.refuse(
        "`pbt` has nothing to vary. Add `hyperparam_mutations`, as in "
        "`{type: pbt, hyperparam_mutations: {lr: {loguniform: [1e-4, 1e-1]}}}`.");
  }
  if (settings.search.type == SearchType::tpe || settings.search.type == SearchType::gp) {
    field.refuse(
        fmt::format("`pbt` cannot work with `search: {}`, which learns from results: a population starts "
                    "all at once, and its members' parameters change as they train. Use `search: random` or "
                    "`search: sobol`.",
                    name_of(settings.search.type)));
  }
  const auto population = planned_trials(settings);
  if (!population) {
    field.refuse(
        "`pbt` needs a population of a fixed size, but num_samples is -1. Set it, as in `num_samples: 8`.");
  }
  // With none planned, the members are those that a host program adds.
  if (*population == 1) {
    field.refuse("`pbt` needs a population of at least 2, but this search has 1 trial. Raise `num_samples`.");
  }
}

void read_scheduler(const Field& field, Settings& settings) {
  const std::string type = read_algorithm_type(field, {"fifo", "asha", "median", "pbt"}, "asha");
  if (type == "fifo") return expect_no_options(field, type);
  if (type == "asha") settings.scheduler = read_asha(field);
  if (type == "median") settings.scheduler = read_median(field);
  if (type == "pbt") settings.scheduler = read_pbt(field, settings);
  require_metric(field, settings);
  if (needs_checkpoints(settings) && !settings.parse.empty()) {
    field.refuse(fmt::format(
        "`{}` continues trials from their checkpoints, which a program that is read with `parse` cannot hand "
        "over. Report through an SDK and remove `parse`, or use `median`, or `asha` without `promote`.",
        type == "pbt" ? "pbt" : "promote"));
  }
  if (const auto* pbt = std::get_if<Pbt>(&settings.scheduler)) {
    for (const Parameter& mutation : pbt->hyperparam_mutations) {
      if (std::ranges::count(settings.space, mutation.path, &Parameter::path) == 0)
        settings.space.push_back(mutation);
    }
  }
}

}  // namespace perdure

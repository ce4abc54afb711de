#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "experiment_file/distributions.hpp"
#include "experiment_file/sections.hpp"
#include "experiment_file/spelling.hpp"
#include "messages/json.hpp"
#include "search/distribution.hpp"
#include "search/placeholders.hpp"
#include "search/space.hpp"

namespace perdure {
namespace {

Json read_point_value(const Field& entry, const Parameter& parameter) {
  const bool range = is_range(parameter.distribution);
  const Json written = range ? entry.exact_number() : entry.json();
  if (auto value = as_value_of(parameter, written)) return std::move(*value);
  const bool excluded =
      spacing_of(parameter) > 0 && parameter.arguments.size() == 2 && written == parameter.arguments.at(1);
  entry.refuse(fmt::format("{} is not a value of {} {} in `space`{}. Change the point, or the space.",
                           dump(written), name_of(parameter.distribution), dump(parameter.arguments),
                           excluded ? ", which leaves out its upper bound" : ""));
}

/// One item of `points_to_evaluate`.
class PointReader {
 public:
  PointReader(const Space& space, const std::vector<std::string>& names)
      : space_(&space), names_(&names), values_(space.size()), demands_(space.size()) {}

  StartingPoint read(const Field& item) {
    add_entries(item, "");
    for (const std::size_t index : std::views::reverse(space_->dependency_order())) settle(item, index);
    Assignment given;
    for (const auto& value : values_) given.push_back(value ? &*value : nullptr);
    StartingPoint point;
    point.params = space_->nest(given);
    return point;
  }

 private:
  /// What a parameter of the point needs of another, to be active.
  struct Demand {
    std::size_t by;
    const Json* values;
  };

  void add_entries(const Field& map, const std::string& prefix) {
    for (const Field& entry : map.entries()) {
      const std::string name = prefix + entry.name();
      if (const std::size_t index = position_of(name); index < space_->size()) {
        if (values_[index]) entry.refuse("is there twice. Remove one.");
        values_[index] = read_point_value(entry, (*space_)[index]);
      } else if (entry.is_map() && !entry.entries().empty()) {
        add_entries(entry, name + ".");
      } else {
        entry.refuse(fmt::format("there is no parameter `{}`. {}", name,
                                 names_->empty() ? "Add it to `space`." : suggest_spelling(name, *names_)));
      }
    }
  }

  [[nodiscard]] std::size_t position_of(const std::string& name) const {
    return static_cast<std::size_t>(std::ranges::find(*names_, name) - names_->begin());
  }

  /// Gives a parameter that the point leaves out a value under which those that it holds are active.
  void settle(const Field& item, std::size_t index) {
    const auto& demands = demands_[index];
    if (!values_[index] && demands.empty()) return;
    const Parameter& parameter = (*space_)[index];
    if (!demands.empty()) {
      const Json options = values_[index] ? Json::array({*values_[index]}) : *demands.front().values;
      const auto chosen = std::ranges::find_if(options, [&](const Json& option) {
        return as_value_of(parameter, option) && std::ranges::all_of(demands, [&](const Demand& demand) {
                 return has_value(*demand.values, option);
               });
      });
      if (chosen == options.end()) refuse_demands(item, index);
      values_[index] = as_value_of(parameter, *chosen);
    }
    for (const Condition& condition : parameter.when) {
      demands_[position_of(dotted(condition.path))].push_back({index, &condition.values});
    }
  }

  [[noreturn]] void refuse_demands(const Field& item, std::size_t index) const {
    std::vector<std::string> needs;
    for (const auto& [by, values] : demands_[index]) {
      needs.push_back(fmt::format("`{}` is active only when `{}` is in {}", (*names_)[by], (*names_)[index],
                                  dump(*values)));
    }
    item.refuse(fmt::format(
        "{}, {}. Remove what would be inactive from the point.", fmt::join(needs, ", and "),
        values_[index] ? "but this point has " + dump(*values_[index]) : "which none of its values allows"));
  }

  const Space* space_;
  const std::vector<std::string>* names_;
  std::vector<std::optional<Json>> values_;
  std::vector<std::vector<Demand>> demands_;
};

}  // namespace

std::vector<StartingPoint> read_points(const Field& field, const Settings& so_far) {
  if (!field.is_list()) field.expect("a list of maps, as in `[{lr: 0.001}]`");
  const Space space(so_far.space);
  const std::vector<std::string> names = parameter_names(so_far.space);
  std::vector<StartingPoint> points;
  for (const Field& item : field.numbered_items()) points.push_back(PointReader(space, names).read(item));
  return points;
}

}  // namespace perdure

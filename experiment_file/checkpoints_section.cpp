#include <fmt/format.h>

#include "experiment_file/sections.hpp"

namespace perdure {

CheckpointPolicy read_checkpoints(const std::optional<Field>& field, const Settings& so_far) {
  CheckpointPolicy policy{.score_attribute = so_far.metric, .score_order = so_far.mode};
  if (!field) return policy;
  Section section(*field);
  if (const auto every = section.take("every"); every && every->is_number()) {
    policy.every_reports = every->count(1);
  } else if (every) {
    policy.every_time = every->positive_duration();
  }
  if (const auto value = section.take("at_end")) policy.at_end = value->boolean();
  if (const auto value = section.take("num_to_keep")) policy.num_to_keep = value->count(1);
  const auto attribute = section.take("score_attribute");
  const auto order = section.take("score_order");
  if (attribute) policy.score_attribute = attribute->nonempty_text();
  if (order) policy.score_order = read_mode(*order);
  if (attribute && !order && policy.score_attribute != so_far.metric) {
    attribute->note(
        fmt::format("has no `score_order`, so it is ranked by `{}`. Add `score_order: min` or "
                    "`score_order: max`.",
                    name_of(policy.score_order)));
  }
  if (const auto value = section.take("keep_trials")) {
    policy.keep_trials = value->count(0);
    require_metric(*value, so_far);
  }
  if (const auto value = section.take("disk_budget"))
    policy.disk_budget = read_size(*value, "a size such as 50GiB");
  section.finish();
  return policy;
}

}  // namespace perdure

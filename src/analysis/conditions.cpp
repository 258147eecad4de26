#include "analysis/conditions.hpp"

#include <algorithm>

namespace tokwatt::analysis {
namespace {

std::string_view why_unjudged(const ConditionKind& kind, const LevelResult& result, bool has_sensor) {
  if (kind.needs == Needs::sensor && !has_sensor) return "there is no power sensor";
  if (kind.needs != Needs::nothing && result.level.windows.empty()) return "the level has no window";
  return kind.otherwise;
}

template <typename Named>
void sort_as_listed(std::vector<Named>& items) {
  std::ranges::stable_sort(items, {}, [](const Named& item) {
    return std::ranges::find(condition_kinds, item.name, &ConditionKind::name) - condition_kinds.begin();
  });
}

}  // namespace

std::string_view failure_name(std::string_view condition) {
  const auto* const kind = std::ranges::find(condition_kinds, condition, &ConditionKind::name);
  return kind == condition_kinds.end() ? condition : kind->failure;
}

void list_every_condition(LevelResult& result, bool has_sensor) {
  for (const ConditionKind& kind : condition_kinds) {
    const auto is_it = [&](const auto& item) { return item.name == kind.name; };
    if (std::ranges::none_of(result.conditions, is_it) && std::ranges::none_of(result.unchecked, is_it))
      result.unchecked.push_back({std::string(kind.name), std::string(why_unjudged(kind, result, has_sensor))});
  }
  sort_as_listed(result.conditions);
  sort_as_listed(result.unchecked);
}

std::optional<std::string> failure_that(Spoils spoils, const LevelResult& result) {
  for (const Condition& condition : result.conditions) {
    const auto* const kind = std::ranges::find(condition_kinds, condition.name, &ConditionKind::name);
    if (!condition.met && kind != condition_kinds.end() && kind->spoils == spoils) return condition.detail;
  }
  return std::nullopt;
}

}  // namespace tokwatt::analysis

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "run/fields.hpp"

namespace tokwatt::run {

bool Field::given(const RunPatch& patch) const {
  return std::visit([&](auto place) { return (patch.*place).has_value(); }, member);
}

void Field::set(RunPatch& patch, const std::vector<std::string>& words) const {
  const auto store = [&]<typename Value>(std::optional<Value> RunPatch::* place) {
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
      patch.*place = words;
    } else if (words.size() > 1 || (words.empty() && !holds<RunPatch::Switch>())) {
      throw InputError(formatted("{} takes one value.", flag()));
    } else if constexpr (std::is_same_v<Value, bool>) {
      patch.*place = words.empty() || switch_for(flag(), words.front());
    } else if constexpr (std::is_same_v<Value, double>) {
      patch.*place = number_for(flag(), words.front(), range);
    } else if constexpr (std::is_same_v<Value, int>) {
      patch.*place = whole_number_for(flag(), words.front(), range);
    } else if constexpr (std::is_same_v<Value, std::uint64_t>) {
      patch.*place = seed_for(flag(), words.front());
    } else {
      patch.*place = choices.empty() ? words.front() : choices[choice_for(flag(), words.front(), choices)];
    }
  };
  std::visit(store, member);
}

std::vector<std::string> Field::words(const RunPatch& patch) const {
  const auto spell = [&]<typename Value>(std::optional<Value> RunPatch::* place) -> std::vector<std::string> {
    const Value& value = (patch.*place).value();
    if constexpr (std::is_same_v<Value, std::vector<std::string>>) {
      return value;
    } else if constexpr (std::is_same_v<Value, bool>) {
      return std::vector<std::string>(value ? 0 : 1, "false");
    } else {
      return {formatted("{}", value)};
    }
  };
  return std::visit(spell, member);
}

Json Field::json(const RunPatch& patch) const {
  return std::visit([&](auto place) { return Json(patch.*place); }, member);
}

const Field* field_named(std::string_view name) {
  std::string flag = (name.starts_with("--") ? "" : "--") + lower_case(name);
  std::ranges::replace(flag, '_', '-');
  for (const Field& field : fields()) {
    if (std::ranges::count(comma_separated(field.names), flag) > 0) return &field;
  }
  return nullptr;
}

std::vector<const Field*> given_fields(const RunPatch& patch) {
  std::vector<const Field*> given;
  for (const Field& field : fields()) {
    if (field.given(patch)) given.push_back(&field);
  }
  std::ranges::sort(given, {}, &Field::flag);
  return given;
}

RunPatch with_defaults(const RunPatch& patch) {
  RunPatch filled = patch;
  for (const Field& field : fields()) {
    if (!field.usual.empty() && !field.given(patch)) field.set(filled, {field.usual});
  }
  return filled;
}

}  // namespace tokwatt::run

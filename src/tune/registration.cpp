#include "tune/registration.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::tune {

std::string registration_json(const Registration& registration) {
  Json tuning = space_json(registration.space);
  const Rules& rules = registration.rules;
  tuning["rules"] = {{"budget_s", rules.budget_s}, {"trials", rules.trials}, {"repeats", rules.repeats}};
  return json_text({{"tuning", tuning}}, -1);
}

std::optional<Registration> registration_of(const RunInfo& info) {
  const Json stored = parse_json(info.protocol_json, "the run's protocol");
  if (!stored.contains("tuning")) return std::nullopt;
  try {
    const Json& rules = stored["tuning"].at("rules");
    return Registration{stored_space(stored["tuning"]),
                        {rules.at("budget_s"), std::min(rules.at("trials").get<int>(), most_trials),
                         std::min(rules.at("repeats").get<int>(), most_repeats)}};
  } catch (const Json::exception& error) {
    throw InputError(formatted("the run is damaged: its search cannot be read ({}).", printable(error.what())));
  }
}

}  // namespace tokwatt::tune

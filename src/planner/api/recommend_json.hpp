#pragma once

#include <array>
#include <string_view>

#include "base/json_fwd.hpp"
#include "planner/search/recommend.hpp"

namespace tokwatt::planner {

/// The keys that a `recommend` request has besides the flags of `plan`.
inline constexpr std::array<std::string_view, 11> goal_keys{"ttft_ms",    "tpot_ms", "e2e_ms",       "attainment",
                                                            "headroom",   "prices",  "power_budget", "pue",
                                                            "host_power", "all",     "exhaustive"};

Goal goal_from_json(const Json& object);
/// With the levers too. One that has a single value is set in `request`.
Goal goal_from_json(const Json& object, Question& request);

/// Without `schema` and `warnings`. docs/recommend.md describes the fields.
Json recommend_json(const Inputs& inputs, const Goal& goal, const Recommendation& result);

}  // namespace tokwatt::planner

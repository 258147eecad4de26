#pragma once

#include <array>
#include <string_view>

#include "base/json_fwd.hpp"
#include "planner/search/recommend.hpp"

namespace tokwatt::planner {

/// The keys that a `recommend` request has besides the flags of `plan`.
inline constexpr std::array<std::string_view, 6> goal_keys{"ttft_ms",    "tpot_ms",  "e2e_ms",
                                                           "attainment", "headroom", "prices"};

Goal goal_from_json(const Json& object);

/// Without `schema` and `warnings`. docs/recommend.md describes the fields.
Json recommend_json(const Inputs& inputs, const Goal& goal, const Recommendation& result);

}  // namespace tokwatt::planner

#pragma once

#include <exception>
#include <string_view>
#include <vector>

#include "base/json_fwd.hpp"
#include "planner/fit/calibration.hpp"
#include "planner/search/compare.hpp"
#include "planner/search/curves.hpp"

// The JSON of the commands and of the page, without `schema` and `warnings`. docs/planning.md describes the fields.
namespace tokwatt::planner {

Json model_json(const catalog::Model& model);
Json workload_json(const MeanLoad& workload);
Json layout_json(const Layout& layout);
Json launch_json(const std::vector<LaunchStep>& steps);
Json evidence_json(const Evidence& evidence);
/// The NAME in a missing value's "Set it with --set NAME=VALUE".
Json set_key_json(std::string_view message);

Json plan_json(const Inputs& inputs, const Plan& plan);
Json curves_json(const Curves& curves);
Json compare_json(const Inputs& inputs, const Comparison& comparison);
Json calibration_json(const Calibration& calibration);
/// {error: {kind, message, set_key, nearest}}, and `memory` for a deployment that does not fit.
Json failure_json(const std::exception& failure);

/// An object with the flags of `plan` as keys. Throws InputError for any other key, unless it is among `others`.
Question request_from_json(const Json& object, const std::vector<std::string_view>& others = {});
/// A run's --deployment. What `plan` would not take is passed over with a warning, since a recording cannot be changed.
Question read_description(std::string_view json_text, std::vector<Warning>& warnings);

}  // namespace tokwatt::planner

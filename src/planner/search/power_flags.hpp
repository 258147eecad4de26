#pragma once

#include <optional>
#include <vector>

#include "base/error.hpp"
#include "catalog/catalog.hpp"
#include "planner/cost/deployment.hpp"
#include "planner/search/question.hpp"

// A power limit is asked for with --power-limit, or by setting a GPU's tdp_w below its rating.
namespace tokwatt::planner {

/// With the GPU's own rating, where --set has lowered it.
catalog::Hardware at_rated_power(catalog::Hardware hardware, const Question& request);

/// Nothing unless it is below the rating of `gpu`, which is that of at_rated_power().
std::optional<double> power_limit_of(const Question& request, const catalog::Gpu& gpu, const catalog::Catalog& catalog);

/// What there is to say of the limit that was asked for.
std::vector<Warning> power_limit_warnings(const Deployment& deployment, const Question& request,
                                          const Constants& constants);

}  // namespace tokwatt::planner

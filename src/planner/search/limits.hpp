#pragma once

#include <vector>

#include "planner/search/plan.hpp"
#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {

/// What keeps the deployment from serving more, and what would lift it. `model` is the plan's own, drawn from
/// `scripts`.
std::vector<Constraint> limits_of(const Plan& plan, const ServiceModel& model, Scripts& scripts,
                                  const Constants& constants);

}  // namespace tokwatt::planner

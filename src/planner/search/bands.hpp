#pragma once

#include "planner/search/plan.hpp"
#include "planner/serving/pools.hpp"
#include "planner/serving/service_model.hpp"

namespace tokwatt::planner {

/// The errors to expect of a deployment at some batch and context: wider outside what the constants were fitted on.
const Accuracy& accuracy_for(const ConstantSet& constants, const Deployment& deployment, double batch, double context);

/// Where load does not wait for the server, the ends of a band come from simulating one that much slower or quicker.
ByQuantity<Band> bands_of(const Plan& plan, const ServiceModel& model, const ConstantSet& constants);
ByQuantity<Band> bands_of(const Plan& plan, const PoolsModel& model, const ConstantSet& constants);

}  // namespace tokwatt::planner

#pragma once

#include "tune/ordering.hpp"

// The planner, as a guide to the search.
namespace tokwatt::tune {

/// The flags of a server's command that the planner models, as pairs for --deployment.
Words deployment_pairs(const Words& command);

/// The planner's forecast at the load of `baseline`. Throws InputError, with the reason, if
/// it cannot model this server or this load.
Forecast planner_forecast(const Space& space, const RunInfo& info, const analysis::LevelResult& baseline);

}  // namespace tokwatt::tune

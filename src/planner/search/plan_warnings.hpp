#pragma once

#include <string_view>

#include "planner/search/plan.hpp"
#include "planner/serving/service_model.hpp"

// Each adds to the warnings of a plan whose figures are in place.
namespace tokwatt::planner {

void warn_of_deployment(Plan& plan, const Question& request, const Constants& constants);

const char* awaited_text(Awaited awaited);

/// `awaited` is what any queued requests wait for.
void warn_of_load(Plan& plan, const ConstantSet& constants, std::string_view awaited, const Script& script);

void warn_of_capacity(Plan& plan, const ServiceModel& model);

}  // namespace tokwatt::planner

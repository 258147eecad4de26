#pragma once

#include "planner/api/json_api.hpp"

namespace tokwatt::planner {

using Service = JsonApi;

}  // namespace tokwatt::planner

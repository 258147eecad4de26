#pragma once

#include "planner/resolve.hpp"
#include "planner/search/candidates.hpp"

namespace tokwatt::planner {

using Server = CandidateServer;

}  // namespace tokwatt::planner

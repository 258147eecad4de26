#pragma once

#include "load/workload.hpp"
#include "recording/types.hpp"
#include "workload/level_load.hpp"

namespace tokwatt::load {

/// The mean lengths and the arrivals that a level offers. Throws InputError if nothing bounds or paces it.
Traffic traffic_of(const Workload& workload, const workload::LevelLoad& order);

}  // namespace tokwatt::load

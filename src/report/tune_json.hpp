#pragma once

#include "base/json_fwd.hpp"
#include "tune/conclusion.hpp"

namespace tokwatt::report {

/// What `tune --json` prints, and tune.json holds.
Json tuning_json(const tune::Conclusion& conclusion);

}  // namespace tokwatt::report

#pragma once

#include <string>

#include "calibrate/observations.hpp"

namespace tokwatt::calibrate {

/// What `vllm bench serve --save-result` writes: one JSON object, or with --append-result one a line.
void observe_bench_results(Observed& observed, const std::string& path, const planner::Question& flags);

}  // namespace tokwatt::calibrate

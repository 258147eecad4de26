#pragma once

#include "analysis/result.hpp"
#include "recording/annotations.hpp"

namespace tokwatt::report {

/// What spares the reader of an export from redoing the analysis: each row's phase and window, each request's
/// latencies and wall-clock time, and levels.csv.
recording::Annotations annotations_of(const std::vector<Level>& recorded, const analysis::RunResult& result);

}  // namespace tokwatt::report

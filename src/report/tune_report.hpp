#pragma once

#include "report/contents.hpp"
#include "tune/conclusion.hpp"

namespace tokwatt::report {

/// The report on a run of `tune`.
Document tuning_report(const ReportedRun& run, const tune::Conclusion& conclusion);

}  // namespace tokwatt::report

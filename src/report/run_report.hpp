#pragma once

#include <string>
#include <vector>

#include "calibrate/prediction.hpp"
#include "report/contents.hpp"

namespace tokwatt::report {

/// The report on `recordings`, which were opened from `sources`. It reads each a level at a time.
/// Without `studies`, one recording is reported as the study that it registered, if any.
Document report_on(const std::vector<std::string>& sources, const std::vector<const recording::Recording*>& recordings,
                   const std::optional<study::Findings>& studies, const calibrate::PredictionOptions& predicting = {});

/// The same for one that is analysed already.
Document report_on(const std::string& source, const recording::Recording& recording, const analysis::RunResult& result);

}  // namespace tokwatt::report

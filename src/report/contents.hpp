#pragma once

#include "analysis/result.hpp"
#include "calibrate/prediction.hpp"
#include "report/document.hpp"
#include "report/timeline.hpp"
#include "study/conclusion.hpp"

namespace tokwatt::report {

struct ReportedRun {
  std::string name;
  analysis::RunResult result;
  std::vector<Level> recorded_levels;  ///< every attempt and trial, as Timeline::levels
  Timeline timeline;
  calibrate::Prediction prediction;
};

/// The report on one or more runs, which its charts overlay.
Document compose_report(const std::vector<ReportedRun>& runs, const study::Findings& studies);

}  // namespace tokwatt::report

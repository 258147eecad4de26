#include "report/run_report.hpp"

#include <algorithm>
#include <filesystem>

#include "analysis/run.hpp"
#include "base/format.hpp"
#include "report/tune_report.hpp"
#include "study/conclusion.hpp"

namespace tokwatt::report {
namespace {

/// Shared among a report's runs. It keeps the file near a megabyte, however long they are.
constexpr int timeline_points = 16000;

std::string folder_name(const std::string& source) {
  const std::filesystem::path path = std::filesystem::absolute(source).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

/// The folder's own name where that tells it from the others, since a report is shared and its paths need not be.
std::string run_name(const std::string& source, const std::vector<std::string>& sources, const RunInfo& info) {
  const auto alike = [&](const std::string& other) { return folder_name(other) == folder_name(source); };
  const bool unique = std::count_if(sources.begin(), sources.end(), alike) == 1;
  return printable(unique ? folder_name(source) : source, 120) + (info.simulated ? " (simulated)" : "");
}

ReportedRun reported_run(const std::string& source, const std::vector<std::string>& sources,
                         const recording::Recording& recording, analysis::RunResult result,
                         const calibrate::PredictionOptions& predicting = {}) {
  calibrate::Prediction prediction = calibrate::predict_run(result, predicting);
  const int points = std::max(100, timeline_points / static_cast<int>(sources.size()));
  return {.name = run_name(source, sources, recording.info()),
          .result = std::move(result),
          .recorded_levels = recording.levels(),
          .timeline = read_timeline(recording, points),
          .prediction = std::move(prediction)};
}

/// The run as whatever it registered: a search, a study or nothing.
Document registered_report(const recording::Recording& recording, const std::vector<ReportedRun>& alone) {
  if (const auto tuned = tune::conclude(recording)) return tuning_report(alone.front(), *tuned);
  return compose_report(alone, study::registered_findings(recording, alone.front().result));
}

}  // namespace

Document report_on(const std::vector<std::string>& sources, const std::vector<const recording::Recording*>& recordings,
                   const std::optional<study::Findings>& studies, const calibrate::PredictionOptions& predicting) {
  std::vector<ReportedRun> runs;
  for (std::size_t at = 0; at < recordings.size(); ++at) {
    runs.push_back(
        reported_run(sources[at], sources, *recordings[at], analysis::analyze_recording(*recordings[at]), predicting));
  }
  if (studies || runs.size() > 1) return compose_report(runs, studies.value_or(study::Findings{}));
  return registered_report(*recordings.front(), runs);
}

Document report_on(const std::string& source, const recording::Recording& recording,
                   const analysis::RunResult& result) {
  return registered_report(recording, {reported_run(source, {source}, recording, result)});
}

}  // namespace tokwatt::report

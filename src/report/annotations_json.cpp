#include <cmath>
#include <ctime>

#include "analysis/latency.hpp"
#include "analysis/run_phases.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "report/annotations.hpp"
#include "report/result_json.hpp"
#include "report/table_json.hpp"

namespace tokwatt::report {
namespace {

/// "2026-03-01T12:00:00.000000Z"
std::string iso_time(double unix_s) {
  const double whole_s = std::floor(unix_s);
  const auto seconds = static_cast<std::time_t>(whole_s);
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  return formatted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
                   utc.tm_hour, utc.tm_min, utc.tm_sec, static_cast<int>((unix_s - whole_s) * 1e6));
}

}  // namespace

recording::Annotations annotations_of(const std::vector<Level>& recorded, const analysis::RunResult& result) {
  const analysis::RunPhases phases(recorded, result);
  recording::Annotations annotations;
  annotations.request_columns = {"arrival_utc", "ttft_ms", "tpot_ms", "e2e_ms", "window", "phase"};
  annotations.of_request = [phases, zero_unix_s = result.info.zero_unix_s](const Level& level, const Request& request,
                                                                           recording::CsvWriter& csv) {
    csv.cells(zero_unix_s ? iso_time(*zero_unix_s + request.due_s) : "");
    // As in the result, only a success has latencies.
    for (const auto latency : {analysis::ttft_ms, analysis::tpot_ms, analysis::e2e_ms})
      csv.cells(request.outcome == Outcome::ok ? latency(request) : std::nullopt);
    const analysis::PlaceInRun place = phases.in_level(level.index, request.due_s);
    csv.cells(place.window, place.phase);
  };
  annotations.sample_columns = {"level", "window", "phase"};
  annotations.of_sample = [phases](const Sample& sample, recording::CsvWriter& csv) {
    const analysis::PlaceInRun place = phases.at(sample.time_s);
    csv.cells(place.level, place.window, place.phase);
  };
  annotations.files["levels.csv"] = csv_of(level_rows(result_json(result)));
  return annotations;
}

}  // namespace tokwatt::report

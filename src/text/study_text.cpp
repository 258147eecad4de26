#include "text/study_text.hpp"

#include <algorithm>
#include <utility>

#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "report/result_json.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

using namespace analysis;
using terminal::change;
using terminal::fixed;
using terminal::number;
using terminal::Row;
using terminal::table;
using terminal::wrapped;

std::string seconds(std::optional<double> value_s) { return value_s ? formatted("{:g} s", *value_s) : "unknown"; }

std::string operating_points(const WindowStudy& study) {
  std::vector<Row> rows{{"Load", "Achieved req/s", "Tokens/s", "p50 latency s", "Power W", "J/token", "Rise s"}};
  for (const WindowRate& rate : study.rates) {
    if (rate.span.seconds() <= 0) continue;
    const OperatingPoint& point = rate.point;
    rows.push_back({level_name(rate.level), number(point.achieved_rate), number(point.output_tokens_per_s),
                    number(point.p50_latency_s), number(point.mean_power_w, 4), number(point.j_per_token),
                    fixed(rate.rise_s, 0)});
  }
  return "Operating points\n" + table(rows);
}

std::string variability_table(const WindowStudy& study) {
  std::vector<Row> rows{{"Load", "Window s", "Placements", "Mean CoV", "Max CoV", "Passing",
                         formatted("CoV of {} in a row", study.rules.consecutive_windows), ""}};
  for (const WindowRate& rate : study.rates) {
    std::string name = level_name(rate.level);
    for (const Variability& at : rate.durations) {
      rows.push_back({std::exchange(name, ""), formatted("{:g}", at.seconds), std::to_string(at.placements),
                      fixed(at.mean_cov, 4), fixed(at.max_cov, 4),
                      at.share_passing ? fixed(100 * *at.share_passing, 0) + "%" : "-", fixed(at.consecutive_cov, 4),
                      rate.floor_s == at.seconds ? "floor" : ""});
    }
  }
  return formatted("\nVariability of J/token across {} sub-windows; stable is a mean CoV of at most {:g}\n",
                   study.rules.sub_windows, study.rules.tolerance) +
         table(rows);
}

std::string consecutive_text(const WindowStudy& study) {
  if (!study.consecutive_passed) return "unknown: no capture holds that many windows of the default length";
  return *study.consecutive_passed ? "they agree at the default length"
                                   : "they DISAGREE somewhere at the default length";
}

std::string cell_name(const ThermalCell& cell) {
  return formatted("{}, {}", report::arm_name(cell.level.arm), level_name(cell.level));
}

std::string settle_table(const ThermalStudy& study) {
  std::vector<Row> rows{{"Cell", "Power", "Temperature", "Throttle clear", "Gap", "Equilibrium"}};
  for (const ThermalCell& cell : study.cells) {
    rows.push_back({cell_name(cell), fixed(cell.power_settle_s, 0), fixed(cell.temperature_settle_s, 0),
                    fixed(cell.throttle_clear_s, 0), fixed(cell.gap_s, 0), fixed(cell.equilibration_s, 0)});
  }
  return "Settle times, in seconds from the start of traffic\n" + table(rows);
}

std::string bias_table(const ThermalStudy& study) {
  std::vector<Row> rows{{"Cell", "Bias", "Adjusted for load (95%)", "Power W", "Start C", "Steady C", "Peak C"}};
  for (const ThermalCell& cell : study.cells) {
    rows.push_back({cell_name(cell), change(cell.bias), change(cell.load_adjusted_bias), number(cell.mean_power_w),
                    fixed(cell.start_temperature_c, 0), fixed(cell.steady_temperature_c, 1),
                    fixed(cell.peak_temperature_c, 0)});
  }
  return "\nJ/token while power had settled and temperature had not, against the tail\n" + table(rows);
}

std::string need_text(std::optional<bool> needed, double tolerance) {
  if (!needed) return "undecided: no bias is known, or a lag of temperature does not explain one";
  return *needed ? formatted("yes: a bias exceeds {:g}%, and temperature lags power wherever one does", 100 * tolerance)
                 : formatted("no: every bias is within {:g}%", 100 * tolerance);
}

std::string diff_sentence(const Diff& diff) {
  const double effect = 100 * diff.rules.min_effect;
  if (diff.comparisons.empty()) return "The two sides have no level and metric in common.";
  if (const std::vector<std::string> differences = diff.workload_differences(); !differences.empty()) {
    return formatted("The two sides' requests differ in {}, so the change says nothing of the servers.",
                     joined(differences, ", and in "));
  }
  if (diff.different())
    return formatted("B differs from A, by {:g}% or more, where the table says better or worse.", effect);
  if (diff.any(Finding::inconclusive)) {
    return formatted("No difference was shown, but one of {:g}% is not ruled out. More runs would tell.", effect);
  }
  return formatted("B is within {:g}% of A{}.", effect, diff.partial() ? ", in the part that both sides have" : "");
}

const char* throttle_text(std::optional<bool> fired) {
  if (!fired) return "unknown: the sensor does not report it";
  return *fired ? "fired" : "was never seen";
}

}  // namespace

std::string window_study_text(const WindowStudy& study) {
  return terminal::simulated_banner(study.disclosure.simulated) + operating_points(study) + variability_table(study) +
         "\n" +
         wrapped("Default window:       ",
                 seconds(study.window_s) + (study.borderline ? ", which is borderline" : "")) +
         wrapped("Default ramp:         ", seconds(study.ramp_s)) +
         wrapped("Consecutive windows:  ", consecutive_text(study)) + terminal::deviations(study.disclosure.deviations);
}

std::string thermal_study_text(const ThermalStudy& study) {
  const double tolerance = study.rules.bias_tolerance;
  const bool stressed =
      std::ranges::any_of(study.cells, [](const ThermalCell& cell) { return cell.level.arm == Arm::stress; });
  return terminal::simulated_banner(study.disclosure.simulated) + settle_table(study) + bias_table(study) + "\n" +
         wrapped("Is temperature needed?  ", need_text(study.temperature_needed, tolerance)) +
         wrapped("  adjusted for load     ", need_text(study.temperature_needed_load_adjusted, tolerance)) +
         wrapped("Thermal throttle        ", throttle_text(study.throttle_exercised)) +
         wrapped("Fixed warm-up, cold     ", seconds(study.fixed_floor_s)) +
         wrapped("Fixed warm-up, warm     ", seconds(study.warm_floor_s)) +
         (stressed ? wrapped("Fixed warm-up, stress   ", seconds(study.stress_floor_s)) : "") +
         wrapped("Warm-up timeout         ", seconds(study.timeout_s)) +
         terminal::deviations(study.disclosure.deviations);
}

std::string diff_text(const Diff& diff) {
  std::vector<Row> rows{{"Load", "Metric", "Runs", "A", "B", "Change (95% jointly)", "B is"}};
  for (const Comparison& one : diff.comparisons) {
    const int digits =
        one.change ? supported_digits({one.b, one.a * (1 + one.change->low), one.a * (1 + one.change->high)}, 4) : 4;
    rows.push_back({traffic_name(one.traffic), one.metric, formatted("{}/{}", one.runs_a, one.runs_b),
                    number(one.a, digits), number(one.b, digits), change(one.change),
                    one.workload_differences.empty() ? finding_name(one.finding) : "other work"});
  }
  const bool repeated = std::ranges::all_of(diff.comparisons, &Comparison::run_to_run_known);
  return terminal::simulated_banner(diff.disclosure.simulated) + wrapped("A: ", diff.name_a) +
         wrapped("B: ", diff.name_b) + "\n" + table(rows) + "\n" +
         wrapped("", diff_sentence(diff) + (repeated ? "" : " With one run a side, run-to-run variation is unknown.") +
                         (diff.disclosure.valid ? "" : " A level is NOT VALID, so do not rely on this.")) +
         (rests_on_projection(diff) ? wrapped("PROJECTED: ", projection_caveat) : "") + wrapped("", sensor_caveat) +
         terminal::deviations(diff.disclosure.deviations);
}

}  // namespace tokwatt::text

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/result_json.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::ThermalCell;
using analysis::ThermalStudy;

constexpr std::array arms{Arm::cold, Arm::warm, Arm::stress};

Cell adjusted_bias_cell(const ThermalCell& cell) { return change_cell(cell.load_adjusted_bias); }

/// One figure of every cell, with a series for each arm.
void plot(Chart& chart, const ThermalStudy& study, const char* name, const char* style,
          Cell (*figure)(const ThermalCell&)) {
  for (const Arm arm : arms) {
    Series series{.label = formatted("{}, {}", name, arm_name(arm)), .style = style, .colour = static_cast<int>(arm)};
    for (const ThermalCell& cell : study.cells) {
      if (cell.level.arm == arm) series.add(cell.level.traffic.rate, figure(cell));
    }
    if (!series.x.empty()) chart.series.push_back(std::move(series));
  }
}

Axis rate_axis(const ThermalStudy& study) {
  Axis axis{"Request rate", "req/s", "log"};
  for (const ThermalCell& cell : study.cells) {
    const std::optional<double> rate = cell.level.traffic.rate;
    if (rate && std::count(axis.ticks.begin(), axis.ticks.end(), *rate) == 0) axis.ticks.push_back(*rate);
  }
  std::sort(axis.ticks.begin(), axis.ticks.end());
  return axis;
}

Chart settle_chart(const ThermalStudy& study) {
  Chart chart{.title = "Settle times",
              .note = "From the start of each cell's traffic.",
              .x = rate_axis(study),
              .y = {"Time to settle", "s"}};
  plot(chart, study, "Temperature", "dots",
       [](const ThermalCell& one) { return number_cell(one.temperature_settle_s); });
  plot(chart, study, "Power", "rings", [](const ThermalCell& one) { return number_cell(one.power_settle_s); });
  if (study.fixed_floor_s) chart.rules.push_back({"y", *study.fixed_floor_s, "fixed warm-up"});
  return chart;
}

Chart bias_chart(const ThermalStudy& study) {
  const double tolerance = 100 * study.rules.bias_tolerance;
  Chart chart{.title = "Bias of an early window",
              .note = "How far off J/token is once power has settled, but temperature has not.",
              .x = rate_axis(study),
              .y = {"Bias", "%"},
              .rules = {{"y", tolerance, "tolerance"}, {"y", -tolerance, ""}}};
  plot(chart, study, "Load-adjusted", "dots", adjusted_bias_cell);
  plot(chart, study, "As it happened", "rings", [](const ThermalCell& one) { return percent_cell(one.bias); });
  return chart;
}

DataTable cells_table(const Runs& runs, const ThermalStudy& study) {
  DataTable table{.title = "Cells",
                  .note = "A dash is a signal that is absent or never settled. A negative bias reads low.",
                  .columns = {{"Cell", "", Column::Kind::words},
                              {"Power settles", "s"},
                              {"Temperature settles", "s"},
                              {"Throttle clears", "s"},
                              {"Gap", "s"},
                              {"Bias", "%"},
                              {"Load-adjusted bias", "%"},
                              {"Power", "W"},
                              {"Start", "°C"},
                              {"Steady", "°C"},
                              {"Peak", "°C"}}};
  for (const ThermalCell& cell : study.cells) {
    table.rows.push_back({text_cell(with_source(runs, cell.source, cell_name(cell.level))),
                          number_cell(cell.power_settle_s), number_cell(cell.temperature_settle_s),
                          number_cell(cell.throttle_clear_s), number_cell(cell.gap_s), percent_cell(cell.bias, true),
                          adjusted_bias_cell(cell), number_cell(cell.mean_power_w),
                          number_cell(cell.start_temperature_c), number_cell(cell.steady_temperature_c),
                          number_cell(cell.peak_temperature_c)});
  }
  return table;
}

}  // namespace

Verdict thermal_verdict(const ThermalStudy& study) {
  Verdict verdict{.tone = Tone::warn,
                  .word = "Undecided",
                  .title = "These recordings do not show whether the warm-up must wait for temperature",
                  .figures = {{"Fixed warm-up, cold", "s", number_cell(study.fixed_floor_s)},
                              {"Fixed warm-up, warm", "s", number_cell(study.warm_floor_s)},
                              {"Warm-up timeout", "s", number_cell(study.timeout_s)},
                              {"Worst bias", "%", percent_cell(study.worst_bias, true)}}};
  if (study.stress_floor_s) verdict.figures.push_back({"Under stress", "s", number_cell(study.stress_floor_s)});
  if (study.temperature_needed) {
    verdict.tone = Tone::good;
    verdict.word = "Decided";
    verdict.title = *study.temperature_needed
                        ? "The warm-up must wait for temperature: power settles too early"
                        : "These recordings show no bias that waiting for temperature would prevent";
    if (study.temperature_needed_load_adjusted.value_or(*study.temperature_needed) != *study.temperature_needed) {
      verdict.tone = Tone::warn;
      verdict.word = "Disputed";
      verdict.note = "That is by the published rule. Allowing for how many requests happened to arrive reverses it. ";
    }
  }
  if (study.throttle_exercised) {
    verdict.note += *study.throttle_exercised ? "A thermal throttle fired during the study."
                                              : "No thermal throttle was seen, so that signal is untested here.";
  }
  return unless_invalid(std::move(verdict), study.disclosure);
}

Section thermal_section(const Runs& runs, const ThermalStudy& study) {
  Section section{"Thermal study"};
  for (const Chart& chart : {settle_chart(study), bias_chart(study)}) {
    if (!chart.series.empty()) section.blocks.emplace_back(chart);
  }
  section.blocks.emplace_back(cells_table(runs, study));
  return section;
}

}  // namespace tokwatt::report

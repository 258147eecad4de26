#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::LevelResult;

constexpr double smoothing_s = analysis::GateRules{}.temperature_smoothing_s;

bool any_known(const Values& values) {
  return std::any_of(values.begin(), values.end(), [](const std::optional<double>& value) { return value; });
}

/// The readings, under their trailing mean where the levels are long enough for one to help.
Chart panel(const Timeline& timeline, const Values& values, Axis axis, int colour) {
  Chart chart{.title = axis.label, .y = std::move(axis)};
  const bool smoothed =
      timeline.step_s < smoothing_s / 2 && static_cast<double>(timeline.time_s.size()) * timeline.step_s >
                                               8 * smoothing_s * static_cast<double>(timeline.levels.size());
  chart.series.push_back({.label = chart.title, .style = smoothed ? "faint" : "line", .colour = colour, .y = values});
  if (smoothed) {
    chart.series.push_back({.label = formatted("{:g} s trailing mean", smoothing_s),
                            .style = "line",
                            .colour = colour,
                            .y = trailing_mean(timeline, values, smoothing_s)});
  }
  return chart;
}

struct Panels {
  Chart power;
  Chart temperature;
  Chart throttle;
  Chart tokens;
};

Panels panels_of(const Timeline& timeline) {
  return {
      .power = panel(timeline, timeline.power_w, {"Power", "W"}, 0),
      .temperature = panel(timeline, timeline.temperature_c, {"Temperature", "°C", "fitted"}, 4),
      .throttle = {.title = "Throttle",
                   .y = {"Throttle", "%", "zero", {0, 100}},
                   .series = {{.label = "Power cap", .style = "area", .colour = 6, .y = timeline.power_capped_percent},
                              {.label = "Thermal throttle",
                               .style = "area",
                               .colour = 4,
                               .y = timeline.thermal_throttle_percent}}},
      .tokens = panel(timeline, timeline.output_tokens_per_s, {"Output", "tok/s"}, 2)};
}

void mark(Chart& chart, const Level& level, std::optional<double> after_s, const char* label) {
  if (after_s) chart.rules.push_back({"x", level.start_s + *after_s, formatted("{}, {:.0f} s", label, *after_s)});
}

void mark_gate(Panels& panels, const LevelResult& level) {
  if (!level.gate) return;
  mark(panels.power, level.level, level.gate->power.first_met_s, "power flat");
  mark(panels.temperature, level.level, level.gate->temperature.first_met_s, "temperature settled");
  mark(panels.throttle, level.level, level.gate->throttle.first_met_s, "throttle clear");
}

void mark_cell(Panels& panels, const analysis::ThermalCell& cell) {
  mark(panels.power, cell.level, cell.power_settle_s, "power settled");
  mark(panels.temperature, cell.level, cell.temperature_settle_s, "temperature settled");
  mark(panels.throttle, cell.level, cell.throttle_clear_s, "throttle clear");
}

void add_phases(std::vector<Stretch>& phases, const Level& level, Span recorded) {
  const auto add = [&](double from_s, double to_s, std::string label) {
    to_s = std::min(to_s, recorded.to_s);
    if (to_s > from_s) phases.push_back({from_s, to_s, std::move(label)});
  };
  const double warm_s = level.warmup ? level.start_s + level.warmup->seconds : recorded.to_s;
  add(level.start_s, warm_s, "warm-up");
  if (level.windows.empty()) return;
  add(warm_s, level.windows.front().from_s, "ramp");
  for (std::size_t at = 0; at < level.windows.size(); ++at) {
    add(level.windows[at].from_s, level.windows[at].to_s,
        level.windows.size() > 1 ? formatted("window {}", at + 1) : "window");
  }
  if (level.stop_s) add(*level.stop_s, level.drained_s.value_or(*level.stop_s), "drain");
}

const LevelResult* result_of(const analysis::RunResult& result, const Level& level) {
  for (const std::vector<LevelResult>* levels : {&result.levels, &result.search}) {
    for (const LevelResult& analysed : *levels) {
      if (analysed.level.index == level.index) return &analysed;
    }
  }
  return nullptr;
}

void mark_studies(TimeCharts& charts, Panels& panels, std::size_t source, const Level& level,
                  const study::Findings& studies) {
  if (studies.thermal) {
    for (const analysis::ThermalCell& cell : studies.thermal->cells) {
      if (cell.source == source && cell.level.index == level.index) mark_cell(panels, cell);
    }
  }
  if (!studies.window) return;
  for (const analysis::WindowRate& rate : studies.window->rates) {
    if (rate.source != source || rate.level.index != level.index) continue;
    if (rate.span.from_s > level.start_s) charts.phases.push_back({level.start_s, rate.span.from_s, "warm-up"});
    charts.phases.push_back({rate.span.from_s, rate.span.to_s, "capture"});
  }
}

TimeCharts time_charts(const Runs& runs, std::size_t source, const study::Findings& studies) {
  const ReportedRun& run = runs[source];
  const Timeline& timeline = run.timeline;
  TimeCharts charts{
      .title = runs.size() > 1 ? run.name : "The run, from start to end",
      .note = formatted("Means over steps of about {:g} s. Power is the metered devices' sum; temperature and throttle "
                        "are their highest. A dashed line shows how long after its level's start a signal settled.",
                        timeline.step_s),
      .time_s = timeline.time_s};
  Panels panels = panels_of(timeline);
  std::optional<double> last_idle_s;
  for (std::size_t at = 0; at < run.recorded_levels.size(); ++at) {
    const Level& level = run.recorded_levels[at];
    const Span recorded = timeline.levels[at];
    const LevelResult* analysed = result_of(run.result, level);
    const std::string name = studies.thermal ? cell_name(level) : analysis::level_name(level);
    charts.levels.push_back({recorded.from_s, recorded.to_s, analysed != nullptr ? name : name + " (not counted)"});
    if (level.idle && level.idle->from_s != last_idle_s) {
      charts.phases.push_back({level.idle->from_s, level.idle->to_s, "idle"});
      last_idle_s = level.idle->from_s;
    }
    if (studies.window || studies.thermal) {
      mark_studies(charts, panels, source, level, studies);
    } else if (analysed != nullptr) {
      add_phases(charts.phases, analysed->level, recorded);
      mark_gate(panels, *analysed);
    }
  }
  for (Chart* chart : {&panels.power, &panels.temperature, &panels.throttle, &panels.tokens}) {
    if (any_known(chart->series.front().y)) charts.panels.push_back(std::move(*chart));
  }
  return charts;
}

/// One signal of every run, each from the start of its own traffic.
Chart overlay(const Runs& runs, Axis axis, Values Timeline::* signal) {
  constexpr std::size_t most_points = 400;
  Chart chart{.title = axis.label + " of each run",
              .x = {"Time from the start of traffic", "s", "fitted"},
              .y = std::move(axis)};
  for (std::size_t at = 0; at < runs.size(); ++at) {
    const Timeline& timeline = runs[at].timeline;
    if (!any_known(timeline.*signal)) continue;
    const std::size_t stride = timeline.time_s.size() / most_points + 1;
    const Values means = trailing_mean(timeline, timeline.*signal, 4 * static_cast<double>(stride) * timeline.step_s);
    Series series{.label = runs[at].name, .style = at % 2 == 0 ? "line" : "dashed", .colour = static_cast<int>(at)};
    for (std::size_t point = 0; point < means.size(); point += stride) {
      series.x.push_back(std::round(10 * (timeline.time_s[point] - timeline.levels.front().from_s)) / 10);
      series.y.push_back(means[point]);
    }
    chart.series.push_back(std::move(series));
  }
  chart.note = "Smoothed. Each run's own readings are below.";
  return chart;
}

}  // namespace

Section time_section(const Runs& runs, const study::Findings& studies) {
  Section section{"Over time"};
  for (const Chart& chart : {overlay(runs, {"Power", "W"}, &Timeline::power_w),
                             overlay(runs, {"Temperature", "°C", "fitted"}, &Timeline::temperature_c)}) {
    if (chart.series.size() > 1) section.blocks.emplace_back(chart);
  }
  for (std::size_t source = 0; source < runs.size(); ++source) {
    if (runs[source].timeline.time_s.size() > 1) section.blocks.emplace_back(time_charts(runs, source, studies));
  }
  return section;
}

}  // namespace tokwatt::report

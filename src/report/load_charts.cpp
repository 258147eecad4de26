#include <algorithm>
#include <functional>

#include "analysis/caveats.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Latencies;
using analysis::Latency;
using analysis::LevelResult;

/// Levels that one line joins: those of one run under one label, in order of load.
struct Sweep {
  std::string name;
  std::vector<const LevelResult*> levels;
};

std::vector<Sweep> sweeps_of(const Runs& runs) {
  std::vector<Sweep> sweeps;
  for (const ReportedRun& run : runs) {
    for (const LevelResult& level : run.result.levels) {
      const std::string& label = level.level.label;
      const std::string name = label.empty() ? run.name : runs.size() > 1 ? run.name + ", " + label : label;
      auto sweep = std::find_if(sweeps.begin(), sweeps.end(), [&](const Sweep& one) { return one.name == name; });
      if (sweep == sweeps.end()) sweep = sweeps.insert(sweep, {name});
      const auto load = [](const LevelResult* one) {
        return std::pair(one->level.traffic.concurrency, request_rate(*one));
      };
      const auto heavier = [&](const LevelResult* other) { return load(other) > load(&level); };
      sweep->levels.insert(std::find_if(sweep->levels.begin(), sweep->levels.end(), heavier), &level);
    }
  }
  return sweeps;
}

using Place = std::optional<double> (*)(const LevelResult&);

/// The valid levels joined by a line, and the others as rings beside it.
void plot(Chart& chart, const Sweep& sweep, Series valid, Place x, const std::function<Cell(const LevelResult&)>& y) {
  Series others{.label = valid.label + ", not valid", .style = "rings", .colour = valid.colour};
  for (const LevelResult* level : sweep.levels) (level->valid() ? valid : others).add(x(*level), y(*level));
  if (!valid.x.empty()) chart.series.push_back(std::move(valid));
  if (!others.x.empty()) chart.series.push_back(std::move(others));
}

std::optional<double> throughput(const LevelResult& level) {
  return level.embeddings ? level.service.input_tokens_per_s : figure_cell(level.service.output_tokens_per_s).value;
}

bool all_embed(const std::vector<Sweep>& sweeps) {
  return std::ranges::all_of(
      sweeps, [](const Sweep& sweep) { return std::ranges::all_of(sweep.levels, &LevelResult::embeddings); });
}

Cell j_per_embedding_cell(const LevelResult& level) {
  return figure_cell(level.energy ? level.energy->published_per_request() : std::nullopt);
}

/// Requests a second are no measure of load where some levels' answers are far longer than others'.
bool answers_differ(const std::vector<Sweep>& sweeps) {
  std::vector<double> lengths;
  for (const Sweep& sweep : sweeps) {
    for (const LevelResult* level : sweep.levels) {
      if (const auto tokens = level->service.output_tokens_per_request) lengths.push_back(*tokens);
    }
  }
  return !lengths.empty() && std::ranges::max(lengths) > 1.5 * std::ranges::min(lengths);
}

/// Logarithmic where the figures span too much to read otherwise.
void fit_scales(Chart& chart) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& series : chart.series) {
    xs.insert(xs.end(), series.x.begin(), series.x.end());
    for (const std::optional<double>& y : series.y) ys.push_back(y.value_or(0));
  }
  const auto wide = [](const std::vector<double>& values) {
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    return *low > 0 && *high > 12 * *low;
  };
  if (wide(xs)) chart.x.scale = "log";
  if (wide(ys)) chart.y.scale = "log";
}

Chart latency_chart(const std::vector<Sweep>& sweeps, const std::string& name,
                    std::optional<Latency> Latencies::* latency, std::optional<double> target_ms) {
  Chart chart{.title = name + " against throughput",
              .note = "Of the requests that succeeded, counted from when each was due.",
              .x = {all_embed(sweeps) ? "Input" : "Output", "tok/s"},
              .y = {name, "ms"}};
  const auto statistic = [latency](analysis::Figure Latency::* which) {
    return [latency, which](const LevelResult& level) { return latency_cell(level.service.latency.*latency, which); };
  };
  if (sweeps.size() == 1) {
    plot(chart, sweeps.front(), {.label = "Median", .colour = 0}, throughput, statistic(&Latency::p50));
    plot(chart, sweeps.front(), {.label = "p99", .colour = 1}, throughput, statistic(&Latency::p99));
  } else {
    chart.y.label += ", p99";
    int colour = 0;
    for (const Sweep& sweep : sweeps) {
      plot(chart, sweep, {.label = sweep.name, .colour = colour++}, throughput, statistic(&Latency::p99));
    }
  }
  if (target_ms) chart.rules.push_back({"y", *target_ms, "target"});
  return chart;
}

}  // namespace

std::vector<Chart> load_charts(const Runs& runs) {
  const std::vector<Sweep> sweeps = sweeps_of(runs);
  if (sweeps.empty() || (sweeps.size() == 1 && sweeps.front().levels.size() == 1)) return {};
  const bool by_output = answers_differ(sweeps);
  const Place place = by_output ? throughput : request_rate;
  const std::string against = by_output ? " against throughput" : " against rate";
  const bool projected =
      std::ranges::any_of(runs, [](const ReportedRun& run) { return analysis::any_projected(run.result.levels); });
  const bool embeds = all_embed(sweeps);
  const std::string each = embeds ? "request" : "token";
  Chart energy{.title = (projected ? "Projected energy per " : "Energy per ") + each + against,
               .note = by_output ? "With 95 % intervals. The levels' answers differ in length."
                                 : "With 95 % intervals. A fixed concurrency is drawn at the rate that it achieved.",
               .x = by_output ? Axis{"Output", "tok/s"} : Axis{"Request rate", "req/s"},
               .y = {"Energy", "J/" + each}};
  Chart power{.title = "Power" + against, .note = "The mean over the windows.", .x = energy.x, .y = {"Power", "W"}};
  const auto mean_power = [](const LevelResult& level) {
    return number_cell(level.energy ? std::optional(level.energy->mean_power_w) : std::nullopt);
  };
  int colour = 0;
  for (const Sweep& sweep : sweeps) {
    const Series series{.label = sweeps.size() > 1 ? sweep.name : "Measured", .colour = colour++};
    plot(energy, sweep, series, place, embeds ? j_per_embedding_cell : j_per_token_cell);
    plot(power, sweep, series, place, mean_power);
  }
  const Targets targets = runs.size() == 1 ? runs.front().result.info.targets : Targets{};
  std::vector<Chart> charts{energy, power,
                            latency_chart(sweeps, "Time to first token", &Latencies::ttft, targets.ttft_ms),
                            latency_chart(sweeps, "Time per token", &Latencies::tpot, targets.tpot_ms)};
  if (embeds) charts.push_back(latency_chart(sweeps, "Latency", &Latencies::e2e, targets.e2e_ms));
  std::erase_if(charts, [](const Chart& chart) { return chart.series.empty(); });
  for (Chart& chart : charts) fit_scales(chart);
  return charts;
}

}  // namespace tokwatt::report

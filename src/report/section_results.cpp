#include "analysis/caveats.hpp"
#include "base/format.hpp"
#include "report/cells.hpp"
#include "report/sections.hpp"

namespace tokwatt::report {
namespace {

using analysis::Energy;
using analysis::Latency;
using analysis::LevelResult;
using Row = std::vector<Cell>;
using Kind = Column::Kind;

/// A row for each level, after its name.
DataTable by_level(const Runs& runs, DataTable table, Row (*cells)(const LevelResult&)) {
  table.columns.insert(table.columns.begin(), {"Level", "", Kind::words});
  for (const ReportedRun& run : runs) {
    for (const LevelResult& level : run.result.levels) {
      Row& row = table.rows.emplace_back(cells(level));
      row.insert(row.begin(), level_cell(runs, run, level.level));
    }
  }
  return without_empty_columns(std::move(table));
}

Cell count_cell(std::int64_t count) { return number_cell(static_cast<double>(count)); }

template <typename Value>
std::optional<double> of(const std::optional<Energy>& energy, Value Energy::* figure) {
  return energy ? std::optional<double>((*energy).*figure) : std::nullopt;
}

DataTable summary_table(const Runs& runs) {
  return by_level(runs,
                  {.title = "Levels",
                   .note = formatted("Small figures are 95 % intervals. {} The estimate at the offered rate takes out "
                                     "the chance in how many requests arrived.",
                                     analysis::sensor_caveat),
                   .columns = {{"Verdict", "", Kind::words},
                               {"Output", "tok/s"},
                               {"Power", "W"},
                               {"Energy at the rate", "J/token"},
                               {"Energy as it happened", "J/token"},
                               {"Energy at the rate", "J/request"},
                               {"Energy at the rate", "J/input token"},
                               {"Window CoV"},
                               {"Succeeded", "requests"},
                               {"Did not", "requests"}}},
                  [](const LevelResult& level) {
                    const analysis::RequestCounts& requests = level.service.requests;
                    const Energy energy = level.energy.value_or(Energy{});
                    return Row{level.valid() ? text_cell("valid", Tone::good) : text_cell("not valid", Tone::bad),
                               figure_cell(level.service.output_tokens_per_s),
                               number_cell(of(level.energy, &Energy::mean_power_w)),
                               interval_cell(energy.at_rate.j_per_token),
                               figure_cell(energy.j_per_token),
                               interval_cell(level.embeddings ? energy.at_rate.j_per_request : std::nullopt),
                               interval_cell(energy.at_rate.j_per_input_token),
                               cov_cell(level.stability.cov),
                               count_cell(requests.ok),
                               count_cell(requests.total() - requests.ok)};
                  });
}

Row latency_cells(const LevelResult& level) {
  const analysis::Latencies& all = level.service.latency;
  Row row;
  for (const std::optional<Latency>* latency : {&all.ttft, &all.first_answer, &all.tpot, &all.itl, &all.e2e}) {
    row.push_back(latency_cell(*latency, &Latency::p50));
    row.push_back(latency_cell(*latency, &Latency::p99));
  }
  const std::optional<analysis::Goodput>& goodput = level.service.goodput;
  Cell& attainment = row.emplace_back(percent_cell(goodput ? std::optional(goodput->attainment) : std::nullopt));
  if (goodput && !goodput->met) attainment.tone = Tone::bad;
  return row;
}

DataTable latency_table(const Runs& runs) {
  DataTable table{.title = "Latency", .note = "Of the requests that succeeded, counted from when each was due."};
  for (const char* name : {"First token", "First answer", "Per token", "Between chunks", "End to end"}) {
    table.columns.push_back({name, "p50, ms"});
    table.columns.push_back({name, "p99, ms"});
  }
  table.columns.push_back({"Within targets", "%"});
  return by_level(runs, table, latency_cells);
}

Cell priced_cell(std::optional<double> value, const std::optional<analysis::Interval>& interval) {
  return interval ? interval_cell(interval) : number_cell(value);
}

DataTable energy_table(const Runs& runs) {
  const bool priced = std::ranges::any_of(
      runs, [](const ReportedRun& run) { return run.result.info.price_per_kwh || run.result.info.co2_g_per_kwh; });
  return by_level(
      runs,
      {.title = "Lengths, energy and cost",
       .note = priced ? formatted("Cost and CO₂ come from the energy at the rate, with its 95 % interval. {}",
                                  analysis::sensor_caveat)
                      : "",
       .columns = {{"Prompt", "tokens"},
                   {"Answer", "tokens"},
                   {"Cached", "% of prompt"},
                   {"Input", "tok/s"},
                   {"Concurrency", "mean"},
                   {"Idle power", "W"},
                   {"Per request", "J"},
                   {"Per input token", "J"},
                   {"Above idle", "J/token"},
                   {"Per good token", "J"},
                   {"CPU power", "W"},
                   {"Energy cost", "per million tokens"},
                   {"CO₂", "g per million tokens"}}},
      [](const LevelResult& level) {
        const Energy energy = level.energy.value_or(Energy{});
        return Row{number_cell(level.service.input_tokens_per_request),
                   number_cell(level.service.output_tokens_per_request),
                   percent_cell(level.service.cached_share > 0 ? level.service.cached_share : std::nullopt),
                   number_cell(level.service.input_tokens_per_s),
                   number_cell(level.service.mean_concurrency),
                   number_cell(of(level.energy, &Energy::idle_power_w)),
                   number_cell(of(level.energy, &Energy::j_per_request)),
                   number_cell(energy.j_per_input_token),
                   number_cell(of(level.energy, &Energy::j_per_token_above_idle)),
                   number_cell(of(level.energy, &Energy::j_per_good_token)),
                   number_cell(of(level.cpu_energy, &Energy::mean_power_w)),
                   priced_cell(energy.cost_per_million_tokens, energy.cost_per_million_tokens_interval),
                   priced_cell(energy.co2_g_per_million_tokens, energy.co2_g_per_million_tokens_interval)};
      });
}

DataTable device_table(const Runs& runs) {
  DataTable table{.title = "Devices",
                  .note = "Over the windows. A power cap is normal under load, and is no thermal throttle.",
                  .columns = {{"Level", "", Kind::words},
                              {"Device", "", Kind::words},
                              {"Power", "W"},
                              {"Mean temperature", "°C"},
                              {"Peak", "°C"},
                              {"SM clock", "MHz"},
                              {"Power cap", "% of time"},
                              {"Thermal throttle", "% of time"}}};
  for (const ReportedRun& run : runs) {
    for (const LevelResult& level : run.result.levels) {
      for (const analysis::DeviceResult& one : level.devices) {
        if (!one.device.metered) continue;
        Cell name = text_cell(one.device.name.empty() ? one.device.uuid : one.device.name);
        if (level.devices.size() > 1) name.detail = one.device.uuid;
        table.rows.push_back({level_cell(runs, run, level.level), name, number_cell(one.mean_power_w),
                              number_cell(one.mean_temperature_c), number_cell(one.peak_temperature_c),
                              number_cell(one.mean_sm_clock_mhz), percent_cell(one.power_capped_share),
                              percent_cell(one.thermal_throttle_share)});
      }
    }
  }
  return without_empty_columns(std::move(table));
}

DataTable server_metrics_table(const Runs& runs) {
  DataTable table{
      .title = "The server's own metrics",
      .note = "Over the windows.",
      .columns = {{"Level", "", Kind::words}, {"Metric", "", Kind::words}, {"Mean"}, {"Highest"}, {"Increase"}},
      .folded = true};
  for (const ReportedRun& run : runs) {
    for (const LevelResult& level : run.result.levels) {
      for (const analysis::ServerMetricResult& metric : level.server_metrics) {
        table.rows.push_back({level_cell(runs, run, level.level), text_cell(metric.name), number_cell(metric.mean),
                              number_cell(metric.max), number_cell(metric.increase)});
      }
    }
  }
  return without_empty_columns(std::move(table));
}

DataTable search_table(const Runs& runs) {
  DataTable table{.title = "Search for the highest rate",
                  .note = "Short trials, in the order run. They are no measurements.",
                  .columns = {{"Trial", "", Kind::words},
                              {"Output", "tok/s"},
                              {"First token", "p99, ms"},
                              {"Per token", "p99, ms"},
                              {"End to end", "p99, ms"},
                              {"Within targets", "%"}}};
  for (const ReportedRun& run : runs) {
    for (const LevelResult& trial : run.result.search) {
      const analysis::ServingFigures& service = trial.service;
      table.rows.push_back({level_cell(runs, run, trial.level), figure_cell(service.output_tokens_per_s),
                            latency_cell(service.latency.ttft, &Latency::p99),
                            latency_cell(service.latency.tpot, &Latency::p99),
                            latency_cell(trial.embeddings ? service.latency.e2e : std::nullopt, &Latency::p99),
                            percent_cell(service.goodput ? std::optional(service.goodput->attainment) : std::nullopt)});
    }
  }
  return without_empty_columns(std::move(table));
}

}  // namespace

Section results_section(const Runs& runs) {
  Section section{"Results"};
  for (Chart& chart : load_charts(runs)) section.blocks.emplace_back(std::move(chart));
  const auto add = [&](DataTable table) {
    if (table.columns.size() > 1) section.blocks.emplace_back(std::move(table));
  };
  add(summary_table(runs));
  for (DataTable& table : conversation_tables(runs)) add(std::move(table));
  for (const auto make : {latency_table, energy_table, device_table, search_table, server_metrics_table})
    add(make(runs));
  return section;
}

}  // namespace tokwatt::report

#include "text/result_text.hpp"

#include <algorithm>
#include <functional>

#include "analysis/caveats.hpp"
#include "analysis/conditions.hpp"
#include "base/format.hpp"
#include "recording/segments.hpp"
#include "text/figure_text.hpp"
#include "text/level_text.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

using namespace analysis;
using terminal::number;
using terminal::wrapped;

using Levels = std::vector<LevelResult>;

/// A column whose every cell is empty is left out.
struct LevelColumn {
  std::string name;
  std::string unit;
  std::function<std::string(const LevelResult&)> cell;
};

std::string level_table(const Levels& levels, const std::vector<LevelColumn>& columns) {
  std::vector<terminal::Row> rows{{""}, {"Load"}};
  for (const LevelResult& level : levels) rows.push_back({level_name(level.level)});
  for (const LevelColumn& column : columns) {
    terminal::Row cells{column.name, column.unit};
    std::ranges::transform(levels, std::back_inserter(cells), column.cell);
    if (std::all_of(cells.begin() + 2, cells.end(), std::mem_fn(&std::string::empty))) continue;
    std::replace(cells.begin() + 2, cells.end(), std::string(), std::string("-"));
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].push_back(cells[row]);
  }
  return rows.front().size() > 1 ? terminal::table(rows) + "\n" : "";
}

Levels levels_that(const Levels& levels, const std::function<bool(const LevelResult&)>& test) {
  Levels chosen;
  std::ranges::copy_if(levels, std::back_inserter(chosen), test);
  return chosen;
}

bool all_projected(const Levels& levels) {
  return any_projected(levels) && std::ranges::all_of(levels, is_projected, &LevelResult::level);
}

const char* basis_of(const Levels& levels) { return all_projected(levels) ? "projected (95%)" : "(95% interval)"; }

/// The estimate at the offered load, or else the plain quotient with a star.
std::string joules(const std::optional<Interval>& at_rate, std::optional<double> in_window) {
  if (at_rate) return plus_minus(Figure{at_rate->value, at_rate});
  return in_window ? number(in_window) + " *" : "";
}

LevelColumn energy_column(const char* name, const char* unit, const std::function<std::string(const Energy&)>& cell) {
  return {name, unit, [cell](const LevelResult& level) { return level.energy ? cell(*level.energy) : ""; }};
}

LevelColumn latency_column(const char* name, std::optional<Latency> Latencies::* which) {
  return {name, "p50/p99", [which](const LevelResult& level) { return p50_p99(level.service.latency.*which); }};
}

LevelColumn verdict_column(const Levels& levels) {
  return {"", "Verdict", [marks_rows = !all_projected(levels)](const LevelResult& level) {
            const char* as_trial = level.sustained.value_or(false) ? "sustained" : "too high";
            const char* as_level = level.valid() ? "valid" : "NOT VALID";
            return formatted("{}{}", level.sustained ? as_trial : as_level,
                             marks_rows && has_projected_energy(level) ? ", projected" : "");
          }};
}

LevelColumn targets_column() {
  return {"", "Targets", [](const LevelResult& level) {
            const std::optional<Goodput>& goodput = level.service.goodput;
            return !goodput ? "" : goodput->met ? "met" : "MISSED";
          }};
}

LevelColumn power_column() {
  return energy_column("Power", "W", [](const Energy& energy) { return number(energy.mean_power_w); });
}

std::string j_per_token_cell(const Energy& energy) {
  return joules(energy.at_rate.j_per_token,
                energy.j_per_token ? std::optional(energy.j_per_token->value) : std::nullopt);
}

std::optional<double> output_rate(const LevelResult& level) {
  const std::optional<Figure>& rate = level.service.output_tokens_per_s;
  return rate ? std::optional(rate->value) : std::nullopt;
}

std::string answers_table(const Levels& levels) {
  return level_table(levels, {energy_column("J/token", basis_of(levels), j_per_token_cell),
                              verdict_column(levels),
                              targets_column(),
                              power_column(),
                              {"Output", "tok/s", [](const LevelResult& level) { return number(output_rate(level)); }},
                              latency_column("TTFT ms", &Latencies::ttft),
                              latency_column("TPOT ms", &Latencies::tpot)});
}

std::string embeddings_table(const Levels& levels) {
  const auto per_request = [](const Energy& energy) {
    return joules(energy.at_rate.j_per_request, energy.j_per_request);
  };
  const auto per_token = [](const Energy& energy) {
    return joules(energy.at_rate.j_per_input_token, energy.j_per_input_token);
  };
  const auto input_rate = [](const LevelResult& level) { return number(level.service.input_tokens_per_s); };
  return level_table(levels, {energy_column("J/request", basis_of(levels), per_request),
                              verdict_column(levels),
                              targets_column(),
                              energy_column("J/input token", basis_of(levels), per_token),
                              power_column(),
                              {"Input", "tok/s", input_rate},
                              latency_column("Latency ms", &Latencies::e2e)});
}

/// Embeddings have columns, and so a table, of their own.
std::string summary_tables(const Levels& levels) {
  return answers_table(levels_that(levels, std::not_fn(&LevelResult::embeddings))) +
         embeddings_table(levels_that(levels, &LevelResult::embeddings));
}

std::string conversation_table(const Levels& all) {
  const Levels levels = levels_that(all, [](const LevelResult& level) { return level.conversations.has_value(); });
  const auto column = [](const char* name, const char* unit, std::string (*cell)(const ConversationFigures&)) {
    return LevelColumn{name, unit, [cell](const LevelResult& level) { return cell(level.conversations.value()); }};
  };
  const auto cached = [](const LevelResult& level) {
    return level.service.cached_share ? number(100 * *level.service.cached_share) : "-";
  };
  using Figures = const ConversationFigures&;
  return level_table(
      levels,
      {column("J/turn", basis_of(levels), [](Figures of) { return joules(of.j_per_turn_at_rate, of.j_per_turn); }),
       column("J/conversation", basis_of(levels),
              [](Figures of) { return joules(of.j_per_conversation_at_rate, of.j_per_conversation); }),
       {"Cached", "%", cached},
       column("First TTFT", "p50/p99 ms", [](Figures of) { return p50_p99(of.first_ttft); }),
       column("Later TTFT", "p50/p99 ms", [](Figures of) { return p50_p99(of.later_ttft); })});
}

std::string output_per_gpu(const LevelResult& level) {
  const auto gpus = std::ranges::count_if(
      level.devices, [](const DeviceResult& one) { return one.device.metered && one.device.kind == DeviceKind::gpu; });
  const std::optional<double> rate = output_rate(level);
  return gpus > 1 && rate && !level.embeddings ? number(*rate / static_cast<double>(gpus)) : "";
}

/// The figures that only some runs have: those of targets, prices, a CPU's sensor or several GPUs.
std::string extras_table(const Levels& levels) {
  const auto priced = [](std::optional<double> value, const std::optional<Interval>& interval) {
    return value ? plus_minus(Figure{*value, interval}) : "";
  };
  const auto cost = [&](const Energy& of) {
    return priced(of.cost_per_million_tokens, of.cost_per_million_tokens_interval);
  };
  const auto carbon = [&](const Energy& of) {
    return priced(of.co2_g_per_million_tokens, of.co2_g_per_million_tokens_interval);
  };
  const auto within = [](const LevelResult& level) {
    return level.service.goodput ? formatted("{:.1f}%", 100 * level.service.goodput->attainment) : "";
  };
  const auto cpu_power = [](const LevelResult& level) {
    return level.cpu_energy ? number(level.cpu_energy->mean_power_w) : "";
  };
  const auto cpu_joules = [](const LevelResult& level) {
    return level.cpu_energy && level.cpu_energy->j_per_token ? supported(level.cpu_energy->published()) : "";
  };
  const char* million = std::ranges::all_of(levels, &LevelResult::embeddings) ? "per 1M input" : "per 1M tokens";
  return level_table(levels, {{"Requests", "in target", within},
                              energy_column("Electricity", million, cost),
                              energy_column("g of CO2", million, carbon),
                              {"tok/s", "per GPU", output_per_gpu},
                              {"CPU", "W", cpu_power},
                              {"CPU", "J/token", cpu_joules}});
}

std::string failures_text(const LevelResult& level) {
  if (level.valid()) return "";
  std::string text;
  for (const Condition& condition : level.conditions) {
    if (condition.met) continue;
    text += formatted("{} is NOT VALID: {}\n", level_name(level.level), failure_name(condition.name));
    text += wrapped("  Cause   ", formatted("{} (failed check: {})", condition.detail, condition.name));
    text += wrapped("  Remedy  ", condition.remedy);
  }
  return text + "\n";
}

std::string search_text(const RunResult& result, bool verbose) {
  if (result.search.empty()) return "";
  std::string found = result.highest_rate ? formatted("Highest sustained rate: {:g} {}\n\n", *result.highest_rate,
                                                      rate_unit(result.search.front().level.traffic))
                                          : "No sustained rate was confirmed.\n\n";
  if (result.highest_rate && !verbose) return found;
  return found + "Short trials in search of the highest rate\n" + summary_tables(result.search);
}

std::string setting_text(const RunInfo& info) {
  std::string text;
  const std::vector<Segment> servers = recording::distinct_servers(info);
  for (const Segment& server : servers) {
    const std::string name = server.server_name.empty() ? "" : server.server_name + ": ";
    const std::string version = servers.size() > 1 && server.server_version ? " (" + *server.server_version + ")" : "";
    if (server.model.empty() && name.empty()) continue;
    text += wrapped("Model:     ", formatted("{}{}{}{}", name, server.model.empty() ? "not recorded" : server.model,
                                             server.url.empty() ? "" : " at " + server.url, version));
  }
  std::vector<std::string> metered;
  for (const Device& device : info.devices) {
    if (device.metered)
      metered.push_back(device.name.empty() ? device.uuid : formatted("{} ({})", device.name, device.uuid));
  }
  text += wrapped("Power of:  ", metered.empty() ? "nothing, so there are no energy figures" : joined(metered, ", "));
  if (!info.note.empty()) text += wrapped("Note:      ", info.note);
  return text;
}

std::string caveats_text(const Levels& levels) {
  if (std::ranges::none_of(levels, [](const LevelResult& level) { return level.energy.has_value(); })) return "";
  std::string text = any_projected(levels) ? wrapped("PROJECTED: ", projection_caveat) : "";
  if (std::ranges::any_of(levels, &LevelResult::energy_is_as_it_happened))
    text += "* As it happened: plain joules over tokens, with no estimate at the offered load and no interval.\n";
  return text +
         wrapped("", formatted("{} Nor is change from run to run, which `tokwatt diff` measures.", sensor_caveat));
}

}  // namespace

std::string result_text(const RunResult& result, bool verbose) {
  const Levels& levels = result.levels;
  std::string text = terminal::simulated_banner(result.info.simulated);
  text += levels.empty() ? "No level was measured.\n\n"
                         : summary_tables(levels) + conversation_table(levels) + extras_table(levels);
  for (const LevelResult& level : levels) text += failures_text(level);
  text += search_text(result, verbose) + setting_text(result.info) + caveats_text(levels);
  if (verbose) {
    for (const LevelResult& level : levels) text += level_text(level, result.info.targets);
  } else if (!levels.empty()) {
    text += "For each level's details, and any checks that could not be made, analyze this run with --verbose.\n";
  }
  if (!result.deviations.empty()) text += terminal::deviations(result.deviations);
  return text;
}

}  // namespace tokwatt::text

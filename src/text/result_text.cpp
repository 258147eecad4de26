#include "text/result_text.hpp"

#include <algorithm>

#include "analysis/caveats.hpp"
#include "analysis/prefix_cache.hpp"
#include "base/format.hpp"
#include "recording/segments.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

using namespace analysis;
using terminal::number;
using terminal::Row;
using terminal::wrapped;

/// Phrases for the figures that are known, as one line under a heading.
class Facts {
 public:
  explicit Facts(std::string heading) : heading_(std::move(heading)) {}

  Facts& add(const std::string& phrase) {
    if (!phrase.empty()) phrases_.push_back(phrase);
    return *this;
  }
  Facts& add(std::optional<double> value, const std::string& unit) {
    return add(value ? number(value) + " " + unit : "");
  }
  Facts& add_share(std::optional<double> share, const std::string& of) {
    return add(share > 0 ? number(100 * *share) + "% " + of : "");
  }
  [[nodiscard]] std::string line() const {
    return phrases_.empty() ? "" : wrapped(formatted("  {:<10}", heading_), joined(phrases_, ", "));
  }

 private:
  std::string heading_;
  std::vector<std::string> phrases_;
};

std::string heading(const RunInfo& info) {
  std::string text = terminal::simulated_banner(info.simulated);
  const std::vector<Segment> servers = recording::distinct_servers(info);
  for (const Segment& server : servers) {
    const std::string name = server.server_name.empty() ? "" : server.server_name + ": ";
    const std::string version = servers.size() > 1 && server.server_version ? " (" + *server.server_version + ")" : "";
    if (server.model.empty() && name.empty()) continue;
    text += wrapped("Model:   ", formatted("{}{}{}{}", name, server.model.empty() ? "not recorded" : server.model,
                                           server.url.empty() ? "" : " at " + server.url, version));
  }
  std::vector<std::string> metered;
  for (const Device& device : info.devices) {
    if (device.metered)
      metered.push_back(device.name.empty() ? device.uuid : formatted("{} ({})", device.name, device.uuid));
  }
  text += wrapped("Metered: ", metered.empty() ? "nothing, so there are no energy figures" : joined(metered, ", "));
  if (!info.note.empty()) text += wrapped("Note:    ", info.note);
  return text;
}

std::string plus_minus(const std::optional<Interval>& interval) {
  if (!interval) return "-";
  const std::string value = number(interval->value, supported_digits(*interval, 4));
  return interval->value > 0 ? formatted("{} +-{}%", value, number(100 * interval->relative_half_width(), 2)) : value;
}

/// A figure whose interval is not printed still shows no digit beyond it.
std::string supported(const std::optional<Figure>& figure) {
  if (!figure) return "-";
  return number(figure->value, figure->interval ? supported_digits(*figure->interval, 4) : 3);
}

std::string priced(std::optional<double> value, const std::optional<Interval>& interval, const std::string& unit) {
  if (!value) return "";
  return formatted("{} {}", interval ? plus_minus(interval) : number(value), unit);
}

std::string p50_p99(const std::optional<Latency>& latency) {
  return latency ? number(latency->p50.value) + "/" + number(latency->p99.value) : "-";
}

std::optional<double> value_of(const std::optional<Figure>& figure) {
  return figure ? std::optional(figure->value) : std::nullopt;
}

Row summary_row(const LevelResult& level, const std::string& verdict) {
  const std::optional<Energy>& energy = level.energy;
  return {level_name(level.level),
          energy ? supported(energy->j_per_token) : "-",
          energy ? plus_minus(energy->at_rate.j_per_token) : "-",
          energy ? number(energy->mean_power_w) : "-",
          number(value_of(level.service.output_tokens_per_s)),
          p50_p99(level.service.latency.ttft),
          p50_p99(level.service.latency.tpot),
          verdict};
}

/// The figure at rate, or else the one seen.
std::string best_joules(const std::optional<Interval>& at_rate, std::optional<double> seen) {
  return at_rate ? plus_minus(at_rate) : seen ? number(seen) + " seen" : "-";
}

Row embeddings_row(const LevelResult& level, const std::string& verdict) {
  const Energy energy = level.energy.value_or(Energy{});
  return {level_name(level.level),
          best_joules(energy.at_rate.j_per_request, energy.j_per_request),
          best_joules(energy.at_rate.j_per_input_token, energy.j_per_input_token),
          level.energy ? number(energy.mean_power_w) : "-",
          number(level.service.input_tokens_per_s),
          p50_p99(level.service.latency.e2e),
          verdict};
}

/// Embeddings have columns, and so a table, of their own.
std::string summary_table(const std::vector<LevelResult>& levels) {
  const bool projected =
      any_projected(levels) && std::ranges::all_of(levels, analysis::is_projected, &LevelResult::level);
  std::vector<Row> answers{
      {"", "J/token", projected ? "J/token" : "J/token at", "Power", "Output", "TTFT ms", "TPOT ms", ""},
      {"Load", "seen", projected ? "projected (95%)" : "rate (95%)", "W", "tok/s", "p50/p99", "p50/p99", "Verdict"}};
  const char* basis = projected ? "projected (95%)" : "at rate (95%)";
  std::vector<Row> embeddings{{"", "J/request", "J/input token", "Power", "Input", "Latency ms", ""},
                              {"Load", basis, basis, "W", "tok/s", "p50/p99", "Verdict"}};
  for (const LevelResult& level : levels) {
    const char* as_trial = level.sustained.value_or(false) ? "sustained" : "too high";
    const char* as_level = level.valid() ? "valid" : "NOT VALID";
    std::string verdict = level.sustained ? as_trial : as_level;
    if (!projected && has_projected_energy(level)) verdict += ", projected";
    (level.embeddings ? embeddings : answers)
        .push_back((level.embeddings ? embeddings_row : summary_row)(level, verdict));
  }
  return (answers.size() > 2 ? terminal::table(answers) : "") +
         (embeddings.size() > 2 ? terminal::table(embeddings) : "");
}

std::string table_caveats(const std::vector<LevelResult>& levels) {
  if (std::ranges::none_of(levels, [](const LevelResult& level) { return level.energy.has_value(); })) return "";
  return (any_projected(levels) ? wrapped("PROJECTED: ", projection_caveat) : "") +
         wrapped("", formatted("{} Nor is change from run to run, which `tokwatt diff` measures.", sensor_caveat));
}

std::string protocol_line(const LevelResult& level) {
  Facts facts("Protocol");
  for (const std::string_view name : {"warmed_up", "projection_possible", "complete"}) {
    if (name == "projection_possible" && !analysis::is_projected(level.level)) continue;
    const auto condition = std::ranges::find(level.conditions, name, &Condition::name);
    if (condition != level.conditions.end() && condition->met) facts.add(condition->detail);
  }
  if (level.stability.cov)
    facts.add(formatted("CoV {:.3f} across {} windows", *level.stability.cov, level.windows.size()));
  return facts.line();
}

std::string request_lines(const ServingFigures& service, const Targets& targets) {
  const RequestCounts& counts = service.requests;
  Facts requests("Requests");
  requests.add(formatted("{} ok", counts.ok));
  for (const auto& [count, name] :
       {std::pair{counts.failed, "failed"}, {counts.empty, "empty"}, {counts.unfinished, "unfinished"}}) {
    if (count > 0) requests.add(formatted("{} {}", count, name));
  }
  requests.add(service.input_tokens_per_request, "tokens in").add(service.output_tokens_per_request, "tokens out");
  requests.add_share(service.cached_share, service.cached_share_source == from_counters
                                               ? "of input cached by the server's counters"
                                               : "of input cached");
  requests.add(service.input_tokens_per_s, "input tok/s");
  if (service.peak_concurrency) requests.add(formatted("at most {} open", *service.peak_concurrency));
  Facts latency("Latency");
  if (service.latency.e2e) latency.add("end to end " + p50_p99(service.latency.e2e) + " ms");
  if (service.latency.itl) latency.add("between chunks " + p50_p99(service.latency.itl) + " ms");
  if (service.tokens_per_chunk > 1.05) latency.add(service.tokens_per_chunk, "tokens a chunk");
  if (service.latency.first_answer) latency.add("to the answer " + p50_p99(service.latency.first_answer) + " ms");
  Facts goodput("Goodput");
  if (service.goodput) {
    goodput.add(service.goodput->requests_per_s, "req/s");
    goodput.add(formatted("{:.1f}% of requests within the targets ({:g}% asked): {}", 100 * service.goodput->attainment,
                          100 * targets.attainment, service.goodput->met ? "met" : "MISSED"));
  }
  return requests.line() + latency.line() + goodput.line();
}

std::string turn_line(const ConversationFigures& figures) {
  Facts facts("Turns");
  facts.add(formatted("{} in the windows", figures.turns)).add(figures.turns_per_conversation, "a conversation");
  facts.add(formatted("{} conversations completed", figures.completed));
  if (figures.outgrown > 0) facts.add(formatted("{} outgrew the context", figures.outgrown));
  if (figures.failed > 0) facts.add(formatted("{} ended by a failure", figures.failed));
  return facts.add(figures.build_up_s, "s to build up").line();
}

std::string conversation_table(const std::vector<LevelResult>& levels) {
  const char* basis = any_projected(levels) ? "projected (95%)" : "at rate (95%)";
  std::vector<Row> rows{{"", "J/turn", "J/conversation", "Cached", "First TTFT", "Later TTFT"},
                        {"Load", basis, basis, "%", "p50/p99 ms", "p50/p99 ms"}};
  for (const LevelResult& level : levels) {
    if (!level.conversations) continue;
    const ConversationFigures& figures = *level.conversations;
    const std::optional<double>& cached = level.service.cached_share;
    rows.push_back({level_name(level.level), best_joules(figures.j_per_turn_at_rate, figures.j_per_turn),
                    best_joules(figures.j_per_conversation_at_rate, figures.j_per_conversation),
                    cached ? number(100 * *cached) : "-", p50_p99(figures.first_ttft), p50_p99(figures.later_ttft)});
  }
  return rows.size() > 2 ? "\n" + terminal::table(rows) : "";
}

std::string energy_lines(const Energy& energy) {
  Facts facts("Energy");
  facts.add(energy.joules, energy.source == "counter" ? "J by counter"
                           : energy.source == "power" ? "J by integrating power"
                                                      : "J by counter and power");
  facts.add(energy.j_per_request, "J/request").add(energy.j_per_input_token, "J/input token");
  if (energy.j_per_token) facts.add(energy.j_per_total_token, "J/token with input");
  facts.add(energy.j_per_good_token, "J/good token").add(energy.j_per_token_above_idle, "J/token above idle");
  if (energy.idle_power_w) facts.add("idle " + number(energy.idle_power_w) + " W");
  Facts million(energy.j_per_token ? "1M tokens" : "1M input");
  million.add(priced(energy.cost_per_million_tokens, energy.cost_per_million_tokens_interval, "in electricity"));
  million.add(priced(energy.co2_g_per_million_tokens, energy.co2_g_per_million_tokens_interval, "g of CO2"));
  if (energy.projection && !million.line().empty()) million.add("projected");
  return facts.line() + million.line() +
         Facts("At rate").add(energy.at_rate.reason.empty() ? "" : "unknown: " + energy.at_rate.reason).line();
}

std::string device_line(const LevelResult& level) {
  std::optional<double> peak_c;
  std::optional<double> capped;
  std::optional<double> throttled;
  for (const DeviceResult& device : level.devices) {
    if (!device.device.metered) continue;
    peak_c = std::max(peak_c, device.peak_temperature_c);
    capped = std::max(capped, device.power_capped_share);
    throttled = std::max(throttled, device.thermal_throttle_share);
  }
  Facts facts("Device");
  if (peak_c) facts.add(formatted("peak {:.0f} C", *peak_c));
  return facts.add_share(capped, "of the time at its power cap").add_share(throttled, "thermally throttled").line();
}

std::string server_line(const LevelResult& level) {
  Facts facts("Server");
  for (const ServerMetricResult& metric : level.server_metrics) {
    if (metric.mean) facts.add(formatted("{} {}", metric.name, number(metric.mean)));
    if (metric.increase) facts.add(formatted("{} +{:.0f}", metric.name, *metric.increase));
  }
  return facts.line();
}

std::string level_text(const LevelResult& level, const RunInfo& info) {
  std::string text = formatted("\n{}: {}\n", level_name(level.level), level.valid() ? "valid" : "NOT VALID");
  for (const Condition& condition : level.conditions) {
    if (condition.met) continue;
    text += wrapped("  FAILED    ",
                    condition.name + ": " + condition.detail + (condition.detail.ends_with('.') ? "" : "."));
    text += wrapped("  Remedy    ", condition.remedy);
  }
  text += protocol_line(level);
  if (level.windows.empty()) return text;
  text += request_lines(level.service, info.targets);
  if (level.conversations) text += turn_line(*level.conversations);
  if (level.energy) text += energy_lines(*level.energy);
  if (const std::optional<Energy>& cpu = level.cpu_energy) {
    Facts facts("CPU");
    facts.add(cpu->mean_power_w, "W").add(value_of(cpu->j_per_token), "J/token");
    text += facts.add(level.embeddings ? cpu->j_per_request : std::nullopt, "J/request").line();
  }
  Facts unchecked("Unchecked");
  for (const Unchecked& one : level.unchecked) unchecked.add(one.name);
  return text + device_line(level) + server_line(level) + unchecked.line();
}

std::string search_text(const RunResult& result) {
  if (result.search.empty()) return "";
  return "\nShort trials in search of the highest rate\n" + summary_table(result.search) +
         (result.highest_rate ? formatted("Highest sustained rate: {:g} {}\n", *result.highest_rate,
                                          rate_unit(result.search.front().level.traffic))
                              : "No sustained rate was confirmed.\n");
}

}  // namespace

std::string result_text(const RunResult& result) {
  std::string text = heading(result.info) + search_text(result) + "\n";
  text += result.levels.empty()
              ? "No level was measured.\n"
              : summary_table(result.levels) + conversation_table(result.levels) + table_caveats(result.levels);
  for (const LevelResult& level : result.levels) text += level_text(level, result.info);
  if (!result.deviations.empty()) text += terminal::deviations(result.deviations);
  return text;
}

}  // namespace tokwatt::text

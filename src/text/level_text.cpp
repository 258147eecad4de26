#include "text/level_text.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/prefix_cache.hpp"
#include "analysis/quick.hpp"
#include "base/format.hpp"
#include "text/figure_text.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

using namespace analysis;
using terminal::number;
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

std::string length_phrase(const char* what, std::optional<double> tokens) {
  if (!tokens) return "";
  return formatted("{} length {}", what, terminal::fixed(tokens, *tokens == std::round(*tokens) ? 0 : 1));
}

std::string protocol_line(const LevelResult& level) {
  Facts facts("Timing");
  for (const std::string_view name : {"warmed_up", "projection_possible", "complete"}) {
    if (name == "projection_possible" && !analysis::is_projected(level.level)) continue;
    const auto condition = std::ranges::find(level.conditions, name, &Condition::name);
    if (condition != level.conditions.end() && condition->met) facts.add(condition->detail);
  }
  if (level.stability.cov)
    facts.add(formatted("J/token varied by {:.1f}% (CoV) across {} windows", 100 * *level.stability.cov,
                        level.windows.size()));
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
  requests.add(length_phrase("prompt", service.input_tokens_per_request));
  requests.add(length_phrase("answer", service.output_tokens_per_request));
  requests.add_share(service.cached_share, service.cached_share_source == from_counters
                                               ? "of input cached by the server's counters"
                                               : "of input cached");
  requests.add(service.input_tokens_per_s, "input tok/s");
  if (service.peak_concurrency) requests.add(formatted("at most {} in flight", *service.peak_concurrency));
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

std::string energy_lines(const Energy& energy) {
  Facts facts("Energy");
  facts.add(energy.joules, energy.source == "counter" ? "J by counter"
                           : energy.source == "power" ? "J by integrating power"
                                                      : "J by counter and power");
  if (energy.j_per_token) facts.add(supported(energy.j_per_token) + " J/token in the window");
  facts.add(energy.j_per_request, "J/request").add(energy.j_per_input_token, "J/input token");
  if (energy.j_per_token) facts.add(energy.j_per_total_token, "J/token with input");
  facts.add(energy.j_per_good_token, "J/good token").add(energy.j_per_token_above_idle, "J/token above idle");
  if (energy.idle_power_w) facts.add("idle " + number(energy.idle_power_w) + " W");
  return facts.line() +
         Facts("Estimate").add(energy.at_rate.reason.empty() ? "" : "none, since " + energy.at_rate.reason).line();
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

std::string unchecked_lines(const LevelResult& level) {
  std::string text;
  for (const Unchecked& one : level.unchecked)
    text += Facts(text.empty() ? "Unchecked" : "").add(formatted("{}, since {}", one.name, one.reason)).line();
  return text;
}

}  // namespace

std::string level_text(const LevelResult& level, const Targets& targets) {
  std::string text = formatted("\n{}: {}\n", level_name(level.level), level.valid() ? "valid" : "NOT VALID");
  text += protocol_line(level);
  if (level.windows.empty()) return text;
  text += request_lines(level.service, targets);
  if (level.conversations) text += turn_line(*level.conversations);
  if (level.energy) text += energy_lines(*level.energy);
  if (const std::optional<Energy>& cpu = level.cpu_energy) {
    Facts facts("CPU");
    facts.add(cpu->mean_power_w, "W").add(cpu->j_per_token ? supported(cpu->j_per_token) + " J/token" : "");
    text += facts.add(level.embeddings ? cpu->j_per_request : std::nullopt, "J/request").line();
  }
  return text + device_line(level) + server_line(level) + unchecked_lines(level);
}

}  // namespace tokwatt::text

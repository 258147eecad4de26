#include "analysis/level.hpp"

#include <algorithm>

#include "analysis/build_up.hpp"
#include "analysis/conditions.hpp"
#include "analysis/conversations.hpp"
#include "analysis/devices.hpp"
#include "analysis/embeddings.hpp"
#include "analysis/energy.hpp"
#include "analysis/judges.hpp"
#include "analysis/prefix_cache.hpp"
#include "analysis/quick.hpp"
#include "analysis/quiet_power.hpp"
#include "analysis/service.hpp"
#include "analysis/traffic.hpp"
#include "analysis/verdict.hpp"
#include "analysis/windows.hpp"
#include "base/format.hpp"

namespace tokwatt::analysis {
namespace {

void judge_events(LevelResult& result, const LevelData& data) {
  std::vector<std::string> faults;
  for (const Event& event : data.events) {
    if (event.invalidates && event.level.value_or(data.level.index) == data.level.index)
      faults.push_back(printable(event.message));
  }
  result.require("no_fault", faults.empty(), faults.empty() ? "no fault was recorded" : joined(faults, " "),
                 "Remove the cause, and measure again.");
}

/// While a level runs, open requests may yet succeed. Once it is over, they count against the estimate too.
void withdraw_estimate(LevelResult& result, const Condition& succeeded, const RunInfo& info) {
  for (std::optional<Energy>* energy : {&result.energy, &result.cpu_energy}) {
    if (!*energy || !(*energy)->at_rate.j_per_token) continue;
    (*energy)->at_rate = {.reason = "the server does not keep up: " + succeeded.detail};
    (*energy)->projection.reset();
    add_cost_and_carbon(**energy, info);
  }
  for (WindowResult& window : result.windows) window.j_per_token_at_rate.reset();
}

void measure_windows(LevelResult& result, const LevelData& data, const RunInfo& info) {
  const Span measured = result.measured();
  const stats::Curve tokens = received_tokens(data, measured);
  for (const Span& window : result.level.windows)
    result.windows.push_back({window, tokens.gain(window.from_s, window.to_s)});
  result.service = summarise_service(data, tokens, measured, info.targets);
  result.server_metrics = summarise_server_metrics(data, measured);
  add_cached_share(result, data);
  judge_build_up(result, data);
  judge_traffic(result, data);

  const Metering metering = meter(data, main_kind(data), measured);
  if (!metering.devices.empty()) add_energy(result, data, metering, tokens, info);
  if (const Condition succeeded = requests_succeeded(data, measured); !succeeded.met)
    withdraw_estimate(result, succeeded, info);
  result.conversations = summarise_conversations(result, data);
  judge_readings(result, metering, tokens);
  judge_quiet_power(result, data, metering, tokens);
  add_devices(result, data, metering, tokens);
  judge_steadiness(result, data, metering, tokens, info.cov_tolerance);
  if (result.embeddings) restate_for_embeddings(result);
}

}  // namespace

LevelResult analyze_level(const LevelData& data, const RunInfo& info, std::optional<Span> span) {
  LevelResult result = frame_level(data, span);
  result.embeddings = has_embeddings(data);
  judge_events(result, data);
  if (!is_projected(result.level)) result.require("projection_possible", true, "no figure is projected", "");
  if (!result.level.windows.empty()) measure_windows(result, data, info);
  list_every_condition(
      result, std::ranges::any_of(data.devices, [](const DeviceTrace& trace) { return trace.device.metered; }));
  return result;
}

LevelTrial judge_trial(const LevelData& data, Span span, const Targets& targets) {
  const Condition succeeded = requests_succeeded(data, span);
  const Queue queue = judge_queue(data, span);
  const std::optional<Goodput> good = goodput(data, span, targets);
  const bool built_up = built_up_s(data).has_value();
  LevelTrial trial{.keeps_up = succeeded.met && !queue.growing && built_up,
                   .meets_targets = !targets.any() || (good && good->met)};
  if (!trial.keeps_up) {
    trial.detail = queue.growing ? queue.detail : built_up ? succeeded.detail : "the conversations never built up";
  } else {
    trial.detail =
        good ? formatted("{:.1f} % of requests met the targets", 100 * good->attainment) : "the server keeps up";
  }
  return trial;
}

}  // namespace tokwatt::analysis

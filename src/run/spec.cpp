#include "run/spec.hpp"

#include "base/json.hpp"
#include "recording/segments.hpp"
#include "run/fields.hpp"
#include "run/levels.hpp"
#include "run/settings.hpp"
#include "run/targets.hpp"

namespace tokwatt::run {
namespace {

std::vector<std::string> listed(const RunPatch::List& list) { return list.value_or(std::vector<std::string>()); }

Site site_from(const RunPatch& asked, const RunPatch& patch) {
  return {.demo = *patch.demo,
          .demo_gpu = asked.demo_gpu,
          .endpoint = endpoint_from(patch),
          .sensors = {listed(patch.sensors), comma_separated(listed(patch.gpus))},
          .threads = *patch.threads,
          .ready_timeout_s = *patch.ready_timeout_s,
          .demo_kv_tokens = patch.demo_kv_tokens,
          .demo_power_limit_w = patch.demo_power_limit_w,
          .demo_max_num_seqs = patch.demo_max_num_seqs,
          .demo_max_batched_tokens = patch.demo_max_batched_tokens};
}

Method method_from(const RunPatch& patch) {
  Method method{.idle_s = *patch.idle_s,
                .pattern = level_pattern(patch),
                .targets = targets_from(listed(patch.goodput), *patch.attainment)};
  method.levels = levels_from(patch, method.pattern);
  if (patch.rates == "auto") {
    method.search = {
        .first_rate = *patch.search_from, .window_s = *patch.search_window_s, .sweep_levels = *patch.sweep_levels};
  }
  return method;
}

}  // namespace

RunSpec resolve(std::span<const RunPatch> layers) {
  const RunPatch asked = overlaid(layers);
  const RunPatch patch = with_defaults(asked);
  RunSpec spec{.site = site_from(asked, patch),
               .work = work_from(patch),
               .method = method_from(patch),
               .deployment_json = recording::deployment_document(listed(patch.deployment)),
               .note = patch.note.value_or(""),
               .price_per_kwh = patch.price_per_kwh,
               .co2_g_per_kwh = patch.co2_g_per_kwh};
  // With no sensor there is no idle power to take. The recorded setting stays, as a resume may bring a sensor.
  if (!asked.idle_s && patch.sensors == std::vector<std::string>{"none"}) spec.method.idle_s = 0;
  spec.method_json = json_text(method_document(patch, spec), -1);
  if (patch.warmup_requests > 0) {
    spec.warnings.push_back({"flag_ignored", "--num-warmups is not used: tokwatt warms up by time, with --warmup."});
  }
  return spec;
}

void check_site(const Site& site) {
  if (!site.demo) {
    if (!site.endpoint)
      throw InputError("no server is named. Pass --url http://HOST:PORT, or --demo for a simulated one.");
    if (site.demo_gpu) throw InputError("--demo-gpu needs --demo.");
    if (site.demo_kv_tokens) throw InputError("--demo-kv-tokens needs --demo.");
    if (site.demo_power_limit_w) throw InputError("--demo-power-limit needs --demo.");
    if (site.demo_max_num_seqs) throw InputError("--demo-max-num-seqs needs --demo.");
    if (site.demo_max_batched_tokens) throw InputError("--demo-max-num-batched-tokens needs --demo.");
    return;
  }
  if (site.endpoint) throw InputError("--demo has its own simulated server, so it takes no --url.");
  const std::vector<std::string>& sensors = site.sensors.sensors;
  if (!site.sensors.gpus.empty() || (!sensors.empty() && sensors != std::vector<std::string>{"none"})) {
    throw InputError("--demo has its own simulated GPU, so it takes no --gpu, and no --sensor but none.");
  }
}

}  // namespace tokwatt::run

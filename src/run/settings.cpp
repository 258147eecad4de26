#include "run/settings.hpp"

#include <unistd.h>
#include <array>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "base/version.hpp"
#include "load/traffic.hpp"
#include "recording/text_file.hpp"
#include "run/fields.hpp"

namespace tokwatt::run {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Kept with the run, so that its predictions do not depend on files that may move or change.
std::string deployment_files(const std::string& deployment_json) {
  namespace fs = std::filesystem;
  const Json deployment = parse_json(deployment_json, "--deployment");
  Json files = Json::object();
  for (const char* key : {"model", "catalog", "constants"}) {
    const fs::path named = JsonNode(deployment)[key].text();
    if (named.empty()) continue;
    std::error_code ignored;
    const fs::path file = fs::is_directory(named, ignored) ? named / "config.json" : named;
    std::vector<fs::path> paths{file};
    for (const char* beside : {"hf_quant_config.json", "quantize_config.json", "quant_config.json"}) {
      if (file.filename() == "config.json") paths.push_back(file.parent_path() / beside);
    }
    for (const fs::path& path : paths) {
      if (fs::is_regular_file(path, ignored)) files[path.string()] = recording::read_text(path, 16 * mebibyte);
    }
  }
  return json_text(files, -1);
}

/// What the handshake made of the flags: the model, the lengths' means and the prompts' scale.
Json workload_in_force(const load::Workload& workload) {
  const Traffic traffic = load::traffic_of(workload, {.concurrency = 1});
  Json in_force;
  in_force["model"] = workload.model;
  in_force["api"] = api_name(workload.api);
  in_force["mean_input_tokens"] = traffic.mean_input_tokens;
  in_force["mean_output_tokens"] = traffic.mean_output_tokens;
  in_force["ignore_eos"] = workload.ignore_eos;
  in_force["dataset_prompts"] = workload.spec.dataset.size();
  in_force["trace_requests"] = workload.spec.trace.size();
  in_force["prompt_fixed_tokens"] = workload.scale.fixed_tokens;
  in_force["prompt_tokens_per_word"] = workload.scale.tokens_per_word;
  if (workload.spec.image_tokens > 0) in_force["image_tokens"] = workload.spec.image_tokens;
  return in_force;
}

}  // namespace

Json phases_json(const LevelSpec& plan) {
  Json json = {{"warmup", plan.warmup.fixed_s ? "fixed" : "gate"},
               {"fixed_warmup_s", plan.warmup.fixed_s},
               {"warm_fixed_warmup_s", plan.warmup.warm_fixed_s},
               {"warmup_timeout_s", plan.warmup.gate.timeout_s},
               {"ramp_s", plan.ramp_s},
               {"request_count", plan.load.request_count},
               {"drain_s", plan.drain_s}};
  if (plan.warmup.projected) json["warmup"] = "quick";
  if (plan.warmup.gate.kind == GateKind::published && !plan.warmup.fixed_s) json["warmup"] = "published";
  if (plan.precision) {
    json["precision"] = plan.precision->half_width;
    json["min_time_s"] = plan.precision->floor_s;
    json["max_time_s"] = plan.precision->ceiling_s;
  } else {
    json["window_s"] = plan.window_s;
    json["windows"] = plan.windows;
  }
  return json;
}

Json method_document(const RunPatch& patch, const RunSpec& spec) {
  Json method = phases_json(spec.method.pattern);
  const Targets& targets = spec.method.targets;
  method["targets"] = {{"ttft_ms", targets.ttft_ms},
                       {"tpot_ms", targets.tpot_ms},
                       {"e2e_ms", targets.e2e_ms},
                       {"attainment", targets.attainment}};
  if (const std::optional<SearchRules>& search = spec.method.search) {
    method["search"] = {
        {"first_rate", search->first_rate}, {"window_s", search->window_s}, {"sweep_levels", search->sweep_levels}};
  }
  if (spec.site.demo) method["demo_gpu"] = patch.demo_gpu;
  if (patch.demo_kv_tokens) method["demo_kv_tokens"] = patch.demo_kv_tokens;
  if (patch.demo_power_limit_w) method["demo_power_limit_w"] = patch.demo_power_limit_w;
  if (patch.demo_max_num_seqs) method["demo_max_num_seqs"] = patch.demo_max_num_seqs;
  if (patch.demo_max_batched_tokens) method["demo_max_num_batched_tokens"] = patch.demo_max_batched_tokens;
  method["load"] = {{"model", patch.served_model_name ? patch.served_model_name : patch.model},
                    {"api", api_name(spec.work.workload.api)},
                    {"extra_body", shown_extra_body(patch)},
                    {"allow_eos", allows_eos(patch)},
                    {"prefix_len", spec.work.workload.spec.prefix_tokens}};
  if (spec.work.workload.spec.prefix_lengths) method["load"]["prefix_lengths"] = patch.prefix_len;
  for (const Field& field : fields()) {
    if (!field.setting.empty()) method[Json::json_pointer(field.setting)] = field.json(patch);
  }
  return method;
}

Segment describe_segment(const RunSpec& spec, const Rig& rig) {
  Json settings = {{"method", parse_json(spec.method_json, "the settings")},
                   {"workload", workload_in_force(rig.workload)},
                   {"prompts_sized_by", rig.server.prompts_sized_by},
                   {"trial_output_tokens", rig.server.trial_output_tokens},
                   {"max_model_len", rig.server.max_model_len}};
  if (spec.work.file) settings["workload"]["requests_sha256"] = rig.requests_sha256;
  return {.server_name = spec.server_name,
          .url = spec.site.demo ? "" : rig.endpoint.url.shown(),
          .model = rig.server.model,
          .server_version = rig.server.version,
          .tokwatt_version = version(),
          .host = host_name(),
          .devices = rig.devices,
          .settings_in_force_json = json_text(settings, -1),
          .deployment_json = spec.deployment_json,
          .deployment_files_json = deployment_files(spec.deployment_json)};
}

double recorded_level_s(const Segment& segment) {
  const Json settings = parse_json(segment.settings_in_force_json, "the run's settings");
  const auto part = [&](const char* name) { return JsonNode(settings)["method"][name].number().value_or(0); };
  return part("fixed_warmup_s") + part("ramp_s") + part("window_s") * part("windows") + part("max_time_s");
}

std::vector<std::string> differences(const Json& before, const Json& after) {
  const Json old_values = before.flatten();
  const Json new_values = after.flatten();
  Json places = old_values;
  places.update(new_values);
  std::vector<std::string> changes;
  for (const auto& place : places.items()) {
    const Json was = old_values.value(place.key(), Json());
    const Json is = new_values.value(place.key(), Json());
    const auto shown = [](const Json& value) { return value.is_null() ? "not set" : printable(json_text(value), 200); };
    if (was != is) changes.push_back(formatted("{} was {}, is now {}", place.key().substr(1), shown(was), shown(is)));
  }
  return changes;
}

}  // namespace tokwatt::run

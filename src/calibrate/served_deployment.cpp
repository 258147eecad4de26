#include "calibrate/served_deployment.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "analysis/conditions.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/json_node.hpp"
#include "calibrate/planner_files.hpp"
#include "planner/api/documents.hpp"
#include "recording/segments.hpp"

namespace tokwatt::calibrate {
namespace {

using analysis::LevelResult;

[[noreturn]] void ask_for(std::string_view key, Spelling spelling, const std::string& cause) {
  throw InputError(spelling == Spelling::flags ? formatted("{}. Pass --{}.", cause, key)
                                               : formatted("{}. Pass --deployment {}=VALUE.", cause, key));
}

/// A file that is named again now is read again, since it may have been corrected.
Files files_of(const Segment& server, const planner::Question& flags) {
  const Json kept = parse_json(server.deployment_files_json, "the run's files");
  Files files;
  for (const JsonNode& file : JsonNode(kept).children()) {
    const std::string path(file.key());
    const bool named_again = (flags.model && path.starts_with(*flags.model)) || path == flags.constants ||
                             std::ranges::count(flags.catalog, path) > 0;
    if (!named_again) files.kept[path] = file.text();
  }
  return files;
}

/// A recorded version is the engine's name and its release. A build from source has no true one, such as 0.1.dev.
void fill_in_engine(planner::Question& request, std::string_view version) {
  for (const auto& [lead, key] : {std::pair<std::string_view, const char*>{"vllm ", "vllm"},
                                  {"sglang ", "sglang"},
                                  {"tensorrt-llm ", "trtllm"}}) {
    if (!version.starts_with(lead)) continue;
    if (!request.engine) request.engine = key;
    const std::string_view release = version.substr(lead.size());
    const auto digit = [&](std::size_t at) { return std::isdigit(static_cast<unsigned char>(release[at])) != 0; };
    const bool numbered = release.size() > 2 && digit(0) && release[1] == '.' && digit(2);
    const bool from_source = release.starts_with("0.0") || release.starts_with("0.1.");
    if (!request.engine_version && numbered && !from_source && planner::engine_named(*request.engine).key == key)
      request.engine_version = release;
  }
}

void fill_in_from_segment(planner::Question& request, const Segment& server, const Files& files, Spelling spelling) {
  const catalog::Catalog catalog = load_catalog(request.catalog, {}, files);
  if (!request.model) {
    if (server.model.empty()) ask_for("model", spelling, "the model that served is not recorded");
    if (catalog.find(catalog::Kind::model, server.model) == nullptr) {
      ask_for("model", spelling, formatted("the served model '{}' is not in the catalog", printable(server.model)));
    }
    request.model = server.model;
  }
  fill_in_engine(request, server.server_version.value_or(""));
  if (request.preset || request.box) return;
  std::set<std::optional<std::string>> ids;
  for (const Device& device : server.devices) {
    if (is_metered_gpu(device)) ids.insert(catalog.gpu_id_of_device(device.name));
  }
  if (!request.gpu && ids.size() == 1) request.gpu = *ids.begin();
  if (!request.gpu) ask_for("gpu", spelling, "the GPU that served is not recorded, or not in the catalog");
  const auto gpus = std::ranges::count_if(server.devices, is_metered_gpu);
  if (gpus > 1 && !request.tp && !request.pp && !request.dp) {
    ask_for("tp", spelling, formatted("{} GPUs were metered, and the model's layout on them is not known", gpus));
  }
}

/// A plan prints its settings, but a server that was started without them took its own release's.
void assume_servers_defaults(planner::Inputs& inputs, const Segment& server) {
  constexpr std::string_view lead = "vllm 0.";
  const std::string version = server.server_version.value_or("");
  int minor = 0;
  if (!version.starts_with(lead) || planner::engine_named(*inputs.request.engine).id != planner::EngineId::vllm) return;
  if (std::from_chars(version.data() + lead.size(), version.data() + version.size(), minor).ec != std::errc()) return;
  planner::Question& request = inputs.request;
  const double share = planner::vllm_memory_share(minor);
  if (!request.gpu_memory_utilization) {
    request.gpu_memory_utilization = share;
    if (share == 1 && !request.cuda_graph_gib) request.cuda_graph_gib = inputs.constants.values.cuda_graph_gib;
  }
  const catalog::Gpu gpu = planner::hardware_of(request, inputs.catalog).gpu;
  const planner::StepLimits limits = planner::vllm_step_limits(gpu, minor);
  if (limits.max_num_batched_tokens == planner::vllm_step_limits(gpu).max_num_batched_tokens) return;
  if (request.max_num_batched_tokens) return;
  request.max_num_batched_tokens =
      std::max({limits.max_num_batched_tokens, request.max_num_seqs.value_or(0), inputs.model.needs.whole_item_tokens});
  if (!request.max_num_seqs && !inputs.model.has_recurrent_state()) request.max_num_seqs = limits.max_num_seqs;
}

void warn_of_power_limit(ServedDeployment& served, const Segment& server) {
  if (served.deployment.settings.power_limit_w) return;
  const std::optional<double> tdp_w = served.deployment.hardware.gpu.tdp_w.value;
  for (const Device& device : server.devices) {
    if (!is_metered_gpu(device) || !device.power_limit_w || !tdp_w || *device.power_limit_w > 0.95 * *tdp_w) continue;
    served.warnings.push_back(
        {"power_limit", formatted("The GPU was limited to {:.0f} W, and the planner models it "
                                  "at its usual {:.0f} W unless it is given --power-limit {:.0f}.",
                                  *device.power_limit_w, *tdp_w, *device.power_limit_w)});
    return;
  }
}

}  // namespace

ServedDeployment served_deployment(const Segment& server, const planner::Question& flags, Spelling spelling) {
  ServedDeployment served;
  served.settings_json = server.settings_in_force_json;
  planner::Question described = planner::read_description(server.deployment_json, served.warnings);
  if (flags.preset || flags.box) described.gpu = described.box = described.preset = std::nullopt;
  served.request = planner::overlaid(described, flags);
  const Files files = files_of(server, flags);
  fill_in_from_segment(served.request, server, files, spelling);
  planner::Inputs inputs = load_inputs(served.request, files);
  assume_servers_defaults(inputs, server);
  served.deployment = planner::startable_deployment(inputs);
  served.constants = inputs.constants;
  warn_of_power_limit(served, server);
  return served;
}

const ServedDeployment& ServedDeployments::of(const Level& level) {
  if (const auto known = by_segment_.find(level.segment); known != by_segment_.end()) return known->second;
  Segment server = recording::segment_for(*info_, level);
  // --gpu may have chosen other devices to meter than the run did.
  for (std::size_t at = 0; at < std::min(server.devices.size(), info_->devices.size()); ++at)
    server.devices[at].metered = info_->devices[at].metered;
  try {
    return by_segment_.emplace(level.segment, served_deployment(server, flags_, spelling_)).first->second;
  } catch (const MissingValue&) {
    throw;
  } catch (const InputError& error) {
    if (server.server_name.empty()) throw;
    throw InputError(formatted("for the server {}, {}", printable(server.server_name), error.what()));
  }
}

std::vector<Warning> ServedDeployments::warnings() const {
  std::vector<Warning> warnings;
  for (const auto& [segment, served] : by_segment_) {
    for (const Warning& warning : served.warnings) {
      if (std::ranges::count(warnings, warning.message, &Warning::message) == 0) warnings.push_back(warning);
    }
  }
  return warnings;
}

std::optional<double> trusted_power_w(const LevelResult& level, const planner::Deployment& deployment) {
  const auto gpus =
      std::ranges::count_if(level.devices, [](const auto& result) { return is_metered_gpu(result.device); });
  const bool summed = gpus == 1 && level.devices.front().device.sensor == "capture";
  if (!level.energy || (gpus != deployment.hardware.gpus() && !summed) ||
      analysis::failure_that(analysis::Spoils::power, level)) {
    return std::nullopt;
  }
  return level.energy->mean_power_w;
}

}  // namespace tokwatt::calibrate

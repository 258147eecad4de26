#include "planner/search/constant_set.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "planner/engines/profile.hpp"
#include "planner/search/embedded.hpp"

namespace tokwatt::planner {
namespace {

std::string_view width_name(catalog::Format format) { return catalog::is_16_bit(format) ? "16-bit" : name_of(format); }

/// Features that bring terms of their own into the model, so that only measurements with them can vouch for those.
std::set<std::string> traits_of(const Deployment& deployment) {
  const Layout& layout = deployment.layout;
  const catalog::Hardware& hardware = deployment.hardware;
  std::set<std::string> traits{formatted("{} weights", width_name(deployment.model.format)),
                               formatted("a KV cache of {} entries", width_name(deployment.settings.kv))};
  if (layout.tp > 1 && hardware.gpus_per_box > 1) traits.insert(formatted("TP over {}", hardware.link.id));
  if (layout.tp > hardware.linked_gpus())
    traits.insert(hardware.gpus_per_box == 1 ? "TP between one-GPU boxes" : "TP between multi-GPU boxes");
  if (layout.pp > 1) traits.insert(layout.tp * layout.pp > hardware.linked_gpus() ? "PP between boxes" : "PP");
  if (layout.ep) traits.insert(layout.dp > 1 ? "EP with DP" : "EP");
  if (deployment.settings.mtp > 0) traits.insert(formatted("MTP on {}", hardware.gpu.id));
  for (const catalog::LayerGroup& group : deployment.model.layers) {
    if (group.attention.top_k_entries > 0) traits.insert("sparse attention");
    if (group.attention.kind == catalog::Mixer::mamba) traits.insert("Mamba layers");
  }
  if (deployment.settings.engine == EngineId::vllm) return traits;
  // One engine's runs vouch for no other.
  traits.insert("the GPU " + hardware.gpu.id);
  std::set<std::string> own;
  for (const std::string& trait : traits) own.insert(formatted("{} under {}", trait, engine_of(deployment).name));
  return own;
}

}  // namespace

Case case_of(const Deployment& deployment) {
  const catalog::Model& model = deployment.model;
  const bool latent = has_mixer(model, catalog::Mixer::latent) || has_mixer(model, catalog::Mixer::compressed);
  const char* kind = model.has_experts() ? "MoE" : "dense";
  if (latent) kind = "latent-attention";
  if (model.has_recurrent_state()) kind = "recurrent";
  return {std::string(engine_of(deployment).key), deployment.hardware.gpu.id, kind,
          std::string(width_name(model.format)), deployment.settings.mtp > 0};
}

std::string software_of(const Deployment& deployment) {
  const bool amd = deployment.hardware.gpu.vendor == "amd";
  if (deployment.settings.engine == EngineId::vllm && !amd) return "";
  return formatted("{} on {}", engine_of(deployment).key, amd ? "amd" : "nvidia");
}

void Coverage::include(const Deployment& deployment, double batch, double context) {
  const double active = deployment.model.active_parameters();
  min_active_parameters = gpus.empty() ? active : std::min(min_active_parameters, active);
  gpus.insert(deployment.hardware.gpu.id);
  ++cases[case_of(deployment)].rows;
  traits.merge(traits_of(deployment));
  max_batch = std::max(max_batch, batch);
  max_context = std::max(max_context, context);
}

bool Coverage::has_pair(const Deployment& deployment) const {
  return gpus.contains(deployment.hardware.gpu.id) && (models.empty() || models.contains(deployment.model.id));
}

std::vector<std::string> Coverage::departures(const Deployment& deployment, double batch, double context) const {
  constexpr double margin = 1.25;
  const EngineProfile& engine = engine_of(deployment);
  const auto of_engine = [&](const auto& each) { return each.first.engine == engine.key; };
  if (cases.empty() ? engine.id != EngineId::vllm : std::none_of(cases.begin(), cases.end(), of_engine))
    return {formatted("the engine {}", engine.name)};
  std::vector<std::string> found;
  if (deployment.settings.engine == EngineId::vllm && !gpus.contains(deployment.hardware.gpu.id))
    found.push_back("the GPU " + deployment.hardware.gpu.id);
  if (!models.empty() && !models.contains(deployment.model.id)) found.push_back("the model " + deployment.model.id);
  for (const std::string& trait : traits_of(deployment)) {
    if (!traits.contains(trait)) found.push_back(trait);
  }
  if (batch > margin * max_batch) found.push_back(formatted("a batch above {:.0f}", max_batch));
  if (context > margin * max_context) found.push_back(formatted("a context above {:.0f} tokens", max_context));
  if (margin * deployment.model.active_parameters() < min_active_parameters) {
    found.push_back(formatted("fewer than {:.1f} billion active parameters", min_active_parameters / 1e9));
  }
  return found;
}

void ConstantSet::apply(const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos)
      throw InputError(formatted("--set takes NAME=VALUE, not '{}'.", printable(setting)));
    const std::string key = setting.substr(0, equals);
    if (key.find('.') != std::string::npos) continue;
    const auto value = parse_number(std::string_view(setting).substr(equals + 1));
    if (!value) throw InputError(formatted("--set {} needs a number after the '='.", printable(setting)));
    set_constant(values, key, *value);
    overridden.push_back(key);
  }
}

bool is_shipped_constants(std::string_view name) { return name == "default" || name == "reference"; }

ConstantSet shipped_constants(std::string_view name) {
  if (!is_shipped_constants(name)) {
    throw InputError(
        formatted("there are no constants named '{}'. Give default, reference or a constants file.", printable(name)));
  }
  return read_constants(name == "default" ? embedded::default_json() : embedded::reference_json(), name);
}

}  // namespace tokwatt::planner

#include "planner/engines/profile.hpp"

#include "base/format.hpp"

namespace tokwatt::planner {

std::string Site::command(CommandWords line) const {
  line.words.insert(line.words.end(), additions.flags.begin(), additions.flags.end());
  return environment + command_line(line.words);
}

std::string address_of(int box) { return formatted("NODE-{}-ADDRESS", box); }

std::string visible_devices(const catalog::Gpu& gpu, int first, int count) {
  std::vector<std::string> devices;
  for (int device = first; device < first + count; ++device) devices.push_back(std::to_string(device));
  return formatted("{}_VISIBLE_DEVICES={} ", gpu.vendor == "amd" ? "HIP" : "CUDA", joined(devices, ","));
}

bool has_mixer(const catalog::Model& model, catalog::Mixer kind) {
  return std::any_of(model.layers.begin(), model.layers.end(),
                     [&](const catalog::LayerGroup& group) { return group.attention.kind == kind; });
}

bool quantized_on_load(const catalog::Model& model) {
  return model.format == catalog::Format::fp8 && catalog::is_16_bit(model.checkpoint_format);
}

std::string checkpoint_of(const catalog::Model& model, bool can_quantize) {
  if (model.repository.empty()) return "YOUR-CHECKPOINT";
  const bool same = model.format == model.checkpoint_format ||
                    (catalog::is_16_bit(model.format) && catalog::is_16_bit(model.checkpoint_format));
  if (same || (can_quantize && quantized_on_load(model))) return model.repository;
  return formatted("YOUR-{}-CHECKPOINT-OF-{}", catalog::name_of(model.format), model.repository);
}

bool widens_checkpoints_cache(const Deployment& deployment) {
  const catalog::Format kv = deployment.settings.kv;
  return catalog::is_16_bit(kv) && !catalog::is_16_bit(deployment.model.checkpoint_kv_format.value_or(kv));
}

bool stretches_context(const Deployment& deployment) {
  const int length = deployment.settings.max_model_len;
  return length > deployment.model.needs.stated_context.value_or(length);
}

}  // namespace tokwatt::planner

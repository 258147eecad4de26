#include "planner/search/formats.hpp"

#include "planner/search/layouts.hpp"

namespace tokwatt::planner {
namespace {

using catalog::Format;

/// Formats of equal bits differ a little in their scales.
bool has_fewer_bits(Format format, Format than, const catalog::Catalog& catalog) {
  return catalog.bytes_per_parameter(format) < 0.75 * catalog.bytes_per_parameter(than);
}

}  // namespace

catalog::Model model_in(const Inputs& inputs, std::optional<Format> weights) {
  if (inputs.description) return inputs.catalog.model(*inputs.description, weights);
  return inputs.catalog.model(inputs.request.model.value_or(inputs.model.id), weights);
}

std::vector<Format> narrower_formats(Format format, const catalog::Gpu& gpu, const catalog::Catalog& catalog) {
  const Format four_bits = !gpu.fp4_tflops ? Format::int4 : gpu.vendor == "amd" ? Format::mxfp4 : Format::nvfp4;
  std::vector<Format> formats{Format::fp8, four_bits};
  std::erase_if(formats, [&](Format other) { return !has_fewer_bits(other, format, catalog); });
  return formats;
}

std::optional<Format> narrower_that_fits(const Inputs& inputs, Deployment deployment) {
  if (!inputs.description) return std::nullopt;
  for (const Format format : narrower_formats(deployment.model.format, deployment.hardware.gpu, inputs.catalog)) {
    deployment.model = model_in(inputs, format);
    if (settle(deployment, inputs.request, inputs.constants.values)) continue;
    // Weights that leave room for a few hundred tokens are no remedy.
    constexpr int useful_length = 4096;
    const int wanted = inputs.request.max_model_len.value_or(deployment.model.max_context.value_or(0));
    if (deployment.settings.max_model_len >= std::min(wanted, useful_length)) return format;
  }
  return std::nullopt;
}

bool lowers_precision(const catalog::Model& model, Format kv, const catalog::Catalog& catalog) {
  return has_fewer_bits(model.format, model.checkpoint_format, catalog) ||
         has_fewer_bits(kv, model.checkpoint_kv_format.value_or(Format::bf16), catalog);
}

}  // namespace tokwatt::planner

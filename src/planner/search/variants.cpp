#include "planner/search/variants.hpp"

#include <algorithm>
#include <cmath>

#include "base/values.hpp"
#include "planner/engines/engine.hpp"
#include "planner/search/formats.hpp"
#include "planner/search/power_flags.hpp"

namespace tokwatt::planner {

Question Variant::applied_to(Question flags) const {
  flags.engine = engine;
  flags.weights = weights;
  flags.kv = kv;
  flags.mtp = mtp;
  return flags;
}

Variants::Variants(const Inputs& inputs, const Levers& levers) : inputs_(&inputs), levers_(&levers) {
  if (inputs.request.engine_version && levers.varies(Lever::engine))
    throw InputError("--engine-version is a release of one engine. Leave it out, or name one with --engine.");
  models_.emplace(inputs.request.weights, inputs.model);
}

Variants::Choices Variants::choices(Lever lever, const std::optional<std::string>& own, Choices any) const {
  if (levers_->is_any(lever)) return any;
  const std::vector<std::string>& listed = levers_->values(lever);
  return listed.empty() ? Choices{own} : Choices(listed.begin(), listed.end());
}

const catalog::Model& Variants::model_for(const std::optional<std::string>& weights) {
  if (!models_.contains(weights)) models_.emplace(weights, model_in(*inputs_, weights_of({.weights = weights})));
  return models_.at(weights);
}

const std::vector<Variant>& Variants::for_gpu(const catalog::Gpu& gpu) {
  const auto [place, fresh] = by_gpu_.try_emplace(gpu.id);
  if (!fresh) return place->second;
  const Question& request = inputs_->request;
  const catalog::Model& asked = inputs_->model;
  const catalog::Format usual_kv = vllm_kv_format(asked);
  Choices engines;
  for (const EngineId id : all_engines) engines.emplace_back(engine_of(id).key);
  Choices formats{std::nullopt};
  for (const catalog::Format format : narrower_formats(asked.checkpoint_format, gpu, inputs_->catalog))
    formats.emplace_back(catalog::name_of(format));
  Choices caches{std::nullopt};
  if (catalog::is_16_bit(usual_kv)) caches.emplace_back("fp8");
  Choices drafts{std::nullopt};
  if (!asked.mtp.empty()) drafts.insert(drafts.end(), {"1", "2", "3"});

  for (const auto& engine : choices(Lever::engine, request.engine, engines)) {
    for (const auto& weights : choices(Lever::weights, request.weights, formats)) {
      for (const auto& kv : choices(Lever::kv, request.kv, caches)) {
        const catalog::Model& model = model_for(weights);
        const catalog::Format kv_format = kv && *kv != "auto" ? catalog::format_named(*kv) : usual_kv;
        const bool lower = lowers_precision(model, kv_format, inputs_->catalog);
        for (const auto& mtp : choices(Lever::mtp, std::nullopt, drafts))
          place->second.push_back({engine, weights, kv, mtp ? std::stoi(*mtp) : request.mtp, &model, lower});
      }
    }
  }
  return place->second;
}

std::vector<std::optional<double>> Variants::limits_for(const catalog::Gpu& gpu) const {
  std::vector<std::optional<double>> limits;
  for (const auto& text : choices(Lever::power_limit, std::nullopt, {"100%", "85%", "70%", "60%"})) {
    Question request = inputs_->request;
    if (text && !text->ends_with('%')) {
      request.power_limit = watts_for("--power-limit", *text);
    } else if (text && gpu.tdp_w.value) {
      request.power_limit = std::ceil(fraction_for("--power-limit", *text, {0, 1}) * *gpu.tdp_w.value - 1e-6);
    }
    const std::optional<double> limit_w = power_limit_of(request, gpu, inputs_->catalog);
    if (std::find(limits.begin(), limits.end(), limit_w) == limits.end()) limits.push_back(limit_w);
  }
  return limits;
}

bool Variants::tries(const std::string& serving) const {
  const Choices kinds = choices(Lever::serving, "aggregated", {"aggregated", "disaggregated"});
  return std::find(kinds.begin(), kinds.end(), serving) != kinds.end();
}

}  // namespace tokwatt::planner

// A model's config.json, through to a plan: whatever is accepted must give finite figures.
#include <cmath>

#include "catalog/hf_config.hpp"
#include "fuzz.hpp"
#include "planner/search/plan.hpp"

void tokwatt::fuzz(std::string_view input) {
  static planner::Inputs inputs{.request = {.gpu = "b300", .tp = 2, .concurrency = 8, .input_len = 16, .output_len = 8},
                                .catalog = catalog::Catalog::built_in(),
                                .constants = planner::shipped_constants("default")};
  const catalog::Entry description = catalog::read_model_file(input, "config.json");
  for (const auto weights : {std::optional<catalog::Format>(), std::optional(catalog::Format::nvfp4)}) {
    inputs.model = inputs.catalog.model(description, weights);
    require(std::isfinite(inputs.model.parameters()) && inputs.model.active_parameters() > 0 &&
            inputs.model.active_parameters() <= inputs.model.parameters());
    const planner::Plan plan = planner::plan(inputs);
    require(std::isfinite(plan.memory.kv_tokens) && std::isfinite(plan.serving.ttft_s) && plan.serving.tpot_s > 0);
  }
}

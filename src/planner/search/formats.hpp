#pragma once

#include <optional>
#include <vector>

#include "planner/search/resolve.hpp"

// A model in other formats than the one that was asked for.
namespace tokwatt::planner {

catalog::Model model_in(const Inputs& inputs, std::optional<catalog::Format> weights);

/// Of FP8 and the 4-bit format that suits this GPU, those that are smaller than `format`; the widest first.
std::vector<catalog::Format> narrower_formats(catalog::Format format, const catalog::Gpu& gpu,
                                              const catalog::Catalog& catalog);

/// The widest of them with which a deployment that does not fit would start as it is.
std::optional<catalog::Format> narrower_that_fits(const Inputs& inputs, Deployment deployment);

/// Whether the weights or the KV cache have fewer bits than the checkpoint's.
bool lowers_precision(const catalog::Model& model, catalog::Format kv, const catalog::Catalog& catalog);

}  // namespace tokwatt::planner

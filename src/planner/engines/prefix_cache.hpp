#pragma once

#include <algorithm>

#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// On unless a flag says otherwise or the model has recurrent layers: vLLM's default, which the others are told.
inline bool caches_prefixes(const Deployment& deployment) {
  const auto recurrent = [](const catalog::LayerGroup& group) { return group.attention.state_bytes > 0; };
  return deployment.settings.prefix_caching.value_or(
      std::none_of(deployment.model.layers.begin(), deployment.model.layers.end(), recurrent));
}

}  // namespace tokwatt::planner

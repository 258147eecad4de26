#pragma once

#include <algorithm>

#include "planner/cost/deployment.hpp"

namespace tokwatt::planner {

/// vLLM caches prefixes unless it is told not to, or the model has recurrent layers.
inline bool caches_prefixes(const Deployment& deployment) {
  const auto recurrent = [](const catalog::LayerGroup& group) { return group.attention.state_bytes > 0; };
  return deployment.settings.prefix_caching.value_or(
      std::none_of(deployment.model.layers.begin(), deployment.model.layers.end(), recurrent));
}

}  // namespace tokwatt::planner

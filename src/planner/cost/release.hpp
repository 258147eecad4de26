#pragma once

#include <string>
#include <string_view>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

// How the releases of vLLM differ in speed.
namespace tokwatt::planner {

/// The measured release that is nearest to "0.10.2", "v0.26.0rc1" or "vllm 0.26.0", as 10 or 26. Throws InputError.
int nearest_vllm_minor(std::string_view version);

/// The release that a deployment is predicted for.
int vllm_minor(const Constants& constants, const Settings& settings);

/// The constants describe the newest release. These are they for the deployment's own, its GPU and its sampling.
Constants as_deployed(Constants constants, const Deployment& deployment);

}  // namespace tokwatt::planner

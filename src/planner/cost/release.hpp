#pragma once

#include <string>
#include <string_view>

#include "planner/cost/constants.hpp"
#include "planner/cost/deployment.hpp"

// How engines, their releases and GPU vendors' software differ in speed.
namespace tokwatt::planner {

/// The measured release that is nearest to "0.10.2", "v0.26.0rc1" or "vllm 0.26.0", as 10 or 26. Throws InputError.
int nearest_vllm_minor(std::string_view version);

/// The release that a deployment is predicted for.
int vllm_minor(const Constants& constants, const Settings& settings);

/// Takes the known release of the settings' engine that is nearest to `version`. Throws InputError.
void set_release(Settings& settings, std::string_view version);

/// Of another engine than vLLM, in the form of Settings::release.
int release_of(const Settings& settings);

/// "0.26", "0.5.12" or "1.3"
std::string release_name(const Constants& constants, const Settings& settings);

/// The constants describe the newest vLLM on NVIDIA GPUs. These are they for the deployment's own engine, release, GPU
/// and sampling.
Constants as_deployed(Constants constants, const Deployment& deployment);

}  // namespace tokwatt::planner

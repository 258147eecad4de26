#pragma once

#include <optional>
#include <string>

#include "calibrate/served_deployment.hpp"

// What a level offered its server, in the planner's terms.
namespace tokwatt::calibrate {

/// The level's load, with the lengths, bursts, prefixes and turns that its run was set to. Nothing for a level that
/// served no request.
std::optional<planner::MeanLoad> workload_of_level(const analysis::LevelResult& level, const ServedDeployment& served);

/// Whether neither the recording nor `flags` gives the prompts' length.
bool input_len_assumed(const analysis::LevelResult& level, const planner::Question& flags);

/// Why the run does not say enough of the level's load for it to be simulated.
std::optional<std::string> why_not_modelled(const analysis::LevelResult& level, const ServedDeployment& served);

/// What is wrong, if the server's prefix cache gave much more or less than the simulated one.
std::optional<std::string> cache_mismatch(const analysis::LevelResult& level, const planner::Serving& simulated);

}  // namespace tokwatt::calibrate

#pragma once

#include <string>

#include "analysis/result.hpp"

namespace tokwatt::text {

/// What --verbose adds for one level: its warm-up, requests, energy, devices and the checks that could not be made.
std::string level_text(const analysis::LevelResult& level, const Targets& targets);

}  // namespace tokwatt::text

#pragma once

#include <string>
#include <vector>

#include "recording/types.hpp"

namespace tokwatt::run {

/// The values of --goodput ("ttft:500", "tpot:50", "e2el:9000") and --attainment ("99%", "99" or "0.99").
Targets targets_from(const std::vector<std::string>& goodput, const std::string& attainment);

}  // namespace tokwatt::run

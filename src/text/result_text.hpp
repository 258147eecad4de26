#pragma once

#include <string>

#include "analysis/result.hpp"

namespace tokwatt::text {

/// The result for a terminal, within 100 columns: one J/token and the verdict for each level, and then what qualifies
/// them.
std::string result_text(const analysis::RunResult& result, bool verbose);

}  // namespace tokwatt::text

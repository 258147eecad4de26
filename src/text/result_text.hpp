#pragma once

#include <string>

#include "analysis/result.hpp"

namespace tokwatt::text {

/// The result for a terminal, within 100 columns.
std::string result_text(const analysis::RunResult& result);

}  // namespace tokwatt::text

#pragma once

#include <string>

#include "analysis/requirement_checks.hpp"

namespace tokwatt::text {

/// Empty if nothing was required.
std::string checks_text(const analysis::Checks& checks);

}  // namespace tokwatt::text

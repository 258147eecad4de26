#pragma once

#include <string>

#include "tune/conclusion.hpp"

namespace tokwatt::text {

std::string tuning_text(const tune::Conclusion& conclusion);

}  // namespace tokwatt::text

#pragma once

#include <optional>
#include <string>

#include "analysis/result.hpp"

// Measured figures as words, with no digit that their interval does not support. An unknown is a dash.
namespace tokwatt::text {

/// "0.1992 +-0.88%", or the bare value where there is no interval.
std::string plus_minus(const std::optional<analysis::Figure>& figure);

/// The value alone.
std::string supported(const std::optional<analysis::Figure>& figure);

/// "25.9/42.7".
std::string p50_p99(const std::optional<analysis::Latency>& latency);

}  // namespace tokwatt::text

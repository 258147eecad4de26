#pragma once

#include <vector>

#include "recording/types.hpp"
#include "stats/curve.hpp"

// How a level's tokens and arrivals are spread over time.
namespace tokwatt::analysis {

enum class SpreadFrom { sending, first_token };

/// The running count of tokens, if each answer's came evenly up to its last.
stats::Curve spread_tokens(const std::vector<Request>& requests, SpreadFrom from);

/// The variance of the count of arrivals over its mean. It is 1 for Poisson, and taken as no less.
double arrival_dispersion(const Traffic& traffic);

}  // namespace tokwatt::analysis

#pragma once

#include <functional>

#include "tune/response.hpp"

// Which candidate is the most promising, before it is tried.
namespace tokwatt::tune {

/// What a model expects of a candidate, but for a constant factor. Nothing for one that would not start.
/// The function is empty where there is no model.
using Forecast = std::function<std::optional<Outlook>(Candidate)>;

/// The untried variant to screen next at `limit`. The forecast is calibrated by the trials: its error is fitted as a
/// constant plus an effect for each value of each flag. With no forecast, those effects are all that is known.
std::optional<int> most_promising_variant(const Space& space, const std::vector<Trial>& trials, int limit,
                                          const Forecast& forecast);

/// The limit that the forecast, scaled to this trial, finds best for its variant.
std::optional<int> most_promising_limit(const Trial& trial, const Forecast& forecast);

}  // namespace tokwatt::tune

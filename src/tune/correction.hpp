#pragma once

#include <map>

#include "tune/response.hpp"

namespace tokwatt::tune {

/// Lets the warmed trials correct the strain that the screens gave each variant. A screen is one minute's luck, and a
/// cold GPU leaks less, and so runs faster under a limit. Both hold for every variant, so the one that was warmed most
/// corrects them all, and another differs from it only by what their runs with the same requests show.
void correct_by_warmed_trials(std::map<int, Response>& by_variant, const Space& space, const std::vector<Trial>& trials,
                              double attainment);

}  // namespace tokwatt::tune

#pragma once

#include <string>

#include "watch/energy_split.hpp"
#include "watch/figures.hpp"
#include "watch/watched.hpp"

namespace tokwatt::text {

/// One line: the last minute's rates, and the totals so far.
std::string watch_line(const watch::Watched& watched, const watch::Prices& prices);

std::string watch_text(const watch::Watched& watched, const watch::Prices& prices, const watch::EnergySplit& split);

}  // namespace tokwatt::text

#pragma once

#include "base/json_fwd.hpp"
#include "watch/energy_split.hpp"
#include "watch/figures.hpp"
#include "watch/watched.hpp"

namespace tokwatt::report {

Json watch_json(const watch::Watched& watched, const watch::Prices& prices, const watch::EnergySplit& split);

}  // namespace tokwatt::report

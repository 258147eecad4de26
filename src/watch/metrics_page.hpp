#pragma once

#include <string>

#include "watch/figures.hpp"
#include "watch/watched.hpp"

namespace tokwatt::watch {

/// The counters, in Prometheus's text format.
std::string metrics_page(const Watched& watched, const Prices& prices);

}  // namespace tokwatt::watch

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/result.hpp"
#include "watch/totals.hpp"

// What the energy went to. docs/watch.md gives the method.
namespace tokwatt::watch {

/// Each part has its 95 % interval, or is withheld where the traffic does not tell it.
struct EnergySplit {
  std::optional<analysis::Interval> idle_power_w;
  std::optional<analysis::Interval> idle_joules;    ///< the idle power, over all the counted time
  std::optional<analysis::Interval> input_joules;   ///< what the uncached prompt tokens added
  std::optional<analysis::Interval> output_joules;  ///< the rest
  std::optional<analysis::Interval> j_per_uncached_input_token;
  std::optional<analysis::Interval> j_per_output_token;
  std::vector<std::string> withheld;  ///< why
};

/// `idle_power_w` is the user's own figure, for a server that never rests.
EnergySplit split_energy(const Totals& totals, const std::vector<Totals>& blocks, double update_period_s,
                         std::optional<double> idle_power_w);

}  // namespace tokwatt::watch

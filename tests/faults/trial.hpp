#pragma once

#include "analysis/result.hpp"
#include "faults/fault.hpp"
#include "faults/setting.hpp"
#include "stats/curve.hpp"

namespace tokwatt::faults {

/// One level, through the real runner, load generator, store and analysis.
analysis::LevelResult measure(const Setting& setting, const Fault& fault);

/// The same, before it is analysed.
LevelData recorded(const Setting& setting, const Fault& fault);

/// The simulator's exact energy and tokens under the setting's load, with no fault and no sensor between.
struct Truth {
  stats::Curve joules;
  stats::Curve tokens;

  [[nodiscard]] double j_per_token(Span span) const {
    return joules.gain(span.from_s, span.to_s) / tokens.gain(span.from_s, span.to_s);
  }
};

/// The twin of a run: the same seed, and so the same requests at the same times.
Truth twin_of(const Setting& setting, double until_s);

/// What J/token at exactly the offered load tends to, once warm, from this many seconds of other arrivals.
double steady_j_per_token(const Job& job, double seconds);

}  // namespace tokwatt::faults

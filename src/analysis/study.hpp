#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/result.hpp"
#include "recording/recording.hpp"

namespace tokwatt::analysis {

/// What every study says besides its figures.
struct Disclosure {
  bool simulated = false;
  bool valid = true;  ///< false when a cell failed a condition that the study relies on
  std::vector<Deviation> deviations;
  std::vector<Warning> warnings;

  void add(const Disclosure& more);
};

/// The settings of `measure` that a study can derive.
struct Defaults {
  std::optional<double> window_s;
  std::optional<double> ramp_s;
  std::optional<double> fixed_warmup_s;
  std::optional<double> warm_fixed_warmup_s;
  std::optional<double> warmup_timeout_s;
};

/// Hands each level of the recordings to `study`, which returns the span that it used, and discloses what went wrong
/// in those spans. Throws InputError if there is no level, or one has no sensor.
Disclosure study_each_level(const std::vector<const recording::Recording*>& recordings, std::optional<Span> span,
                            const std::function<Span(const LevelData&)>& study);

/// For each level that `study_each_level` hands over, the place of its recording among them.
std::vector<std::size_t> sources_of_levels(const std::vector<const recording::Recording*>& recordings,
                                           std::optional<Span> span);

}  // namespace tokwatt::analysis

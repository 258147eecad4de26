#pragma once

#include <optional>
#include <vector>

#include "analysis/die.hpp"
#include "analysis/gate.hpp"

namespace tokwatt::analysis {

/// The longest that any of the level's first few requests took, which is about how long its batch takes to fill.
/// Unknown if one of them was still open `seconds` into the level.
std::optional<double> filling_s(const LevelData& data, double seconds);

/// The settle rule on load-adjusted temperatures, for the worst of a level's dies.
struct AdjustedReading {
  double range_c = 0;      ///< of the smoothed readings, over the trailing span
  double change_c = 0;     ///< from the start of that span to its end
  int held_s = 0;          ///< for how long the range has been within the limit
  double swing_c = 0;      ///< the deviation of what the load explains
  double burst_c = 0;      ///< where a minute at the highest power seen would take the die
  bool bears_out = false;  ///< whether these readings pass the published hold too, as far back as they go

  /// Whether the load alone moves the die by as much as the published rule allows.
  [[nodiscard]] bool lumpy() const { return swing_c >= 1; }
};

/// Follows the metered dies from the level's start. A reading uses nothing later than its own second.
class AdjustedTemperature {
 public:
  AdjustedTemperature(const LevelData& data, const GateRules& rules, double seconds);

  /// Unknown without temperatures, and until a whole span has passed since the batch filled.
  [[nodiscard]] const std::optional<AdjustedReading>& at(int second) const;

 private:
  [[nodiscard]] std::optional<AdjustedReading> read(int second) const;

  const LevelData* data_;
  GateRules rules_;
  std::vector<DieSeries> dies_;
  mutable int read_second_ = 0;
  mutable std::optional<AdjustedReading> reading_;
};

}  // namespace tokwatt::analysis

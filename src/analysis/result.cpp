#include "analysis/result.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tokwatt::analysis {

std::string TurnFigures::name() const {
  return to_turn > from_turn ? formatted("{}-{}", from_turn, to_turn) : std::to_string(from_turn);
}

bool LevelResult::energy_is_as_it_happened() const {
  if (!energy) return false;
  return embeddings ? energy->j_per_request && !energy->at_rate.j_per_request
                    : energy->j_per_token && !energy->at_rate.j_per_token;
}

bool LevelResult::valid() const { return !conditions.empty() && std::ranges::all_of(conditions, &Condition::met); }

bool RunResult::valid() const { return whole && !levels.empty() && std::ranges::all_of(levels, &LevelResult::valid); }

const char* rate_unit(const Traffic& traffic) { return traffic.conversations ? "conv/s" : "req/s"; }

std::string traffic_name(const Traffic& traffic) {
  if (traffic.rate) return formatted("{:g} {}", *traffic.rate, rate_unit(traffic));
  return traffic.concurrency ? formatted("concurrency {}", *traffic.concurrency) : "trace";
}

std::string level_name(const Level& level) {
  return (level.label.empty() ? "" : printable(level.label, 40) + ", ") + traffic_name(level.traffic);
}

}  // namespace tokwatt::analysis

#pragma once

#include <optional>

#include "analysis/metering.hpp"
#include "analysis/result.hpp"
#include "stats/curve.hpp"

// J/token and its interval from one run. docs/method.md gives the method.
namespace tokwatt::analysis {

/// The most batches that a span is cut into, and the fewest that give an interval.
inline constexpr int most_batches = 10;
inline constexpr int fewest_batches = 3;

/// Joules over tokens as they happened, with an interval by batch means. Unknown when no token came.
std::optional<Figure> j_per_token(const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                                  Span span);

struct Estimate {
  AtRate at_rate;
  double tokens_per_s = 0;  ///< the load that it is for
  double w_per_token_per_s = 0;

  /// The J/token of a part of the span, moved along the same line to the same load.
  [[nodiscard]] double adjusted(double power_w, double part_tokens_per_s) const {
    return (power_w + w_per_token_per_s * (tokens_per_s - part_tokens_per_s)) / tokens_per_s;
  }
};

/// What an interval allows for besides the noise inside its span.
struct Allowances {
  bool drift = true;                ///< as the dies' temperatures and the time before the span show it
  std::optional<double> precision;  ///< the half-width at which the span was to end, if its length was not fixed
  bool idle_share = false;          ///< also takes out the luck of how long the server stood idle, where that is known
};

/// J/token at exactly the offered load.
Estimate estimate_at_rate(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span,
                          const Allowances& allowances = {});

}  // namespace tokwatt::analysis

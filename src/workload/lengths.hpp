#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tokwatt::workload {

inline constexpr int max_length_tokens = 2'000'000;

/// A distribution of token counts, as a table, so that its true mean is known whatever was cut off its tails.
struct Lengths {
  int low = 256;
  std::vector<double> cumulative = {1};  ///< the share of draws that are at most low, low + 1, ...

  static Lengths fixed(int tokens) { return {.low = tokens}; }
  static Lengths uniform(int low, int high);

  [[nodiscard]] int high() const { return low + static_cast<int>(cumulative.size()) - 1; }
  [[nodiscard]] double mean() const;
  /// `share` is from 0 up to 1.
  [[nodiscard]] int quantile(double share) const;
  [[nodiscard]] double share_above(int length) const;
};

/// A distribution of times, in steps too small to matter.
struct Durations {
  Lengths steps = Lengths::fixed(1);
  double step_s = 0;

  static Durations fixed(double seconds) { return {.step_s = seconds}; }

  [[nodiscard]] double mean_s() const { return steps.mean() * step_s; }
  [[nodiscard]] double quantile_s(double share) const { return steps.quantile(share) * step_s; }
};

/// What a flag counts, and how many it may.
struct Counted {
  std::string_view unit = "tokens";
  int least = 1;
  int most = max_length_tokens;
};

inline constexpr Counted counted_turns{.unit = "turns", .most = 10'000};
inline constexpr Counted counted_optional_tokens{.least = 0};

/// "256", "uniform:LOW:HIGH", "normal:MEAN:SD[:MAX]", "lognormal:MEAN:SD[:MAX]" or "exponential:MEAN[:MAX]".
/// Throws InputError naming `flag`.
Lengths parse_lengths(std::string_view text, const std::string& flag, const Counted& counted = {});

/// The same forms, in seconds.
Durations parse_durations(std::string_view text, const std::string& flag);

}  // namespace tokwatt::workload

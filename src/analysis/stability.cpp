#include <algorithm>
#include <cmath>

#include "analysis/judges.hpp"
#include "analysis/plateau.hpp"
#include "analysis/shift.hpp"
#include "analysis/traffic.hpp"
#include "analysis/verdict.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr int consecutive_windows = 3;

/// The published rule looks at the last three windows. The figures use them all, so all must agree as well.
std::optional<double> cov_across(const std::vector<WindowResult>& windows,
                                 std::optional<double> WindowResult::* figure) {
  std::vector<double> values;
  for (const WindowResult& window : windows) {
    if (window.span.seconds() < 0.9 * windows.front().span.seconds()) continue;
    if (!(window.*figure)) return std::nullopt;
    values.push_back(*(window.*figure));
  }
  const std::vector<double> last(values.end() - std::min<std::ptrdiff_t>(consecutive_windows, std::ssize(values)),
                                 values.end());
  return std::max(stats::coefficient_of_variation(values), stats::coefficient_of_variation(last));
}

constexpr const char* unsteady_remedy =
    "Something changed during the level. Look at its trace with `tokwatt report`, and measure again.";

void judge_one_window(LevelResult& result, const Metering& metering, const stats::Curve& tokens, double tolerance) {
  const std::optional<Plateau> plateau =
      plateau_over(metering, tokens, result.windows.front().span, consecutive_windows);
  if (!plateau) return;
  result.stability.load_adjusted_cov = plateau->cov;
  const bool level = plateau->level(tolerance, 4);
  result.require(
      "stable", level,
      formatted("one window, so the published rule does not apply; across its thirds the load-adjusted CoV is {:.3f}{}",
                plateau->cov, level && plateau->cov > tolerance ? ", which is within its noise" : ""),
      unsteady_remedy);
}

/// A change that came after the warm-up and stayed is in every window, so only the warm-up's end can show it.
std::optional<Shift> shift_since_warmup(const LevelResult& result, const LevelData& data) {
  constexpr double compared_s = 45;
  const std::optional<Warmup>& warmup = result.level.warmup;
  if (!warmup || warmup->seconds < 2 * compared_s) return std::nullopt;
  const double warm_s = result.level.start_s + warmup->seconds;
  const Span span{warm_s - compared_s, result.measured().to_s};
  const Metering metering = meter(data, main_kind(data), span);
  if (!std::ranges::all_of(metering.devices, &DeviceEnergy::continuous)) return std::nullopt;
  const std::optional<Shift> shift = find_shift(data, metering, received_tokens(data, span), span);
  return shift && shift->lasting && shift->span.from_s > warm_s - compared_s / 4 ? shift : std::nullopt;
}

/// In a level's first minute and a half, the die's warming may move the power by several percent.
bool is_intolerable(const Shift& shift, double tolerance, const LevelResult& result) {
  const bool warming = result.measured().from_s < result.level.start_s + 90;
  return std::abs(shift.size) > tolerance * (shift.abrupt ? 0.5 : warming ? 2 : 1);
}

}  // namespace

void judge_stability(LevelResult& result, const Metering& metering, const stats::Curve& tokens, double tolerance) {
  if (!result.energy || !result.energy->j_per_token) return;
  const auto whole = std::ranges::count_if(result.windows, [&](const WindowResult& window) {
    return window.span.seconds() >= 0.9 * result.windows.front().span.seconds();
  });
  if (whole < 2) return judge_one_window(result, metering, tokens, tolerance);

  Stability& stability = result.stability;
  stability.cov = cov_across(result.windows, &WindowResult::j_per_token);
  stability.load_adjusted_cov = cov_across(result.windows, &WindowResult::j_per_token_at_rate);
  stability.passed = stability.cov && *stability.cov <= tolerance;
  std::string detail = stability.cov ? formatted("J/token has a CoV of {:.3f} across {} windows; the limit is {:g}",
                                                 *stability.cov, whole, tolerance)
                                     : "a window received no token";
  const bool counting_noise =
      !*stability.passed && stability.load_adjusted_cov && *stability.load_adjusted_cov <= tolerance;
  if (counting_noise) {
    detail += formatted(". The cause is counting noise in the arrivals: adjusted for load, the CoV is {:.3f}",
                        *stability.load_adjusted_cov);
  }
  result.require("stable", *stability.passed, detail,
                 counting_noise ? "Use j_per_token_at_rate, which is free of that noise. For a valid level, lengthen "
                                  "--window or use --precision."
                                : unsteady_remedy);
}

void judge_steadiness(LevelResult& result, const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                      double tolerance) {
  judge_stability(result, metering, tokens, tolerance);
  const auto stable = std::ranges::find(result.conditions, "stable", &Condition::name);
  if (stable == result.conditions.end()) return;
  const auto intolerable = [&](const std::optional<Shift>& shift) {
    return shift && is_intolerable(*shift, tolerance, result);
  };
  std::optional<Shift> shift = find_shift(data, metering, tokens, result.measured());
  if (!intolerable(shift)) shift = shift_since_warmup(result, data);
  if (!intolerable(shift)) return;
  const std::string detail = formatted(
      "from {:.0f} to {:.0f} s the same work took {:.1f} % {} energy than {}", shift->span.from_s, shift->span.to_s,
      100 * std::abs(shift->size), shift->size > 0 ? "more" : "less", shift->lasting ? "before" : "before and after");
  *stable = {"stable", false, stable->met ? detail : stable->detail + ". And " + detail, unsteady_remedy};
}

}  // namespace tokwatt::analysis

#include "analysis/window_study.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/embeddings.hpp"
#include "analysis/latency.hpp"
#include "analysis/published_ratio.hpp"
#include "analysis/traffic.hpp"
#include "base/format.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double rise_block_s = 10;
constexpr double longest_rise_s = 300;

/// The CoV of every run of `run` consecutive blocks. Unknown where a block has no J/token.
std::vector<std::optional<double>> running_covs(const PublishedRatio& ratio, Span span, double block_s, int run) {
  std::vector<std::optional<double>> covs;
  std::vector<double> recent;
  const auto blocks = static_cast<std::int64_t>(span.seconds() / block_s + 1e-6);
  for (std::int64_t block = 0; block < blocks; ++block) {
    const double from_s = span.from_s + static_cast<double>(block) * block_s;
    const std::optional<double> j_per_token = ratio.j_per_token({from_s, from_s + block_s});
    if (std::ssize(recent) == run) recent.erase(recent.begin());
    if (j_per_token) {
      recent.push_back(*j_per_token);
    } else {
      recent.clear();
    }
    if (block + 1 >= run)
      covs.push_back(std::ssize(recent) == run ? stats::coefficient_of_variation(recent) : std::nullopt);
  }
  return covs;
}

/// All of them, unless there is none or one is unknown.
std::optional<std::vector<double>> all_known(const std::vector<std::optional<double>>& values) {
  std::vector<double> known;
  for (const std::optional<double>& value : values) {
    if (!value) return std::nullopt;
    known.push_back(*value);
  }
  return known.empty() ? std::nullopt : std::optional(known);
}

Variability variability_at(double seconds, const PublishedRatio& ratio, Span span, const WindowRules& rules) {
  const auto placements = running_covs(ratio, span, seconds / rules.sub_windows, rules.sub_windows);
  Variability variability{.seconds = seconds, .placements = static_cast<int>(placements.size())};
  if (placements.empty()) return variability;
  const auto passing =
      std::ranges::count_if(placements, [&](std::optional<double> cov) { return cov && *cov <= rules.tolerance; });
  variability.share_passing = static_cast<double>(passing) / variability.placements;
  if (const auto covs = all_known(placements)) {
    variability.mean_cov = stats::mean(*covs);
    variability.max_cov = std::ranges::max(*covs);
  }
  if (const auto covs = all_known(running_covs(ratio, span, seconds, rules.consecutive_windows))) {
    variability.consecutive_cov = std::ranges::max(*covs);
  }
  return variability;
}

/// The shortest duration from which on `figure` is within the tolerance.
std::optional<double> floor_of(std::vector<Variability> by_duration, std::optional<double> Variability::* figure,
                               double tolerance) {
  std::ranges::sort(by_duration, std::greater(), &Variability::seconds);
  std::optional<double> floor_s;
  for (const Variability& variability : by_duration) {
    if (variability.placements == 0 && !(variability.*figure)) continue;
    if (!(variability.*figure) || *(variability.*figure) > tolerance) break;
    floor_s = variability.seconds;
  }
  return floor_s;
}

/// The start of the first 10 s in which power is within the tolerance of what the same load draws a little later.
/// Comparing with the minute after, and not with the end of the level, keeps the die's slow warming out of it.
std::optional<double> rise_time_s(const LevelData& data, double tolerance) {
  constexpr int later_blocks = 6;
  const Span opening = under_traffic(data, {data.level.start_s, data.level.start_s + longest_rise_s});
  const int count = static_cast<int>(opening.seconds() / rise_block_s);
  const Metering metering = meter(data, main_kind(data), opening);
  if (!metering.covers() || metering.update_period_s() > rise_block_s / 2) return std::nullopt;
  for (int block = 0; block + later_blocks < count; ++block) {
    const Span early{opening.from_s + block * rise_block_s, opening.from_s + (block + 1) * rise_block_s};
    const Span later{early.to_s, early.to_s + later_blocks * rise_block_s};
    // Arrivals are the load here, as too few tokens is just what a batch that is still filling gives.
    std::vector<double> arrivals;
    for (int later_block = 0; later_block < 2 * later_blocks; ++later_block) {
      const double from_s = later.from_s + later_block * rise_block_s / 2;
      arrivals.push_back(2 * static_cast<double>(requests_due(data, {from_s, from_s + rise_block_s / 2}).size()));
    }
    const stats::Line response = stats::fit_line(arrivals, metering.powers_w(later, 2 * later_blocks));
    const double load = static_cast<double>(requests_due(data, early).size());
    const double expected_w = response.slope > 0 ? response.at(load) : response.mean_y;
    const double noise_w = std::sqrt(*stats::sample_variance(response.residuals) / 2);
    if (metering.power_w(early) >= expected_w - std::max(tolerance * response.mean_y, 2 * noise_w))
      return block * rise_block_s;
  }
  return std::nullopt;
}

OperatingPoint operating_point(const LevelData& data, const PublishedRatio& ratio, Span span) {
  const std::optional<Latency> e2e = latencies(data, span).e2e;
  const bool answered = !has_embeddings(data);
  return {.achieved_rate = ratio.requests(span) / span.seconds(),
          .output_tokens_per_s = answered ? ratio.tokens(span) / span.seconds() : 0,
          .p50_latency_s = e2e ? std::optional(e2e->p50.value / 1000) : std::nullopt,
          .mean_power_w = ratio.metering().covers() ? std::optional(ratio.metering().power_w(span)) : std::nullopt,
          .j_per_token = answered ? ratio.j_per_token(span) : std::nullopt};
}

/// What is left of the level's traffic after its warm-up.
Span capture_of(const LevelData& data, const WindowRules& rules) {
  const Level& level = data.level;
  const bool warmed = level.warmup && level.warmup->seconds > 0;
  const double from_s = level.start_s + (warmed ? level.warmup->seconds : rules.warmup_s);
  if (level.windows.empty()) return under_traffic(data, {from_s, data.end_s});
  return under_traffic(data, {std::max(from_s, level.windows.front().from_s), level.windows.back().to_s});
}

/// The largest of each rate's figure, unknown if any is.
std::optional<double> worst(const std::vector<WindowRate>& rates, std::optional<double> WindowRate::* figure) {
  std::vector<std::optional<double>> values;
  for (const WindowRate& rate : rates) values.push_back(rate.*figure);
  const auto known = all_known(values);
  return known ? std::optional(std::ranges::max(*known)) : std::nullopt;
}

void examine_default(WindowStudy& study) {
  const double tolerance = study.rules.tolerance;
  for (const WindowRate& rate : study.rates) {
    const auto at = std::ranges::find(rate.durations, *study.window_s, &Variability::seconds);
    if (at == rate.durations.end() || !at->mean_cov) continue;
    if (at->consecutive_cov) {
      study.consecutive_passed = study.consecutive_passed.value_or(true) && *at->consecutive_cov <= tolerance;
    }
    if (*at->mean_cov <= 0.9 * tolerance && at->max_cov.value_or(0) <= tolerance) continue;
    study.borderline = true;
    std::string note = formatted("{:g} s is borderline at {}: the mean CoV is {:.4f}", *study.window_s,
                                 level_name(rate.level), *at->mean_cov);
    if (at->max_cov && at->share_passing) {
      note += formatted(", the worst {:.4f}, and {:.0f} % of placements pass", *at->max_cov, 100 * *at->share_passing);
    }
    if (rate.robust_floor_s > study.window_s)
      note += formatted(". Every placement passes from {:g} s", *rate.robust_floor_s);
    study.disclosure.warnings.push_back({"window_borderline", note + "."});
  }
}

}  // namespace

std::optional<double> window_floor(const std::vector<Variability>& by_duration, double tolerance) {
  return floor_of(by_duration, &Variability::mean_cov, tolerance);
}

WindowRate slice_level(const LevelData& data, const WindowRules& rules, std::optional<Span> span) {
  WindowRate rate{.level = data.level, .span = span ? under_traffic(data, *span) : capture_of(data, rules)};
  const PublishedRatio ratio(data, rate.span);
  for (const double seconds : rules.durations_s)
    rate.durations.push_back(variability_at(seconds, ratio, rate.span, rules));
  rate.rise_s = rise_time_s(data, rules.tolerance);
  if (rate.span.seconds() > 0) rate.point = operating_point(data, ratio, rate.span);
  return rate;
}

WindowStudy conclude_window_study(std::vector<WindowRate> rates, const WindowRules& rules) {
  WindowStudy study{.rules = rules, .rates = std::move(rates)};
  for (WindowRate& rate : study.rates) {
    rate.floor_s = window_floor(rate.durations, rules.tolerance);
    rate.robust_floor_s = floor_of(rate.durations, &Variability::max_cov, rules.tolerance);
    if (rate.floor_s) continue;
    study.disclosure.warnings.push_back(
        {"no_window_floor",
         formatted("At {}, no duration that fits into the {:.0f} s captured is stable, so there is no default. "
                   "Capture for longer.",
                   level_name(rate.level), rate.span.seconds())});
  }
  study.window_s = worst(study.rates, &WindowRate::floor_s);
  study.ramp_s = worst(study.rates, &WindowRate::rise_s);
  if (study.window_s) examine_default(study);
  return study;
}

WindowStudy study_window(const std::vector<const recording::Recording*>& recordings, const WindowRules& rules,
                         std::optional<Span> span) {
  std::vector<WindowRate> rates;
  const Disclosure disclosure = study_each_level(
      recordings, span, [&](const LevelData& data) { return rates.emplace_back(slice_level(data, rules, span)).span; });
  const std::vector<std::size_t> sources = sources_of_levels(recordings, span);
  for (std::size_t at = 0; at < rates.size(); ++at) rates[at].source = sources.at(at);
  WindowStudy study = conclude_window_study(std::move(rates), rules);
  study.disclosure.add(disclosure);
  return study;
}

}  // namespace tokwatt::analysis

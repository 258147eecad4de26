#include "analysis/estimator.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/build_up.hpp"
#include "analysis/idle_share.hpp"
#include "analysis/offered.hpp"
#include "analysis/student.hpp"
#include "analysis/traffic.hpp"
#include "analysis/wander.hpp"
#include "base/format.hpp"
#include "stats/series.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr int blocks = 120;
constexpr int most_cosines = 10;
constexpr int fewest_cosines = 4;
constexpr double history_s = 90;  // what the gate has judged when it opens
constexpr double least_history_s = 15;
/// A conversation ties together moments that are many latencies apart, which only a few long parts of a span show.
constexpr int long_batches = 5;

/// A level that stops as soon as its interval is narrow tends to stop when the noise happens to look small.
/// Drawing its interval at this level gives back the coverage that the choice costs.
constexpr double confidence_on_precision = 0.97;

/// Power drops to idle whenever the last request leaves. At some loads that is rare, so that a span may see none of it
/// and look far quieter than it is. This is that noise from theory: the deviation of the busy share of an M/D/infinity
/// queue that the count of arrivals leaves unexplained, times the step in power that the fitted line implies.
double idle_bend_error_w(const LevelData& data, Span span, const stats::ControlVariate& fit, double tokens_per_s,
                         std::optional<double> idle_w) {
  const Traffic& traffic = data.level.traffic;
  if (!idle_w || !traffic.burstiness || *traffic.burstiness > 1) return 0;
  const double requests_per_s = *traffic.requests_per_s();
  const double in_service = requests_per_s * mean_latency_s(data, span).value_or(0);
  const double idle_share = std::exp(-in_service);
  const double overlap_share = 1 - idle_share - in_service * idle_share;
  if (overlap_share < 1e-6 || fit.value <= *idle_w) return 0;
  const double intercept_w = fit.value - fit.slope * tokens_per_s - *idle_w;
  const double step_w = std::clamp(intercept_w / overlap_share, 0.0, (fit.value - *idle_w) / (1 - idle_share));
  const double variance_per_arrival = 2 * idle_share * overlap_share - std::pow(in_service * idle_share, 2);
  return step_w * std::sqrt(std::max(variance_per_arrival, 0.0) / (requests_per_s * span.seconds()));
}

std::optional<std::string> why_not(const LevelData& data, const Metering& metering, Span span) {
  const Traffic& traffic = data.level.traffic;
  if (is_timed_trace(traffic)) return "a timed trace has no one offered rate";
  if (has_conversations(data) && span.seconds() <= 0) return "the conversations had not built up while more arrived";
  const RequestCounts counts = count_outcomes(requests_due(data, span));
  if (counts.ok == 0) return "no request succeeded";
  if (static_cast<double>(counts.failed) > max_failed_share * static_cast<double>(counts.total())) {
    return "the server does not keep up: more than 1 % of requests failed";
  }
  if (traffic.rate) {
    if (const Queue queue = judge_queue(data, span); queue.growing) return queue.detail;
    if (std::optional<std::string> mismatch = arrival_mismatch(data, span)) return mismatch;
  }
  if (batches_in(data, span, metering.update_period_s(), most_batches) < fewest_batches) {
    return formatted("{:.3g} s is too short for an interval: it takes {} requests, and {} times their latency",
                     span.seconds(), 2 * fewest_batches, fewest_batches);
  }
  return std::nullopt;
}

Estimate none(std::string reason) { return {.at_rate = {.reason = std::move(reason)}}; }

stats::StandardError batch_error(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span,
                                 int most = most_batches) {
  const int batches = batches_in(data, span, metering.update_period_s(), most);
  return stats::ratio_error(metering.powers_w(span, batches), tokens.rates(span.from_s, span.to_s, batches));
}

/// An estimate before its interval is drawn. Of several accounts of its noise, the widest counts.
struct Fit {
  Estimate estimate;
  double j_per_token = 0;
  std::vector<stats::StandardError> noise;
};

Fit in_closed_loop(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span) {
  std::vector noise{batch_error(data, metering, tokens, span)};
  if (has_conversations(data)) noise.push_back(batch_error(data, metering, tokens, span, long_batches));
  return {{.at_rate = {.method = "batch_means"}}, metering.joules(span) / tokens.gain(span.from_s, span.to_s), noise};
}

Fit in_open_loop(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span,
                 const Allowances& allowances) {
  const std::optional<Mean> length = mean_length(data, span);
  if (!length || length->value <= 0) return {none("too few requests ended to know their mean length")};
  const std::optional<Mean> turns = mean_turns(data, span);
  if (!turns) return {none("too few conversations ended to know their mean number of turns")};
  const Mean yield = times(*length, *turns);
  const double offered = *data.level.traffic.rate * yield.value;
  const int cosines = std::max(fewest_cosines, batches_in(data, span, metering.update_period_s(), most_cosines));
  const std::optional<EvenlyIdle> even =
      allowances.idle_share ? with_true_idle_share(data, metering, tokens, span, blocks) : std::nullopt;
  const std::vector<double> power_w = even ? even->power_w : metering.powers_w(span, blocks);
  const std::vector<double> tokens_per_s = tokens.rates(span.from_s, span.to_s, blocks);
  const stats::ControlVariate fit = stats::control_variate(power_w, tokens_per_s, offered, cosines);
  if (fit.value <= 0) return {none("power does not follow the load")};

  // A longer mean answer would raise the tokens in proportion, but the power only along the line.
  const double fixed_w = std::abs(fit.value - fit.slope * offered);
  const stats::StandardError means_error = combined({fixed_w * yield.error.value / yield.value, yield.error.freedom},
                                                    {even ? even->error_w : 0, known_freedom});
  const double bend_error_w = even ? 0 : idle_bend_error_w(data, span, fit, offered, metering.idle_w());
  std::vector noise{combined(fit.error, means_error), combined({bend_error_w, known_freedom}, means_error)};
  if (fit.slow_error) noise.push_back(combined(*fit.slow_error, means_error));
  if (has_conversations(data) && cosines > long_batches)
    noise.push_back(combined(stats::control_variate(power_w, tokens_per_s, offered, long_batches).error, means_error));
  for (stats::StandardError& error : noise) error.value /= offered;
  return {{{.method = "control_variate"}, offered, fit.slope}, fit.value / offered, noise};
}

/// A span cannot see a change that is slower than itself, but the time before it can. This is the part of the step
/// from then to now that noise does not explain.
double drift_j_per_token(const LevelData& data, DeviceKind kind, Span span, const Fit& fit) {
  const double filled_s = data.level.start_s + std::max({least_history_s, build_up_seconds(data),
                                                         2 * mean_latency_s(data, span).value_or(0)});
  const Span before{std::max(filled_s, span.from_s - history_s), span.from_s};
  if (before.seconds() < least_history_s) return 0;
  const Metering metering = meter(data, kind, before);
  const double tokens_per_s = received_tokens(data, before).rate(before.from_s, before.to_s);
  if (!metering.covers() || tokens_per_s <= 0) return 0;
  const double power_w = metering.power_w(before);
  const double then = data.level.traffic.rate ? fit.estimate.adjusted(power_w, tokens_per_s) : power_w / tokens_per_s;
  const double noise = std::ranges::max(fit.noise, {}, &stats::StandardError::value).value;
  const double step_variance = noise * noise * (1 + span.seconds() / before.seconds());
  return std::sqrt(std::max(0.0, std::pow(then - fit.j_per_token, 2) - 2 * step_variance));
}

double margin_at(double level, const Fit& fit, double drift) {
  double noise_margin = 0;
  for (const stats::StandardError& error : fit.noise) noise_margin = std::max(noise_margin, half_width(error, level));
  return std::hypot(noise_margin, half_width({drift, known_freedom}, level));
}

}  // namespace

std::optional<Figure> j_per_token(const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                                  Span span) {
  const double count = tokens.gain(span.from_s, span.to_s);
  if (count <= 0) return std::nullopt;
  Figure figure{metering.joules(span) / count};
  if (batches_in(data, span, metering.update_period_s(), most_batches) >= fewest_batches) {
    const double wander_margin = half_width({figure.value * wander_share(data, metering, span), known_freedom});
    figure.interval =
        around(figure.value, std::hypot(half_width(batch_error(data, metering, tokens, span)), wander_margin));
  }
  return figure;
}

Estimate estimate_at_rate(const LevelData& data, const Metering& metering, const stats::Curve& tokens, Span span,
                          const Allowances& allowances) {
  span = under_steady_traffic(data, span);
  if (std::optional<std::string> reason = why_not(data, metering, span)) return none(std::move(*reason));
  if (tokens.gain(span.from_s, span.to_s) <= 0) return none("no token was received");
  Fit fit = data.level.traffic.rate ? in_open_loop(data, metering, tokens, span, allowances)
                                    : in_closed_loop(data, metering, tokens, span);
  if (fit.noise.empty()) return fit.estimate;
  const DeviceKind kind = metering.devices.front().trace->device.kind;
  // These are two accounts of the same slow change.
  const double drift = allowances.drift ? std::max(drift_j_per_token(data, kind, span, fit),
                                                   fit.j_per_token * wander_share(data, metering, span))
                                        : 0;
  double margin = margin_at(confidence, fit, drift);
  // Far from the precision, on either side, luck had no say in when the level stopped.
  const double wanted = allowances.precision.value_or(0) * fit.j_per_token;
  if (margin > wanted / 2 && margin <= wanted) margin = margin_at(confidence_on_precision, fit, drift);
  fit.estimate.at_rate.j_per_token = around(fit.j_per_token, margin);
  return fit.estimate;
}

}  // namespace tokwatt::analysis

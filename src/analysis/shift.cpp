#include "analysis/shift.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "analysis/build_up.hpp"
#include "analysis/stretches.hpp"
#include "analysis/student.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr int most_shift_blocks = 40;
constexpr int fewest_shift_blocks = 6;
constexpr double least_effect = 0.015;
/// Hundreds of stretches are tried, so one has to be this unlikely by chance.
constexpr double shift_confidence = 1 - 2e-5;
/// A ramp, a wave or an exponential gives a step of at most about four times the scatter about it.
constexpr double abrupt_deviations = 6;

/// The power's response to load, from the steps between blocks, of which a shift spoils only two.
double response_to_load(const std::vector<double>& power_w, const std::vector<double>& load) {
  std::vector<double> slopes;
  const double mean_step = std::sqrt(*stats::sample_variance(load));
  for (std::size_t at = 1; at < load.size(); ++at) {
    const double step = load[at] - load[at - 1];
    if (std::abs(step) > mean_step / 2) slopes.push_back((power_w[at] - power_w[at - 1]) / step);
  }
  return stats::percentile(std::move(slopes), 0.5).value_or(0);
}

/// Each block's power that its tokens do not explain, over the mean power.
/// In a closed loop the server sets the pace, so fewer tokens for the same power are a change too.
std::vector<double> unexplained_power(const std::vector<double>& power_w, const std::vector<double>& load,
                                      bool closed) {
  const double mean_w = *stats::mean(power_w);
  const double proportional = mean_w / *stats::mean(load);
  const double slope = closed ? proportional : std::clamp(response_to_load(power_w, load), 0.0, proportional);
  std::vector<double> residuals(load.size());
  for (std::size_t at = 0; at < load.size(); ++at) residuals[at] = (power_w[at] - slope * load[at]) / mean_w;
  const double mean = *stats::mean(residuals);
  for (double& residual : residuals) residual -= mean;
  return residuals;
}

struct Split {
  int first = 0;
  int count = 0;
  double contrast = 0;
  double explained = 0;  ///< of the sum of squares
};

/// The run of blocks whose mean differs most surely from the rest's. The residuals add up to 0.
Split best_split(const std::vector<double>& residuals) {
  const int blocks = static_cast<int>(residuals.size());
  Split best;
  for (int first = 0; first < blocks; ++first) {
    double sum = 0;
    for (int count = 1; first + count <= blocks && count < blocks; ++count) {
      sum += residuals[first + count - 1];
      const double weight = 1.0 / count + 1.0 / (blocks - count);
      if (sum * sum * weight > best.explained) best = {first, count, sum * weight, sum * sum * weight};
    }
  }
  return best;
}

/// By what share the stretch's prompts were longer for their answers than the rest's.
double extra_prompt_share(const LevelData& data, Span stretch, Span span) {
  std::array<double, 2> prompts{};
  std::array<double, 2> answers{};
  for (const Request& request : data.requests) {
    if (request.outcome != Outcome::ok || !request.first_token_s || !span.holds(*request.first_token_s)) continue;
    const std::size_t inside = stretch.holds(*request.first_token_s) ? 1 : 0;
    prompts[inside] += request.input_tokens.value_or(0) - request.cached_tokens.value_or(0);
    answers[inside] += output_tokens(request);
  }
  if (prompts[0] * prompts[1] * answers[0] * answers[1] <= 0) return 0;
  return (prompts[1] / answers[1] - prompts[0] / answers[0]) / ((prompts[0] + prompts[1]) / (answers[0] + answers[1]));
}

/// The most of the energy that the prompts can account for: no prefill outlasts its wait for a first token.
double prompts_share(const LevelData& data, Span span) {
  double waits_s = 0;
  for (const Request& request : requests_due(data, span))
    waits_s += request.first_token_s.value_or(request.due_s) - request.due_s;
  const double busy_s = seconds_within(open_stretches(data), span);
  return busy_s > 0 ? std::clamp(1.5 * waits_s / busy_s, 0.25, 1.0) : 1;
}

/// In an open loop power rises with the first open request far more than with the next, so a stretch that had more or
/// less load than the rest lies off the line. The bend is slight near the mean, or if the server is never idle.
double explained_by_bend(const LevelData& data, const stats::Curve& tokens, Span stretch, Span span) {
  const double all = tokens.gain(span.from_s, span.to_s);
  const double inside = tokens.gain(stretch.from_s, stretch.to_s);
  const double extra_per_s = inside / stretch.seconds() - (all - inside) / (span.seconds() - stretch.seconds());
  const bool ever_idle = seconds_within(open_stretches(data), span) < 0.99 * span.seconds();
  const double extra = std::abs(extra_per_s) / (all / span.seconds());
  return extra * (ever_idle ? std::min(1.0, 0.2 + extra) : 0.2);
}

/// A closed loop may run in waves, of which a stretch can hold a part more than its share: the prefill, or the late
/// tokens that a longer context slows.
double explained_by_waves(const LevelData& data, Span stretch, Span span) {
  std::vector<double> uneven_s;
  for (const Request& request : requests_due(data, span)) {
    if (!request.first_token_s || !request.done_s) continue;
    uneven_s.push_back(2 * (*request.first_token_s - request.due_s) +
                       0.15 * (*request.done_s - *request.first_token_s));
  }
  return stats::mean(uneven_s).value_or(0) / std::min(stretch.seconds(), span.seconds() - stretch.seconds());
}

/// Clients that think drift in and out of step, and a token costs less while their turns happen to share a batch.
double explained_by_overlap(const LevelData& data, Span stretch, Span span) {
  if (!has_conversations(data)) return 0;
  std::vector<Span> turns;
  for (const Request& request : data.requests) turns.push_back({request.due_s, closed_s(request, data)});
  const std::vector<Span> busy = open_stretches(data);
  const double busy_inside_s = seconds_within(busy, stretch);
  const double busy_outside_s = seconds_within(busy, span) - busy_inside_s;
  if (busy_inside_s <= 0 || busy_outside_s <= 0) return 0;
  const double batch_inside = seconds_within(turns, stretch) / busy_inside_s;
  const double batch_outside = (seconds_within(turns, span) - seconds_within(turns, stretch)) / busy_outside_s;
  return std::abs(std::log(batch_inside / batch_outside));
}

}  // namespace

std::optional<Shift> find_shift(const LevelData& data, const Metering& metering, const stats::Curve& tokens,
                                Span span) {
  const Traffic& traffic = data.level.traffic;
  if (is_timed_trace(traffic)) return std::nullopt;
  // While the batch fills or empties, a token does cost more.
  span = under_steady_traffic(data, span);
  span.from_s = std::max(span.from_s, data.level.start_s + 1 + 2 * mean_latency_s(data, span).value_or(0));
  if (span.seconds() <= 0 || tokens.gain(span.from_s, span.to_s) <= 0) return std::nullopt;
  const int blocks = batches_in(data, span, std::max(1.0, 2 * metering.update_period_s()), most_shift_blocks);
  if (blocks < fewest_shift_blocks || metering.joules(span) <= 0) return std::nullopt;

  const std::vector<double> residuals =
      unexplained_power(metering.powers_w(span, blocks), tokens.rates(span.from_s, span.to_s, blocks), !traffic.rate);
  const Split split = best_split(residuals);
  if (split.count == 0) return std::nullopt;
  const double squares = std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  const double scatter = std::sqrt(std::max(0.0, squares - split.explained) / (blocks - 2));
  const double block_s = span.seconds() / blocks;
  const Span stretch{span.from_s + split.first * block_s, span.from_s + (split.first + split.count) * block_s};
  const double sign = std::copysign(1.0, split.contrast);
  const double explained =
      (traffic.rate ? explained_by_bend(data, tokens, stretch, span) : explained_by_waves(data, stretch, span)) +
      explained_by_overlap(data, stretch, span) +
      std::max(0.0, sign * extra_prompt_share(data, stretch, span)) * prompts_share(data, span);
  const double size = std::abs(split.contrast) - explained;
  const double error = scatter * std::sqrt(1.0 / split.count + 1.0 / (blocks - split.count));
  // Of a step from one level to another, either side may be the wrong one.
  const bool at_edge = split.first == 0 || split.first + split.count == blocks;
  const int affected = at_edge ? std::max(split.count, blocks - split.count) : split.count;
  if (size <= half_width({error, blocks - 2.0}, shift_confidence) || size * affected / blocks < least_effect)
    return std::nullopt;
  const bool abrupt = size >= abrupt_deviations * scatter;
  if (split.first == 0) return Shift{{stretch.to_s, span.to_s}, -sign * size, abrupt, true};
  return Shift{stretch, sign * size, abrupt, at_edge};
}

}  // namespace tokwatt::analysis

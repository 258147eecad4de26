#include "analysis/idle_share.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/build_up.hpp"
#include "analysis/traffic.hpp"
#include "stats/summary.hpp"

namespace tokwatt::analysis {
namespace {

constexpr double negligible_idle_share = 0.002;
constexpr double most_pace_cov = 0.1;
constexpr double step_block_s = 3;  // long beside the lag of a power reading
constexpr double step_error_share = 0.1;
constexpr double least_in_service_error = 0.02;

/// The running time for which some request was open.
stats::Curve busy_seconds(const LevelData& data) {
  stats::Curve curve;
  double total_s = 0;
  double busy_until_s = data.level.start_s;
  for (const Request& request : data.requests) {
    const double from_s = std::max(request.due_s, busy_until_s);
    busy_until_s = std::max(busy_until_s, closed_s(request, data));
    if (busy_until_s <= from_s) continue;
    curve.add(from_s, total_s);
    curve.add(busy_until_s, total_s += busy_until_s - from_s);
  }
  return curve;
}

/// The mean number of requests in service at the offered rate, and its relative error.
struct InService {
  double mean = 0;
  double error = 0;
};

/// Unknown if a token's pace varies from request to request, as it does when they wait for each other.
std::optional<InService> in_service_at_rate(const LevelData& data, Span span) {
  std::vector<double> latencies_s;
  std::vector<double> paces_s;
  for (const Request& request : requests_due(data, span)) {
    if (request.outcome != Outcome::ok || !request.done_s || output_tokens(request) <= 0) continue;
    latencies_s.push_back(*request.done_s - request.due_s);
    paces_s.push_back(latencies_s.back() / output_tokens(request));
  }
  const std::optional<double> pace_cov = stats::coefficient_of_variation(paces_s);
  if (!pace_cov || *pace_cov > most_pace_cov) return std::nullopt;
  const double sampling_error =
      stats::coefficient_of_variation(latencies_s).value_or(0) / std::sqrt(static_cast<double>(latencies_s.size()));
  return InService{*data.level.traffic.rate * *stats::mean(latencies_s),
                   std::hypot(sampling_error, *pace_cov, least_in_service_error)};
}

/// The step in power from idle to busy, by least squares on: power above idle = step x busy share + slope x tokens.
std::optional<double> busy_step_w(std::vector<double> power_w, double idle_w, const std::vector<double>& busy,
                                  const std::vector<double>& tokens_per_s) {
  const auto sum = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  for (double& block_w : power_w) block_w -= idle_w;
  const double apart = sum(busy, busy) * sum(tokens_per_s, tokens_per_s);
  const double shared = sum(busy, tokens_per_s);
  // Requests that never overlap make the two the same thing, and a line through the tokens is then exact.
  if (shared * shared >= 0.999 * apart) return std::nullopt;
  const double step_w = (sum(busy, power_w) * sum(tokens_per_s, tokens_per_s) - shared * sum(tokens_per_s, power_w)) /
                        (apart - shared * shared);
  return step_w > 0 ? std::optional(step_w) : std::nullopt;
}

}  // namespace

std::optional<EvenlyIdle> with_true_idle_share(const LevelData& data, const Metering& metering,
                                               const stats::Curve& tokens, Span span, int count) {
  const Traffic& traffic = data.level.traffic;
  const std::optional<double> idle_w = metering.idle_w();
  if (!traffic.rate || traffic.concurrency || traffic.burstiness != 1 || has_conversations(data) || !idle_w ||
      metering.update_period_s() > step_block_s / 2)
    return std::nullopt;
  const std::optional<InService> in_service = in_service_at_rate(data, span);
  if (!in_service || std::exp(-in_service->mean) < negligible_idle_share) return std::nullopt;

  const stats::Curve busy = busy_seconds(data);
  const int steps = std::max(4, static_cast<int>(span.seconds() / step_block_s));
  const std::optional<double> step_w =
      busy_step_w(metering.powers_w(span, steps), *idle_w, busy.rates(span.from_s, span.to_s, steps),
                  tokens.rates(span.from_s, span.to_s, steps));
  if (!step_w) return std::nullopt;

  const double idle_share = std::exp(-in_service->mean);
  EvenlyIdle even{metering.powers_w(span, count)};
  std::ranges::transform(even.power_w, busy.rates(span.from_s, span.to_s, count), even.power_w.begin(),
                         [&](double power_w, double share) { return power_w + *step_w * (1 - idle_share - share); });
  even.error_w = *step_w * std::hypot(idle_share * in_service->mean * in_service->error,
                                      step_error_share * (1 - idle_share - busy.rate(span.from_s, span.to_s)));
  return even;
}

}  // namespace tokwatt::analysis

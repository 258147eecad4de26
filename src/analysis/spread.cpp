#include "analysis/spread.hpp"

#include <algorithm>

namespace tokwatt::analysis {

stats::Curve spread_tokens(const std::vector<Request>& requests, SpreadFrom from) {
  constexpr double briefest_s = 1e-3;
  std::vector<std::pair<double, double>> rate_changes;
  for (const Request& request : requests) {
    const std::optional<double> last_s = request.last_token_s ? request.last_token_s : request.done_s;
    if (!last_s) continue;
    const Compact<double>& begun_s = from == SpreadFrom::sending ? request.sent_s : request.first_token_s;
    const double first_s = std::min(begun_s.value_or(request.due_s), *last_s - briefest_s);
    const double tokens_per_s = output_tokens(request) / (*last_s - first_s);
    rate_changes.emplace_back(first_s, tokens_per_s);
    rate_changes.emplace_back(*last_s, -tokens_per_s);
  }
  std::ranges::sort(rate_changes);
  stats::Curve curve;
  double total = 0;
  double tokens_per_s = 0;
  double since_s = 0;
  for (const auto& [time_s, change] : rate_changes) {
    curve.add(time_s, total += tokens_per_s * (time_s - since_s));
    // Rounding must not leave a trickle of tokens once every answer has ended.
    tokens_per_s = tokens_per_s + change < 1e-6 ? 0 : tokens_per_s + change;
    since_s = time_s;
  }
  return curve;
}

double arrival_dispersion(const Traffic& traffic) { return std::max(1.0, 1 / traffic.burstiness.value_or(1)); }

}  // namespace tokwatt::analysis

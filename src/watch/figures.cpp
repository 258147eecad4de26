#include "watch/figures.hpp"

namespace tokwatt::watch {

Figures figures_of(const Totals& totals, const Prices& prices) {
  if (totals.seconds <= 0) return {};
  Figures figures{.joules = totals.joules,
                  .mean_power_w = totals.joules / totals.seconds,
                  .input_tokens = totals.work.input_tokens,
                  .output_tokens = totals.work.output_tokens,
                  .idle_share = std::max(0.0, 1 - totals.busy_s / totals.seconds),
                  .cached_share = totals.work.cached_share(),
                  .cost = prices.cost(totals.joules),
                  .co2_g = prices.co2_g(totals.joules)};
  if (totals.work.output_tokens <= 0) return figures;
  figures.j_per_token = totals.joules / totals.work.output_tokens;
  figures.cost_per_million_tokens = prices.cost(1e6 * *figures.j_per_token);
  figures.co2_g_per_million_tokens = prices.co2_g(1e6 * *figures.j_per_token);
  return figures;
}

}  // namespace tokwatt::watch

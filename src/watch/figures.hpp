#pragma once

#include <optional>

#include "base/units.hpp"
#include "watch/totals.hpp"

namespace tokwatt::watch {

struct Prices {
  std::optional<double> price_per_kwh;
  std::optional<double> co2_g_per_kwh;
  double pue = 1;  ///< the facility's energy over the equipment's; it scales cost and carbon, never the joules

  [[nodiscard]] std::optional<double> cost(double joules) const { return at(price_per_kwh, joules); }
  [[nodiscard]] std::optional<double> co2_g(double joules) const { return at(co2_g_per_kwh, joules); }

 private:
  [[nodiscard]] std::optional<double> at(std::optional<double> per_kwh, double joules) const {
    return per_kwh ? std::optional(*per_kwh * pue * joules / joules_per_kwh) : std::nullopt;
  }
};

/// What follows from some totals. All is unknown if no time was counted.
struct Figures {
  std::optional<double> joules;
  std::optional<double> mean_power_w;
  std::optional<double> input_tokens;
  std::optional<double> output_tokens;
  std::optional<double> j_per_token;
  std::optional<double> idle_share;  ///< of the time
  std::optional<double> cached_share;
  std::optional<double> cost;
  std::optional<double> co2_g;
  std::optional<double> cost_per_million_tokens;
  std::optional<double> co2_g_per_million_tokens;
};

Figures figures_of(const Totals& totals, const Prices& prices);

}  // namespace tokwatt::watch

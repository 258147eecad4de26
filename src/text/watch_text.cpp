#include "text/watch_text.hpp"

#include "base/format.hpp"
#include "base/units.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

std::string hours_and_minutes(double seconds) {
  const long whole = std::lround(seconds);
  return formatted("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string share_text(std::optional<double> share) { return share ? formatted("{:.1f}%", 100 * *share) : "-"; }

std::string bounds_text(const analysis::Interval& interval, double scale = 1) {
  return formatted("{} ({} to {})", terminal::number(scale * interval.value), terminal::number(scale * interval.low),
                   terminal::number(scale * interval.high));
}

std::string split_table(const watch::EnergySplit& split, double joules) {
  std::vector<terminal::Row> rows{{"Part", "% of the energy (95%)", "Each (95%)", ""}};
  const auto add = [&](const char* part, const auto& part_j, const auto& each, const char* unit) {
    if (part_j) rows.push_back({part, bounds_text(*part_j, 100 / joules), bounds_text(each.value()), unit});
  };
  add("Idle", split.idle_joules, split.idle_power_w, "W");
  add("Input", split.input_joules, split.j_per_uncached_input_token, "J/uncached token");
  add("Output", split.output_joules, split.j_per_output_token, "J/token");
  return (rows.size() > 1 ? "\n" + terminal::table(rows) : "") +
         (split.withheld.empty() ? "" : terminal::wrapped("Not split: ", joined(split.withheld, "; and ") + "."));
}

}  // namespace

std::string watch_line(const watch::Watched& watched, const watch::Prices& prices) {
  using terminal::number;
  const watch::Figures recent = figures_of(watched.ledger.recent(), prices);
  const watch::Figures whole = figures_of(watched.ledger.totals(), prices);
  std::vector<std::string> parts{(watched.simulated ? "simulated " : "") + hours_and_minutes(watched.ledger.seconds()),
                                 number(recent.j_per_token) + " J/token", number(recent.mean_power_w) + " W",
                                 "idle " + share_text(recent.idle_share)};
  if (recent.cached_share) parts.push_back("cached " + share_text(recent.cached_share));
  if (whole.cost) parts.push_back("cost " + number(whole.cost));
  if (whole.co2_g) parts.push_back(number(whole.co2_g) + " g CO2");
  if (watched.ledger.coverage().value_or(1) < 1) parts.push_back("counted " + share_text(watched.ledger.coverage()));
  return joined(parts, "  ");
}

std::string watch_text(const watch::Watched& watched, const watch::Prices& prices, const watch::EnergySplit& split) {
  using terminal::number;
  using terminal::wrapped;
  const watch::Figures figures = figures_of(watched.ledger.credible_totals(), prices);
  std::vector<std::string> names;
  for (const watch::Source& source : watched.ledger.sources(watched.now_s)) names.push_back(source.name);
  std::string text = terminal::simulated_banner(watched.simulated) + wrapped("Watched:   ", joined(names, ", "));
  text += formatted("Time:      {}, of which {} counted\n", hours_and_minutes(watched.ledger.seconds()),
                    share_text(watched.ledger.coverage()));
  if (!figures.joules) return text;
  text += formatted("J/token:   {}\n",
                    figures.j_per_token ? number(figures.j_per_token, 4) : "unknown, as no token was generated");
  text +=
      formatted("Energy:    {} J ({} kWh), a mean of {} W, idle {} of the time\n", number(figures.joules),
                number(*figures.joules / joules_per_kwh), number(figures.mean_power_w), share_text(figures.idle_share));
  text += formatted("Tokens:    {:.0f} out, {:.0f} in{}\n", *figures.output_tokens, *figures.input_tokens,
                    figures.cached_share ? ", " + share_text(figures.cached_share) + " of input cached" : "");
  if (figures.cost) {
    text += formatted("Cost:      {}, or {} a million tokens, at a PUE of {:g}\n", number(figures.cost),
                      number(figures.cost_per_million_tokens), prices.pue);
  }
  if (figures.co2_g) {
    text += formatted("CO2:       {} g, or {} g a million tokens, at a PUE of {:g}\n", number(figures.co2_g),
                      number(figures.co2_g_per_million_tokens), prices.pue);
  }
  return text + split_table(split, *figures.joules) + "A GPU's own sensor may be about 5 % off either way.\n";
}

}  // namespace tokwatt::text

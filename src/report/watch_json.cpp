#include "report/watch_json.hpp"

#include "base/json.hpp"
#include "report/result_json.hpp"

namespace tokwatt::report {
namespace {

Json split_json(const watch::EnergySplit& split) {
  Json json;
  json["idle_power_w"] = interval_json(split.idle_power_w);
  json["idle_joules"] = interval_json(split.idle_joules);
  json["input_joules"] = interval_json(split.input_joules);
  json["output_joules"] = interval_json(split.output_joules);
  json["j_per_uncached_input_token"] = interval_json(split.j_per_uncached_input_token);
  json["j_per_output_token"] = interval_json(split.j_per_output_token);
  json["withheld"] = split.withheld;
  return json;
}

}  // namespace

Json watch_json(const watch::Watched& watched, const watch::Prices& prices, const watch::EnergySplit& split) {
  const watch::Ledger& ledger = watched.ledger;
  const watch::Figures figures = figures_of(ledger.credible_totals(), prices);
  Json json;
  json["simulated"] = watched.simulated;
  json["started_unix_s"] = watched.started_unix_s;
  json["seconds"] = ledger.seconds();
  json["counted_s"] = ledger.totals().seconds;
  json["coverage"] = ledger.coverage();
  for (std::size_t cause = 0; cause < watch::cause_names.size(); ++cause)
    json["uncounted_s"][watch::cause_names.at(cause)] = ledger.uncounted().at(cause).seconds;
  json["joules"] = figures.joules;
  json["mean_power_w"] = figures.mean_power_w;
  json["input_tokens"] = figures.input_tokens;
  json["output_tokens"] = figures.output_tokens;
  json["j_per_token"] = figures.j_per_token;
  json["idle_share"] = figures.idle_share;
  json["cached_share"] = figures.cached_share;
  json["pue"] = prices.pue;
  json["cost"] = figures.cost;
  json["co2_g"] = figures.co2_g;
  json["cost_per_million_tokens"] = figures.cost_per_million_tokens;
  json["co2_g_per_million_tokens"] = figures.co2_g_per_million_tokens;
  json["split"] = split_json(split);
  json["sources"] = Json::array();
  for (const watch::Source& source : ledger.sources(watched.now_s))
    json["sources"].push_back({{"kind", source.kind}, {"name", source.name}, {"up", source.up}});
  return json;
}

}  // namespace tokwatt::report

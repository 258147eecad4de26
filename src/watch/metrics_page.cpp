#include "watch/metrics_page.hpp"

#include "base/format.hpp"
#include "base/version.hpp"

namespace tokwatt::watch {
namespace {

std::string label_value(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : printable(text)) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += byte;
  }
  return quoted + '"';
}

class Page {
 public:
  void family(std::string_view name, std::string_view help) {
    name_ = formatted("tokwatt_{}", name);
    text += formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, name.ends_with("_total") ? "counter" : "gauge");
  }
  void row(const std::string& labels, double value) { text += formatted("{}{{{}}} {}\n", name_, labels, value); }
  /// An unknown is left out.
  void single(std::string_view name, std::string_view help, std::optional<double> value) {
    if (!value) return;
    family(name, help);
    text += formatted("{} {}\n", name_, *value);
  }

  std::string text;

 private:
  std::string name_;
};

}  // namespace

std::string metrics_page(const Watched& watched, const Prices& prices) {
  const Totals& totals = watched.ledger.totals();
  const Work& work = totals.work;
  Page page;
  page.single("energy_joules_total", "Energy of the metered devices in the counted time.", totals.joules);
  page.single("input_tokens_total", "Prompt tokens in the counted time.", work.input_tokens);
  page.single("output_tokens_total", "Generated tokens in the counted time.", work.output_tokens);
  if (work.cache.queries > 0) {
    page.single("prefix_cache_hits_total", "Prompt tokens found in the prefix cache in the counted time.",
                work.cache.hits);
    page.single("prefix_cache_queries_total", "Prompt tokens looked up in the prefix cache in the counted time.",
                work.cache.queries);
  }
  page.single("counted_seconds_total", "Time for which both energy and tokens are known.", totals.seconds);
  page.single("busy_seconds_total", "Counted time in which a request was running.", totals.busy_s);
  page.single("electricity_cost_total", "Cost of the counted energy with the PUE, in the price's currency.",
              prices.cost(totals.joules));
  page.single("co2_grams_total", "CO2 of the counted energy with the PUE.", prices.co2_g(totals.joules));
  page.family("uncounted_seconds_total", "Time left out of every other counter, by its cause.");
  for (std::size_t cause = 0; cause < cause_names.size(); ++cause)
    page.row("cause=" + label_value(cause_names.at(cause)), watched.ledger.uncounted().at(cause).seconds);
  page.family("source_up", "Whether a server or a device is giving readings that can be counted.");
  for (const Source& source : watched.ledger.sources(watched.now_s))
    page.row(formatted("kind={},source={}", label_value(source.kind), label_value(source.name)), source.up ? 1 : 0);
  page.family("build_info", "The version of tokwatt, and whether its figures are simulated.");
  page.row(formatted(R"(version={},simulated="{}")", label_value(version()), watched.simulated), 1);
  return page.text;
}

}  // namespace tokwatt::watch

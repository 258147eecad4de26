#include "text/tune_text.hpp"

#include <algorithm>

#include "base/shell.hpp"
#include "base/text_table.hpp"
#include "text/terminal.hpp"

namespace tokwatt::text {
namespace {

std::string yearly_text(const tune::Yearly& year) {
  const auto range = [](const analysis::Interval& amount, const char* unit) {
    return formatted("{}{} ({} to {})", terminal::number(amount.value), unit, terminal::number(amount.low),
                     terminal::number(amount.high));
  };
  std::string text = "At this load all year, that is " + range(year.kwh, " kWh");
  if (year.co2_kg) text += ", " + range(*year.co2_kg, " kg of CO2");
  text +=
      year.money ? formatted(", or {} at your price.", range(*year.money, "")) : ". --price-per-kwh gives it in money.";
  return terminal::wrapped("", text);
}

std::string tuned_energy_text(const std::optional<analysis::Figure>& figure) {
  return terminal::number(figure ? std::optional(figure->value) : std::nullopt);
}

std::string limit_text(std::optional<double> limit_w) { return limit_w ? formatted("{:g}", *limit_w) : "-"; }

std::string compared_text(const tune::Conclusion& conclusion) {
  std::vector<terminal::Row> rows{
      {"", "limit W", "J/token", "tokens/s", "TTFT p99 ms", "TPOT p99 ms", "in target", "fresh runs"}};
  for (const auto& [name, one] : {std::pair{"baseline", conclusion.baseline}, {"finalist", conclusion.finalist}}) {
    if (!one) continue;
    rows.push_back(
        {name, limit_text(one->power_limit_w), tuned_energy_text(one->j_per_token), terminal::number(one->tokens_per_s),
         terminal::number(one->ttft_p99_ms), terminal::number(one->tpot_p99_ms),
         one->attainment ? formatted("{:.1f}%", 100 * *one->attainment) : "-", std::to_string(one->confirming_runs)});
  }
  return terminal::table(rows);
}

std::string searched_text(const tune::Conclusion& conclusion) {
  std::vector<terminal::Row> rows{{"Stage", "limit W", "J/token", "latency/target", "targets", "flags"}};
  for (const tune::Trial& trial : conclusion.trials) {
    if (trial.stage == tune::Stage::confirm) continue;
    const char* outcome = !trial.level          ? "server failed"
                          : !trial.keeps_up     ? "falls behind"
                          : trial.meets_targets ? "met"
                                                : "missed";
    const int variant = trial.candidate.variant;
    rows.push_back({tune::stage_name(trial.stage), limit_text(conclusion.limit_w_of(trial)),
                    tuned_energy_text(trial.j_per_token), terminal::fixed(trial.strain, 2), outcome,
                    variant == 0 ? "as given" : printable(conclusion.space.changes(variant), 400)});
  }
  return text_table(rows, "lrrrll") + "  latency/target is for the tightest target: over 1 misses it.\n";
}

}  // namespace

std::string tuning_text(const tune::Conclusion& conclusion) {
  std::string text =
      terminal::simulated_banner(conclusion.info.simulated) + terminal::wrapped("", conclusion.summary());
  if (conclusion.yearly) text += yearly_text(*conclusion.yearly);
  if (conclusion.baseline) text += "\n" + compared_text(conclusion);
  if (conclusion.recommends_a_change()) text += "\nTo apply it:\n";
  if (const tune::Words words = conclusion.limit_command(); !words.empty())
    text += formatted("  {}\n  # A reboot undoes that, and so does an idle driver without persistence mode.\n",
                      command_line(words));
  if (const tune::Words words = conclusion.serve_command(); !words.empty())
    text += formatted("  {}\n", command_line(words));
  if (!conclusion.trials.empty()) text += "\n" + searched_text(conclusion);
  return text + terminal::deviations(conclusion.deviations);
}

}  // namespace tokwatt::text

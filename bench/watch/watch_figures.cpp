// watch in virtual time: its memory over a week, and how often its split holds what shorter prompts truly save.
#include <sys/resource.h>

#include <cstdio>

#include "base/format.hpp"
#include "stats/summary.hpp"
#include "watch/energy_split.hpp"
#include "watch/virtual_watch.hpp"

namespace tokwatt::watch {
namespace {

void say(const std::string& line) { std::puts(line.c_str()); }

double peak_mb() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

/// Returns whether the memory stayed flat.
bool watch_a_week() {
  constexpr double day_s = 86'400;
  constexpr int gpus = 8;
  VirtualWatch watch({.kv_blocks = 1000}, 1, gpus);
  const double before_j = watch.world.gpu().true_joules();
  watch.offer(0.2, {.input = workload::Lengths::uniform(64, 2000), .output = workload::Lengths::uniform(16, 200)});
  watch.run_until(day_s);
  const double first_day_mb = peak_mb();
  const Ledger& ledger = watch.end_at(7 * day_s);
  const double truth = gpus * (watch.world.gpu().true_joules() - before_j) /
                       static_cast<double>(watch.world.server().generated_tokens());
  say(formatted(
      "A simulated week of 8 GPUs: {:.1f} MB after a day and {:.1f} MB after seven, with the simulator's own. "
      "{:.3f} % counted, J/token {:+.3f} % from the truth.",
      first_day_mb, peak_mb(), 100 * ledger.coverage().value(),
      100 * (ledger.totals().joules / ledger.totals().work.output_tokens / truth - 1)));
  return peak_mb() <= 1.1 * first_day_mb;
}

void score_split(bool counts_at_end) {
  constexpr double watched_s = 3600;
  constexpr int runs = 30;
  int held = 0;
  std::vector<double> errors;
  std::vector<double> half_widths;
  for (std::uint64_t seed = 2000; seed < 2000 + runs; ++seed) {
    const auto watched_with = [&](double prompt_scale) {
      VirtualWatch watch({.counts_at_end = counts_at_end}, seed);
      offer_changing_traffic(watch, watched_s, seed, prompt_scale);
      return watch.end_at(watched_s);
    };
    const Ledger whole = watched_with(1);
    const Totals less = watched_with(0.5).totals();
    const double saved_j =
        (whole.totals().joules - less.joules) / (whole.totals().work.input_tokens - less.work.input_tokens);
    const auto cost =
        split_energy(whole.totals(), whole.blocks(), whole.update_period_s(), {}).j_per_uncached_input_token;
    if (!cost) continue;
    held += cost->low <= saved_j && saved_j <= cost->high ? 1 : 0;
    errors.push_back(cost->value / saved_j - 1);
    half_widths.push_back(cost->relative_half_width());
  }
  say(
      formatted("Simulated hours, counted {}: {} of {} gave J per input token, and {} of those held what halving the "
                "prompts saves. "
                "Mean error {:+.1f} %, median half-width {:.1f} %.",
                counts_at_end ? "when requests end" : "as they go", errors.size(), runs, held,
                100 * stats::mean(errors).value_or(NAN), 100 * stats::percentile(half_widths, 0.5).value_or(NAN)));
}

}  // namespace
}  // namespace tokwatt::watch

int main(int count, char** words) {
  const std::string part = count > 1 ? words[1] : "";
  const bool flat = part == "split" || tokwatt::watch::watch_a_week();
  for (const bool counts_at_end : {false, true}) {
    if (part != "week") tokwatt::watch::score_split(counts_at_end);
  }
  return flat ? 0 : 1;
}

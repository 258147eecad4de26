#include "watch/energy_split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/student.hpp"
#include "base/format.hpp"
#include "watch/blocks.hpp"

namespace tokwatt::watch {
namespace {

using analysis::Interval;
using Column = std::vector<double>;

constexpr std::size_t coarser_by = 4;
constexpr std::size_t batches = 20;
constexpr std::size_t fewest_rests = 3;
constexpr double least_free_variation = 0.1;
constexpr double widest_part = 0.1;
/// Idle power rises with the die's temperature, which is higher at work than in a long rest.
constexpr double idle_allowance = 0.05;
/// A prompt costs less on a busy GPU, where it takes the place of small decode steps, so its cost is no straight line.
constexpr double bend_allowance = 0.15;

double dot(const Column& a, const Column& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

template <typename Value>
Column column_of(const std::vector<Totals>& blocks, Value value) {
  Column column(blocks.size());
  std::ranges::transform(blocks, column.begin(), value);
  return column;
}

/// Least squares by Gram and Schmidt, which passes over a column that the earlier ones already explain.
class Explained {
 public:
  void add(const Column& column) {
    Column rest = rest_of(column);
    if (dot(rest, rest) > 1e-10 * dot(column, column)) basis_.push_back(std::move(rest));
  }

  [[nodiscard]] Column rest_of(Column column) const {
    for (const Column& axis : basis_) {
      const double along = dot(column, axis) / dot(axis, axis);
      for (std::size_t at = 0; at < column.size(); ++at) column[at] -= along * axis[at];
    }
    return column;
  }

  [[nodiscard]] std::size_t terms() const { return basis_.size(); }

 private:
  std::vector<Column> basis_;
};

/// The joules that one more uncached prompt token adds at the same output. Unknown if the two rise and fall together.
std::optional<Interval> cost_of_input(const std::vector<Totals>& blocks) {
  // Power leaps with the first request and then flattens, so the rate of output enters by several powers.
  Explained others;
  for (const double power : {0.0, 0.25, 0.5, 1.0}) {
    others.add(column_of(blocks, [&](const Totals& block) {
      return block.seconds * std::pow(block.work.output_tokens / block.seconds, power);
    }));
  }
  const Column input = column_of(blocks, [](const Totals& block) { return block.work.uncached_tokens(); });
  const Column free_input = others.rest_of(input);
  const double spread = dot(free_input, free_input);
  if (spread <= std::pow(least_free_variation, 2) * dot(input, input)) return std::nullopt;
  const Column joules = others.rest_of(column_of(blocks, [](const Totals& block) { return block.joules; }));
  const double slope = dot(free_input, joules) / spread;

  // Neighbouring blocks share their errors, so the slope's own comes from leaving out one long batch at a time.
  Column pulls(batches);
  Column spreads(batches);
  for (std::size_t at = 0; at < blocks.size(); ++at) {
    pulls[at * batches / blocks.size()] += free_input[at] * (joules[at] - slope * free_input[at]);
    spreads[at * batches / blocks.size()] += free_input[at] * free_input[at];
  }
  if (std::ranges::max(spreads) > spread * 0.9) return std::nullopt;
  for (std::size_t batch = 0; batch < batches; ++batch) pulls[batch] /= spread - spreads[batch];
  const auto count = static_cast<double>(blocks.size());
  const double freedom = count - static_cast<double>(others.terms()) - 1;
  const double margin =
      analysis::half_width({std::sqrt(dot(pulls, pulls) * count / freedom), std::min(freedom, batches - 1.0)});
  return Interval{slope, slope - margin, slope + margin};
}

/// Returns why it is withheld, if it is.
std::optional<std::string> add_input(EnergySplit& split, const Totals& totals, const std::vector<Totals>& blocks,
                                     double update_period_s) {
  const double block_s = blocks.empty() ? 1 : blocks.front().seconds;
  const auto least_count = static_cast<std::size_t>(std::max(1.0, std::ceil(4 * update_period_s / block_s)));
  const std::vector<Totals> fine = merged_by(blocks, least_count);
  if (fine.size() < coarser_by * batches) {
    return formatted("input and output take {:.0f} s of counted time to tell apart",
                     std::max(5.0, block_s * static_cast<double>(least_count)) * coarser_by * batches);
  }
  // Counters lag the work that they count, which bends a fit on short blocks more than one on long blocks.
  const std::optional<Interval> by_fine = cost_of_input(fine);
  std::optional<Interval> cost = cost_of_input(merged_by(fine, coarser_by));
  if (!by_fine || !cost) return "input and output rose and fell together";
  const double bend = bend_allowance * cost->value;
  *cost = {cost->value, cost->value - std::hypot(cost->value - std::min(cost->low, by_fine->low), bend),
           cost->value + std::hypot(std::max(cost->high, by_fine->high) - cost->value, bend)};
  const double tokens = totals.work.uncached_tokens();
  if ((cost->high - cost->low) / 2 * tokens > widest_part * totals.joules || cost->value <= 0)
    return "input varied too little apart from output for its part to stand out";
  cost->low = std::max(0.0, cost->low);
  split.j_per_uncached_input_token = cost;
  split.input_joules = cost->scaled(tokens);
  return std::nullopt;
}

std::optional<Interval> idle_power_in(std::vector<Totals> blocks) {
  std::erase_if(blocks, [](const Totals& block) { return block.resting_s <= 0; });
  if (blocks.size() < fewest_rests) return std::nullopt;
  blocks = merged_by(blocks, std::max<std::size_t>(1, blocks.size() / batches));
  const Column joules = column_of(blocks, [](const Totals& block) { return block.resting_j; });
  const Column seconds = column_of(blocks, [](const Totals& block) { return block.resting_s; });
  const double power_w = std::reduce(joules.begin(), joules.end()) / std::reduce(seconds.begin(), seconds.end());
  return analysis::around(
      power_w, std::hypot(analysis::half_width(stats::ratio_error(joules, seconds)), idle_allowance * power_w));
}

}  // namespace

EnergySplit split_energy(const Totals& totals, const std::vector<Totals>& blocks, double update_period_s,
                         std::optional<double> idle_power_w) {
  EnergySplit split{.idle_power_w = idle_power_w ? analysis::around(*idle_power_w, idle_allowance * *idle_power_w)
                                                 : idle_power_in(blocks)};
  if (!split.idle_power_w) {
    split.withheld.emplace_back(
        "the server never rested for long enough to show its idle power; give it with --idle-power");
  } else if (split.idle_power_w->low * totals.seconds > totals.joules) {
    split.withheld.emplace_back("the idle power is above the mean power");
  } else if (totals.seconds > 0) {
    split.idle_joules = split.idle_power_w->scaled(totals.seconds);
  }
  if (std::optional<std::string> reason = add_input(split, totals, blocks, update_period_s))
    split.withheld.push_back(std::move(*reason));
  if (!split.idle_joules || !split.input_joules || totals.work.output_tokens <= 0) return split;
  const Interval& idle = *split.idle_joules;
  const Interval& input = *split.input_joules;
  const double rest_j = totals.joules - idle.value - input.value;
  if (rest_j <= 0) {
    split.withheld.emplace_back("idle and input leave no energy for the output");
    return split;
  }
  split.output_joules = {rest_j, std::max(0.0, rest_j - std::hypot(idle.high - idle.value, input.high - input.value)),
                         rest_j + std::hypot(idle.value - idle.low, input.value - input.low)};
  split.j_per_output_token = split.output_joules->scaled(1 / totals.work.output_tokens);
  return split;
}

}  // namespace tokwatt::watch

#include "calibrate/measured_table.hpp"

#include "base/format.hpp"
#include "calibrate/served_deployment.hpp"
#include "planner/fit/own_observation.hpp"
#include "recording/table.hpp"

namespace tokwatt::calibrate {
namespace {

using planner::Quantity;
using recording::Table;

planner::Question request_in(Table& table) {
  planner::Question request;
  planner::for_each_flag(request, [&]<typename Field>(const planner::Flag& flag, Field&) {
    auto column = table.find({flag.key});
    if (!column && !flag.alias.empty()) column = table.find({flag.alias.substr(flag.alias.rfind(',') + 1)});
    std::string text(table.text(column));
    if (text.empty() || flag.topic == planner::Topic::constants || flag.key == "trace") return;
    constexpr bool numeric =
        std::is_base_of_v<std::optional<int>, Field> || std::is_same_v<Field, std::optional<double>>;
    if (numeric && text.find(':') == std::string::npos) {
      const std::optional<double> number = table.number(column);
      if (!number) return;
      text = formatted("{}", *number);
    }
    try {
      planner::set_field(request, flag.key, text);
    } catch (const InputError& error) {
      table.fail(error.what());
    }
  });
  if (!request.rate && !request.concurrency && !request.max_concurrency)
    table.fail("the row needs a rate or a concurrency.");
  return request;
}

void add_figures(planner::Observation& row, Table& table) {
  const auto add = [&](Quantity quantity, std::string_view unit, double weight) {
    const auto column = table.find({name_of(quantity)});
    const std::optional<double> value = table.number(column, unit);
    if (value && !(*value > 0)) table.fail(*column, "is not positive. Leave the cell empty if it is unknown.");
    if (value) add_measured(row, quantity, *value, weight);
    return value.has_value();
  };
  // A figure that follows from the others is shown, but would count twice in the fit.
  const bool has_tpot = add(Quantity::tpot, "ms", 1);
  add(Quantity::ttft, "ms", planner::ttft_weight);
  add(Quantity::output_rate, "tok/s", has_tpot || row.workload.rate ? 0 : 1);
  const bool has_power = add(Quantity::power, "W", 1);
  add(Quantity::j_per_token, "J", has_power ? 0 : 1);
  add(Quantity::idle_power, "W", 1);
}

}  // namespace

void observe_table(Observed& observed, const std::string& path, const planner::Question& flags) {
  Table table(path, {"output_len"});
  while (table.next()) {
    const planner::Question request = planner::overlaid(request_in(table), flags);
    if (!request.input_len || !request.output_len) table.fail("the row needs an input_len and an output_len.");
    const planner::MeanLoad workload = planner::workload_of(request);
    planner::Observation row = planner::observation_of(
        planner::load_name(workload), path, served_deployment({}, request, Spelling::flags).deployment, workload);
    add_figures(row, table);
    if (!row.weight.any()) {
      table.fail("the row has no figure to fit. Give tpot_ms, ttft_ms, power_w or j_per_token.");
    }
    observed.add(std::move(row));
  }
  observed.warnings.insert(observed.warnings.end(), table.warnings().begin(), table.warnings().end());
}

}  // namespace tokwatt::calibrate

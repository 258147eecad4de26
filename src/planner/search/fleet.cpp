#include "planner/search/fleet.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/text_table.hpp"

namespace tokwatt::planner {
namespace {

std::optional<double> hourly_cost(const Draw& draw, const std::string& gpu, const Goal& goal, const Question& prices) {
  const auto listed = goal.price_per_gpu_hour.find(gpu);
  const auto per_gpu = listed != goal.price_per_gpu_hour.end() ? listed->second : prices.price_per_gpu_hour;
  // A GPU with no price beside others that have one is not free.
  if (!per_gpu && (!goal.price_per_gpu_hour.empty() || !prices.price_per_kwh)) return std::nullopt;
  if (prices.price_per_kwh && !draw.power_w) return std::nullopt;
  return per_gpu.value_or(0) * draw.gpus +
         prices.price_per_kwh.value_or(0) * goal.pue * draw.power_w.value_or(0) / 1000;
}

}  // namespace

std::array<double, 3> Fleet::burdens() const {
  constexpr double unknown = std::numeric_limits<double>::infinity();
  return {1.0 * gpus, power_w.value_or(unknown), cost_per_hour.value_or(unknown)};
}

bool Fleet::keeps_budget(const Goal& goal) const {
  return !goal.power_budget_w || (facility && facility->power_w <= *goal.power_budget_w);
}

Fleet fleet_of(const Draw& draw, const CandidateServer& server, const Goal& goal, const Question& prices) {
  Fleet fleet{draw.gpus, draw.power_w, hourly_cost(draw, server.hardware.gpu.id, goal, prices)};
  if (!draw.power_w) return fleet;
  const double rated_w = *server.hardware.gpu.tdp_w.value;
  std::optional<double> hosts_w;
  if (server.host_rated_w) {
    const int nodes = std::max((draw.gpus + server.gpus_per_host - 1) / server.gpus_per_host, draw.nodes);
    const int installed = nodes * server.gpus_per_host;
    hosts_w =
        (installed - draw.gpus) * draw.idle_w_each + std::max(nodes * *server.host_rated_w - installed * rated_w, 0.0);
    fleet.boxes = {nodes, nodes * *server.host_rated_w, *draw.power_w + *hosts_w};
  }
  if (goal.host_power_w) hosts_w = draw.gpus * *goal.host_power_w;
  const double peak_w = std::max(draw.gpus * draw.limit_w_each.value_or(rated_w), *draw.power_w);
  fleet.facility = {goal.pue * (*draw.power_w + hosts_w.value_or(0)), goal.pue * (peak_w + hosts_w.value_or(0)),
                    hosts_w.has_value()};
  return fleet;
}

Fleet fleet_of(const Option& option) {
  return {option.gpus, option.power_w, option.cost_per_hour, option.boxes, option.facility};
}

bool is_as_good(const Fleet& first, const Fleet& second) {
  const auto burdens = first.burdens();
  return std::equal(burdens.begin(), burdens.end(), second.burdens().begin(), std::less_equal());
}

bool is_smaller(const Fleet& first, const Fleet& second) {
  const auto key = [](const Fleet& fleet) {
    const auto [gpus, power_w, cost] = fleet.burdens();
    return std::tuple(gpus, cost, power_w);
  };
  return key(first) < key(second);
}

std::string power_text(double watts) {
  return watts < 1000 ? figure_text(watts) + " W" : figure_text(watts / 1000) + " kW";
}

}  // namespace tokwatt::planner

#include "planner/search/fleet.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/text_table.hpp"

namespace tokwatt::planner {
namespace {

/// Adds the facility, and the nodes where the catalog has their rating.
void house(Fleet& fleet, const Draw& draw, const CandidateServer& server, const Goal& goal) {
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
}

std::optional<double> hourly_cost(const Fleet& fleet, const std::string& gpu, const Goal& goal,
                                  const Question& prices) {
  const std::optional<double> per_gpu = price_per_gpu_hour(gpu, goal, prices);
  // A GPU with no price beside others that have one is not free.
  if (!per_gpu && (!goal.price_per_gpu_hour.empty() || !prices.price_per_kwh)) return std::nullopt;
  if (prices.price_per_kwh && !fleet.ranked_w) return std::nullopt;
  const double billed_w = (goal.by_facility ? 1 : goal.pue) * fleet.ranked_w.value_or(0);
  return per_gpu.value_or(0) * fleet.gpus + prices.price_per_kwh.value_or(0) * billed_w / 1000;
}

}  // namespace

std::optional<double> price_per_gpu_hour(const std::string& gpu, const Goal& goal, const Question& prices) {
  const auto listed = goal.price_per_gpu_hour.find(gpu);
  return listed != goal.price_per_gpu_hour.end() ? listed->second : prices.price_per_gpu_hour;
}

std::array<double, 3> Fleet::burdens() const {
  constexpr double unknown = std::numeric_limits<double>::infinity();
  return {1.0 * gpus, ranked_w.value_or(unknown), cost_per_hour.value_or(unknown)};
}

bool Fleet::keeps_budget(const Goal& goal) const {
  return !goal.power_budget_w || (facility && facility->power_w <= *goal.power_budget_w);
}

Fleet fleet_of(const Draw& draw, const CandidateServer& server, const Goal& goal, const Question& prices) {
  Fleet fleet{draw.gpus, draw.power_w};
  if (draw.power_w) {
    house(fleet, draw, server, goal);
    fleet.ranked_w = goal.by_facility ? fleet.facility->power_w : draw.power_w;
  }
  fleet.cost_per_hour = hourly_cost(fleet, server.hardware.gpu.id, goal, prices);
  return fleet;
}

Fleet fleet_of(const Option& option) {
  return {option.gpus, option.power_w, option.cost_per_hour, option.boxes, option.facility, option.ranked_w};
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

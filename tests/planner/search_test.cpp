#include <gtest/gtest.h>

#include "planner/search/fleet.hpp"
#include "stats/random.hpp"

namespace tokwatt::planner {
namespace {

struct Search {
  Inputs inputs;
  Goal goal;

  [[nodiscard]] std::string command() const { return recommend_command(inputs.request, goal); }
};

/// Two kinds of GPU, up to two in a server, and two levers.
Search small_search(stats::Random& random) {
  static const catalog::Catalog catalog = catalog::Catalog::built_in();
  static const ConstantSet constants = shipped_constants("default");
  const auto pick = [&](const auto& items) { return items[random.below(items.size())]; };
  Question request{.model = pick(std::array{"llama-3.1-8b", "qwen3-32b", "qwen3-30b-a3b", "qwen3.5-27b"}),
                   .gpu = pick(std::array{"h100-sxm,b200", "h200-sxm,rtx-pro-6000-server", "a100-sxm-80,h100-sxm"}),
                   .gpus = 2,
                   .rate = pick(std::array{4.0, 30.0, 200.0})};
  set_field(request, "input_len", pick(std::array{"128", "1024", "3000", "lognormal:800:600"}));
  set_field(request, "output_len", pick(std::array{"16", "128", "400", "exponential:150"}));
  if (random.uniform() < 0.2) request.prefix_len = 2000;
  if (random.uniform() < 0.15) {
    request.turns = 3;
    request.think_time = "exponential:10";
  }
  Goal goal{.limits = pick(std::array<LatencyLimits, 4>{{{0.5, 0.05}, {2, 0.025}, {5, 0.1}, {{}, {}, 12}}})};
  if (random.uniform() < 0.5) request.price_per_gpu_hour = request.price_per_kwh = 1;
  for (int lever = 0; lever < 2; ++lever) goal.levers.set(pick(all_levers), "any", request);
  return {{request, catalog, catalog.model(*request.model), constants}, goal};
}

std::vector<std::array<double, 3>> front_of(const Recommendation& result) {
  std::vector<std::array<double, 3>> front;
  for (const Option& option : result.options) {
    if (option.frontier) front.push_back(fleet_of(option).burdens());
  }
  return front;
}

TEST(Search, PruningLosesNothingOfTheFront) {
  stats::Random random(14);
  std::size_t candidates = 0;
  std::size_t simulated = 0;
  for (int round = 0; round < 6; ++round) {
    Search search = small_search(random);
    Goal exhaustive = search.goal;
    exhaustive.exhaustive = true;
    Recommendation whole = recommend(search.inputs, exhaustive);
    ASSERT_FALSE(whole.options.empty()) << search.command();
    if (round % 3 == 2) {
      // A budget that the smallest fleet just breaks.
      search.goal.power_budget_w = exhaustive.power_budget_w = 0.99 * whole.options.front().facility->power_w;
      whole = recommend(search.inputs, exhaustive);
    }
    const Recommendation pruned = recommend(search.inputs, search.goal);
    EXPECT_EQ(front_of(pruned), front_of(whole)) << search.command();
    candidates += whole.candidates;
    simulated += pruned.simulated;
  }
  EXPECT_LT(simulated, candidates * 2 / 3) << "too little was pruned to show anything";
}

}  // namespace
}  // namespace tokwatt::planner

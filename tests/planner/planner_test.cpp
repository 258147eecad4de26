#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "planner/fit/calibration.hpp"
#include "planner/fit/own_observation.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/plan.hpp"
#include "planner/search/recommend.hpp"
#include "planner/serving/service_model.hpp"
#include "stats/random.hpp"

namespace tokwatt::planner {
namespace {

using catalog::Kind;

const catalog::Catalog& shipped() {
  static const catalog::Catalog catalog = catalog::Catalog::built_in();
  return catalog;
}

Inputs inputs_of(const Question& request) {
  static const ConstantSet fitted = shipped_constants("default");
  static const ConstantSet reference = shipped_constants("reference");
  return {request, shipped(), shipped().model(*request.model, weights_of(request)),
          request.constants == "reference" ? reference : fitted};
}

Question random_request(stats::Random& random) {
  const auto pick = [&](const auto& items) { return items[random.below(items.size())]; };
  const auto scattered = [&](double most) { return std::exp(random.uniform(0, std::log(most))); };
  Question request{.model = pick(shipped().ids(Kind::model)),
                   .weights = pick(std::array{"auto", "auto", "bf16", "fp8", "nvfp4", "int4"}),
                   .kv = pick(std::array{"auto", "fp8"}),
                   .preset = pick(shipped().ids(Kind::preset)),
                   .input_len = static_cast<int>(scattered(30000)),
                   .output_len = static_cast<int>(scattered(4000)),
                   .constants = pick(std::array{"default", "default", "reference"})};
  const catalog::Model model = shipped().model(*request.model);
  const Layout layout = pick(all_layouts(shipped().preset(*request.preset).gpus(), model.has_experts()));
  request.tp = layout.tp;
  request.pp = layout.pp;
  request.dp = layout.dp;
  request.ep = layout.ep;
  if (!model.mtp.empty()) request.mtp = random.between(0, 4);
  if (random.uniform() < 0.3) request.max_num_batched_tokens = pick(std::array{128, 512});
  if (random.uniform() < 0.3) request.output_len = random.between(1, 8);
  if (random.uniform() < 0.3) request.prefix_len = static_cast<int>(scattered(4000));
  if (random.uniform() < 0.15) {
    request.turns = random.between(2, 4);
    request.think_time = pick(std::array{"0", "5", "exponential:30"});
  }
  if (random.uniform() < 0.5) {
    request.concurrency = static_cast<int>(scattered(3000));
  } else {
    request.rate = scattered(1e4) / 100;
  }
  return request;
}

struct Case {
  std::string command;
  Constants constants;
  Plan plan;
};

/// Seeded deployments that start.
const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    stats::Random random(4);
    std::vector<Case> found;
    while (found.size() < 150) {
      try {
        const Inputs inputs = inputs_of(random_request(random));
        Deployment asked = deployment_of(inputs.request, inputs.model, inputs.catalog);
        if (settle(asked, inputs.request, inputs.constants.values)) continue;  // spares the search for one that fits
        found.push_back({plan_command(inputs.request), inputs.constants.values, plan(inputs)});
      } catch (const InputError&) {
        continue;  // it does not fit, or the catalog lacks a figure
      }
    }
    return found;
  }();
  return all;
}

TEST(Properties, EveryFigureIsFiniteAndPositive) {
  for (const auto& [command, constants, plan] : cases()) {
    const ByQuantity<double> values = quantities_of(plan);
    ASSERT_EQ(values[Quantity::tpot].has_value(), plan.workload.output_len > 1) << command;
    ASSERT_TRUE(values[Quantity::ttft] || plan.serving.overloaded) << command;
    for (const Quantity quantity : all_quantities) {
      const double value = values[quantity].value_or(1);
      ASSERT_TRUE(std::isfinite(value) && value > 0) << name_of(quantity) << " of " << command;
      const auto band = plan.bands[quantity];
      ASSERT_TRUE(!band || (band->low <= value && value <= band->high)) << name_of(quantity) << " of " << command;
    }
  }
}

TEST(Properties, EitherBreakdownSumsToTheStep) {
  const auto sum = [](const auto& parts) { return std::accumulate(parts.begin(), parts.end(), 0.0); };
  for (const auto& [command, constants, plan] : cases()) {
    for (const StepCost& step : {plan.decode, plan.prefill, plan.serving.mean_step}) {
      ASSERT_NEAR(sum(step.by_limit_s) / step.seconds, 1, 1e-9) << command;
      ASSERT_NEAR(sum(step.by_part_s) / step.seconds, 1, 1e-9) << command;
      for (const double seconds : step.by_part_s) ASSERT_GE(seconds, -1e-12) << command;
    }
  }
}

/// How far one simulation may lie from another of a like deployment, as docs/scheduler.md states it.
constexpr double noise = 0.05;

TEST(Properties, FasterHardwareMakesNoStepSlower) {
  for (const auto& [command, constants, plan] : cases()) {
    Deployment memory = plan.deployment;
    Deployment compute = plan.deployment;
    Deployment link = plan.deployment;
    *memory.hardware.gpu.bandwidth_gb_per_s.value *= 1.3;
    catalog::Gpu& gpu = compute.hardware.gpu;
    *gpu.bf16_tflops.value *= 1.3;
    for (std::optional<catalog::Figure>* tflops : {&gpu.fp8_tflops, &gpu.fp4_tflops, &gpu.int8_tflops}) {
      if (*tflops && (*tflops)->value) *(*tflops)->value *= 1.3;
    }
    if (auto& rate = link.hardware.link.bandwidth_gb_per_s.value) *rate *= 1.3;
    for (const Deployment& faster : {memory, compute, link}) {
      const StepModel engine(faster, constants);
      ASSERT_LE(engine.step({plan.serving.batch, plan.workload.context()}).seconds, plan.decode.seconds) << command;
      ASSERT_LE(prefill_cost(engine, plan.workload.input_len).seconds, plan.prefill.seconds) << command;
    }
  }
}

TEST(Properties, MoreMemoryOrBandwidthNeverServesLess) {
  for (const auto& [command, constants, plan] : cases()) {
    Deployment quicker = plan.deployment;
    Deployment roomier = plan.deployment;
    *quicker.hardware.gpu.bandwidth_gb_per_s.value *= 1.3;
    roomier.hardware.gpu.usable_gib.value = 1.3 * plan.memory.total_gib;
    const double capacity = max_rate(plan.deployment, constants, plan.workload);
    for (const Deployment& better : {quicker, roomier}) {
      const ServiceModel model(better, constants, plan.workload);
      EXPECT_GE(model.max_rate() / capacity, 1 - noise) << command;
      EXPECT_GE(model.serve(plan.workload).output_tokens_per_s / plan.serving.output_tokens_per_s, 1 - noise)
          << command;
    }
  }
}

TEST(Properties, NothingBeatsItsLimits) {
  for (const auto& [command, constants, plan] : cases()) {
    const Serving& serving = plan.serving;
    EXPECT_LE(plan.hardware_limit_tpot_s, serving.tpot_s) << command;
    const double served = serving.requests_per_s / plan.workload.turns;
    EXPECT_LE(served / plan.max_rate, 1 + 1e-9) << command;
    EXPECT_LE(served / max_rate(plan.deployment, constants, plan.workload), 1 + noise) << command;
    EXPECT_LE(serving.batch, plan.deployment.settings.max_num_seqs + 1e-6) << command;
    EXPECT_TRUE(serving.cached_share >= 0 && serving.cached_share < 1) << command;
    if (!serving.power_w) continue;
    const catalog::Hardware& hardware = plan.deployment.hardware;
    EXPECT_GE(*serving.power_w, *serving.idle_power_w) << command;
    EXPECT_LE(*serving.power_w, 1.001 * hardware.gpus() * *hardware.gpu.tdp_w.value) << command;
  }
}

TEST(Properties, PlanAndRecommendAgreeOnCapacity) {
  stats::Random random(7);
  for (int compared = 0; compared < 25;) {
    Question request = random_request(random);
    request.concurrency = request.tp = request.pp = request.dp = std::nullopt;
    request.ep = false;
    request.turns = std::nullopt;
    request.preset = "1x-h200-sxm";
    request.rate = 1;
    try {
      const Inputs inputs = inputs_of(request);
      const double capacity = plan(inputs).max_rate;
      const Recommendation found = recommend(inputs, {.limits = {.e2e_s = 1e7}, .headroom = 0});
      if (found.options.empty()) continue;  // vLLM may not start it
      const Option& option = found.options.front();
      const double allowed = option.max_rate / option.replicas;
      EXPECT_TRUE(allowed < capacity && allowed > (1 - 2 * noise) * capacity)
          << allowed << " of " << capacity << " for " << plan_command(request);
      EXPECT_FALSE(plan(inputs_of(option.flags)).serving.overloaded) << plan_command(option.flags);
      ++compared;
    } catch (const InputError&) {
      continue;
    }
  }
}

TEST(Properties, ThePartsOfMemoryFillItsBudget) {
  for (const auto& [command, constants, plan] : cases()) {
    ASSERT_GE(plan.memory.kv_tokens, plan.deployment.settings.max_model_len) << command;
    for (const RankMemory& rank : plan.memory.ranks) {
      const double graphs_gib = rank.graphs_from_pool ? rank.cuda_graph_gib : 0;
      ASSERT_NEAR(rank.weights_gib + rank.activations_gib + rank.non_torch_gib + graphs_gib + rank.kv_pool_gib,
                  plan.memory.budget_gib, 1e-9)
          << command;
    }
  }
}

TEST(Fit, FindsTheServerThatMadeItsMeasurements) {
  const Inputs inputs = inputs_of({.model = "llama-3.1-8b", .gpu = "h100-sxm"});
  const Deployment deployment = startable_deployment(inputs);
  Constants truth = inputs.constants.values;
  truth.bandwidth_fraction *= 0.7;
  truth.mfu *= 0.8;
  truth.launch_ms = 2;
  truth.memory_pj_per_byte *= 1.3;
  std::vector<Observation> rows;
  for (const double clients : {1, 8, 32, 96, 192}) {
    Observation& row = rows.emplace_back(observation_of("level", "run", deployment, {.concurrency = clients}));
    const ByQuantity<double> values = quantities_of(serve(deployment, truth, row.workload));
    for (const Quantity quantity : {Quantity::tpot, Quantity::ttft, Quantity::power}) {
      add_measured(row, quantity, *values[quantity], 1);
    }
  }
  const Constants fitted = run_calibration(rows, inputs.constants, false).constants.values;
  for (const double rate : {3, 25}) {
    const Serving expected = serve(deployment, truth, {.rate = rate});
    EXPECT_LT(serve(deployment, inputs.constants.values, {.rate = rate}).tpot_s / expected.tpot_s, 0.7);
    EXPECT_NEAR(serve(deployment, fitted, {.rate = rate}).tpot_s / expected.tpot_s, 1, 0.03);
    EXPECT_NEAR(*serve(deployment, fitted, {.rate = rate}).power_w / *expected.power_w, 1, 0.03);
  }
  EXPECT_EQ(fitted.expert_efficiency, inputs.constants.values.expert_efficiency);
}

}  // namespace
}  // namespace tokwatt::planner

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "planner/fit/calibration.hpp"
#include "planner/fit/own_observation.hpp"
#include "planner/search/commands.hpp"
#include "planner/search/plan.hpp"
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
    while (found.size() < 600) {
      try {
        const Inputs inputs = inputs_of(random_request(random));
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

TEST(Properties, FasterHardwareIsNeverSlower) {
  for (const auto& [command, constants, plan] : cases()) {
    Deployment memory = plan.deployment;
    Deployment compute = plan.deployment;
    Deployment link = plan.deployment;
    *memory.hardware.gpu.bandwidth_gb_per_s.value *= 1.3;
    *compute.hardware.gpu.bf16_tflops.value *= 1.3;
    if (auto& rate = link.hardware.link.bandwidth_gb_per_s.value) *rate *= 1.3;
    for (const Deployment& faster : {memory, compute, link}) {
      const StepModel engine(faster, constants);
      ASSERT_LE(engine.step({plan.serving.batch, plan.workload.context()}).seconds, plan.decode.seconds) << command;
      ASSERT_LE(prefill_cost(engine, plan.workload.input_len).seconds, plan.prefill.seconds) << command;
      // Quicker prompts leave more clients decoding at once, which may cost each of them a little.
      constexpr double slack = 0.01;
      const Serving serving = serve(faster, constants, plan.workload);
      ASSERT_GE(serving.output_tokens_per_s / plan.serving.output_tokens_per_s, 1 - slack) << command;
      ASSERT_LE(serving.tpot_s / plan.serving.tpot_s, 1 + slack) << command;
    }
  }
}

TEST(Properties, NothingBeatsItsLimits) {
  for (const auto& [command, constants, plan] : cases()) {
    const Serving& serving = plan.serving;
    ASSERT_LE(plan.hardware_limit_tpot_s, serving.tpot_s) << command;
    // max_rate is that of a full batch, where an overloaded server ends up. A smaller one can be somewhat quicker.
    ASSERT_LE(serving.requests_per_s / plan.max_rate, 1.2) << command;
    ASSERT_LE(serving.batch, plan.deployment.settings.max_num_seqs + 1e-6) << command;
    if (!serving.power_w) continue;
    const catalog::Hardware& hardware = plan.deployment.hardware;
    ASSERT_GE(*serving.power_w, *serving.idle_power_w) << command;
    ASSERT_LE(*serving.power_w, 1.001 * hardware.gpus() * *hardware.gpu.tdp_w.value) << command;
  }
}

TEST(Properties, ThePartsOfMemoryFillItsBudget) {
  for (const auto& [command, constants, plan] : cases()) {
    ASSERT_GE(plan.memory.kv_tokens, plan.deployment.settings.max_model_len) << command;
    for (const RankMemory& rank : plan.memory.ranks) {
      ASSERT_NEAR(rank.weights_gib + rank.activations_gib + rank.non_torch_gib + rank.kv_pool_gib,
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

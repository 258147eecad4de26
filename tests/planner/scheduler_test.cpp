#include <gtest/gtest.h>

#include <cmath>

#include "planner/search/plan.hpp"
#include "planner/serving/service_model.hpp"
#include "planner/serving/tails.hpp"

namespace tokwatt::planner {
namespace {

constexpr double step_s = 0.01;

/// A server whose every step takes 10 ms, whatever is in it, so that each figure can be worked out by hand.
class Clockwork {
 public:
  explicit Clockwork(Question request, std::optional<double> pool_tokens = {}) {
    static const catalog::Catalog catalog = catalog::Catalog::built_in();
    request.gpu = "h100-sxm";
    deployment_ = deployment_of(request, catalog.model("llama-3.1-8b"), catalog);
    workload = workload_of(request);
    catalog::Gpu& gpu = deployment_.hardware.gpu;
    gpu.bandwidth_gb_per_s.value = gpu.bf16_tflops.value = 1e15;
    const MemoryMap memory = memory_map(deployment_, constants);
    const double spare_gib = memory.worst.kv_pool_gib - pool_tokens.value_or(1e9) * memory.kv_bytes_per_token / gib;
    gpu.usable_gib.value = memory.total_gib - spare_gib / deployment_.settings.gpu_memory_utilization;
  }

  [[nodiscard]] ServiceModel model() const { return {deployment_, constants, workload}; }
  [[nodiscard]] Serving served() const { return model().serve(workload); }

  Constants constants{.launch_ms = 1e3 * step_s};
  MeanLoad workload;

 private:
  Deployment deployment_;
};

TEST(Scheduler, APromptIsReadInChunksOfTheTokenBudget) {
  const Serving serving = Clockwork({.max_num_batched_tokens = 1000, .input_len = 4500, .output_len = 21}).served();
  EXPECT_NEAR(serving.ttft_s, 5 * step_s, 1e-9);
  EXPECT_NEAR(serving.tpot_s, step_s, 1e-9);
  EXPECT_NEAR(serving.requests_per_s, 1 / (25 * step_s), 1e-6);
}

TEST(Scheduler, DecodesComeOutOfTheBudgetFirst) {
  const Clockwork server({.max_num_batched_tokens = 256, .input_len = 100, .output_len = 29});
  EXPECT_NEAR(server.model().max_rate(), 256.0 / (100 + 28) / step_s, 2);
}

TEST(Scheduler, RequestsBeyondThePlacesWaitTheirTurn) {
  const Serving serving = Clockwork({.max_num_seqs = 4, .concurrency = 12, .input_len = 10, .output_len = 50}).served();
  EXPECT_NEAR(serving.running, 4, 1e-6);
  EXPECT_NEAR(serving.waiting, 8, 1e-6);
  EXPECT_NEAR(serving.steady_ttft_s, 101 * step_s, 1e-6);
}

TEST(Scheduler, UnderSglangAnswersStallWhilePromptsAreRead) {
  // Two clients' prompts take 10 steps each, and their answers 100.
  Question request{.max_num_batched_tokens = 100, .max_num_seqs = 2, .concurrency = 2, .input_len = 990};
  set_field(request, "output_len", "uniform:51:151");
  const Serving mixed = Clockwork(request).served();
  request.engine = "sglang";
  const Serving stalled = Clockwork(request).served();
  EXPECT_NEAR(mixed.tpot_s, step_s, 1e-6);
  EXPECT_NEAR(stalled.tpot_s, 1.1 * step_s, 0.01 * step_s);
  EXPECT_NEAR(stalled.mean_step.seconds, stalled.tpot_s, 0.01 * step_s);
  EXPECT_NEAR(stalled.decode_step_s, step_s, 1e-6);
}

TEST(Scheduler, UnderSglangDecodesTakeNothingFromTheBudget) {
  Question request{.max_num_batched_tokens = 16, .max_num_seqs = 64, .concurrency = 64, .input_len = 1};
  request.engine = "sglang";
  EXPECT_NEAR(Clockwork(request).served().batch, 64, 1);
}

TEST(Scheduler, TensorRtLlmAdmitsOnlyWhatCanFinish) {
  // The pool holds ten requests at their full length, and many more at their start.
  Question request{.max_model_len = 1024, .concurrency = 40, .input_len = 92, .output_len = 900};
  const Serving eager = Clockwork(request, 10'500).served();
  request.engine = "trtllm";
  const Serving careful = Clockwork(request, 10'500).served();
  EXPECT_GT(eager.preemptions_per_request, 0.1);
  EXPECT_EQ(careful.preemptions_per_request, 0);
  EXPECT_NEAR(careful.running, 10, 0.01);
  EXPECT_NEAR(careful.tpot_s, step_s, 1e-6);
}

TEST(Scheduler, AMillionClientsWaitAsLittlesLawSays) {
  const Serving serving = Clockwork({.max_num_seqs = 4, .concurrency = 1'000'000, .output_len = 50}).served();
  EXPECT_NEAR(serving.requests_per_s, 4 / (50 * step_s), 0.02);
  EXPECT_NEAR(serving.e2e_s * serving.requests_per_s, 1e6, 1);
}

TEST(Scheduler, OnePlaceUnderPoissonArrivalsIsAnMD1Queue) {
  const Serving serving = Clockwork({.max_num_seqs = 1, .rate = 0.5, .input_len = 10, .output_len = 100}).served();
  const double load = 0.5;
  const double pollaczek_khinchine_s = load / (2 * (1 - load));
  EXPECT_NEAR(serving.ttft_s - step_s, pollaczek_khinchine_s, 0.1 * pollaczek_khinchine_s);
  EXPECT_NEAR(serving.running, load, 0.01);
}

TEST(Scheduler, BurstsQueueAndEvenArrivalsDoNot) {
  const auto ttft_s = [](const char* burstiness) {
    return Clockwork({.max_num_seqs = 1, .rate = 0.5, .output_len = 100, .burstiness = burstiness}).served().ttft_s;
  };
  EXPECT_NEAR(ttft_s("inf"), step_s, 1e-6);
  EXPECT_GT(ttft_s("0.2"), 4 * ttft_s("1"));
}

TEST(Scheduler, ACapLimitsTheRateAndItsWaitCounts) {
  const Clockwork capped({.rate = 1.8, .output_len = 100, .max_concurrency = 2});
  EXPECT_NEAR(capped.model().max_rate(), 2, 0.03);
  EXPECT_GT(capped.served().ttft_s, 1);
}

TEST(Scheduler, AnAsynchronousEngineTakesUpAnArrivalAStepLater) {
  Clockwork server({.rate = 20, .output_len = 200});
  EXPECT_NEAR(server.served().ttft_s, 1.5 * step_s, 0.02 * step_s);
  server.constants.queue_steps = 1.5;
  EXPECT_NEAR(server.served().ttft_s, 2.5 * step_s, 0.02 * step_s);
}

TEST(Scheduler, AnswersThatOutgrowThePoolPreemptTheLastAdmitted) {
  const Question request{.concurrency = 8, .input_len = 100, .output_len = 900};
  EXPECT_EQ(Clockwork(request, 8200).served().preemptions_per_request, 0);
  const Serving tight = Clockwork(request, 4000).served();
  EXPECT_GT(tight.preemptions_per_request, 0.5);
  EXPECT_GT(tight.tpot_s, 1.1 * step_s);
  // The pool holds 4 at their end, and under 8 at their mean.
  EXPECT_TRUE(tight.running > 4 && tight.running < 4000.0 / 550) << tight.running;
}

TEST(Scheduler, TheApiServerCapsTheTokensStreamed) {
  Clockwork server({.concurrency = 500, .input_len = 10});
  server.constants.stream_us = 100;
  EXPECT_NEAR(server.model().max_rate() * 256, 1e4, 200);
  Clockwork several({.concurrency = 500, .input_len = 10, .api_server_count = 2});
  several.constants.stream_us = 100;
  EXPECT_NEAR(several.model().max_rate() * 256, 2e4, 400);
}

TEST(PrefixCache, ASharedPrefixIsFoundInWholeBlocksAndHeldOnce) {
  Question request{.concurrency = 20, .input_len = 100, .output_len = 50, .prefix_len = 1000};
  const Serving cached = Clockwork(request, 5000).served();
  EXPECT_NEAR(cached.cached_share, 992.0 / 1100, 1e-9);
  EXPECT_NEAR(cached.running, 20, 1e-6);
  request.no_enable_prefix_caching = true;
  const Serving plain = Clockwork(request, 5000).served();
  EXPECT_EQ(plain.cached_share, 0);
  EXPECT_NEAR(plain.running, 4, 1e-6);
}

TEST(PrefixCache, ManyPrefixesHitAsOftenAsThePoolHoldsThem) {
  const Question request{.input_len = 1, .output_len = 1, .prefix_len = 1600, .prefix_count = 100};
  EXPECT_NEAR(Clockwork(request, 40 * 1600).served().cached_share, 0.4, 0.03);
}

TEST(PrefixCache, ConversationsKeepTheirHistoryUntilThePoolIsOutgrown) {
  const auto open = [](int conversations) {
    return Clockwork(
        {.concurrency = conversations, .input_len = 160, .output_len = 160, .turns = 5, .think_time = "30"}, 96'000);
  };
  // Turns have 160, 480 ... 1440 tokens of prompt, and the block with the last answer's last token is not full.
  const double all_history = (304.0 + 624 + 944 + 1264) / (160 + 480 + 800 + 1120 + 1440);
  const double held = *open(1).model().conversations_cached();
  EXPECT_NEAR(held, 96'000.0 / 960 * (24 + 1.6) / (30 + 1.6), 1);
  EXPECT_NEAR(open(72).served().cached_share, all_history, 0.01);
  EXPECT_LT(open(100).served().cached_share, 0.1);
  EXPECT_NEAR(open(72).served().requests_per_s, 72 / (24 + 160 * step_s), 0.03);
}

TEST(Tails, ThePercentilesOfAnMD1QueueAreErlangs) {
  const Tails tails(Clockwork({.max_num_seqs = 1, .input_len = 10, .output_len = 100}).model());
  // Of requests at load 0.5, (1 - load) e^(load t) wait no more than t service times, up to one.
  EXPECT_NEAR(tails.attainment(0.5, {.ttft_s = step_s + 1}), 0.5 * std::exp(0.5), 0.025);
  EXPECT_NEAR(tails.highest_rate({.ttft_s = step_s + 1}, 0.5 * std::exp(0.5)), 0.5, 0.03);
  EXPECT_EQ(tails.highest_rate({.ttft_s = step_s / 2}, 0.9), 0);
}

}  // namespace
}  // namespace tokwatt::planner

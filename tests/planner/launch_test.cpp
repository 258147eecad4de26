#include <gtest/gtest.h>

#include "planner/search/layouts.hpp"

namespace tokwatt::planner {
namespace {

Deployment on_release(int minor, const Question& request) {
  static const catalog::Catalog catalog = catalog::Catalog::built_in();
  Deployment deployment = deployment_of(request, catalog.model(*request.model), catalog);
  deployment.settings.vllm_minor = minor;
  return deployment;
}

TEST(Launch, AnOldReleaseJoinsBoxesByRay) {
  const std::vector<LaunchStep> steps =
      vllm_launch_steps(on_release(10, {.model = "deepseek-v3", .mtp = 1, .gpu = "h200-sxm", .tp = 16}));
  ASSERT_EQ(steps.size(), 3);
  EXPECT_EQ(steps[0].command, "ray start --head --port 6379");
  EXPECT_EQ(steps[1].command, "ray start --address NODE-0-ADDRESS:6379");
  EXPECT_EQ(std::vector({steps[0].box, steps[1].box, steps[2].box}), std::vector({0, 1, 0}));
  EXPECT_TRUE(steps[2].command.ends_with("--distributed-executor-backend ray"));
  EXPECT_NE(steps[2].command.find("deepseek_mtp"), std::string::npos);
}

TEST(Launch, ReplicasMustLieEvenlyOverBoxes) {
  Question request{.model = "llama-3.1-8b", .gpu = "h100-sxm", .gpus = 6, .boxes = 2, .tp = 4};
  EXPECT_NE(layout_doubt(on_release(26, request)).value_or("").find("unevenly"), std::string::npos);
  request.tp = 2;
  EXPECT_EQ(layout_doubt(on_release(26, request)), std::nullopt);
}

TEST(Launch, OnlyLaterReleasesHoldSequencesToBlocks) {
  const Question request{.model = "qwen3.5-27b", .gpu = "h100-sxm", .max_num_seqs = 1024};
  const Constants constants = shipped_constants("default").values;
  Deployment earlier = on_release(19, request);
  Deployment later = on_release(26, request);
  EXPECT_FALSE(settle(earlier, request, constants));
  EXPECT_TRUE(settle(later, request, constants));
}

TEST(Launch, DefaultsFollowTheRelease) {
  const catalog::Catalog catalog = catalog::Catalog::built_in();
  EXPECT_EQ(vllm_step_limits(catalog.gpu("b200"), 26).max_num_batched_tokens, 8192);
  EXPECT_EQ(vllm_step_limits(catalog.gpu("b200"), 36).max_num_batched_tokens, 16384);
  EXPECT_EQ(vllm_step_limits(catalog.gpu("gb10"), 36).max_num_seqs, 256);
  EXPECT_EQ(std::vector({vllm_memory_share(19), vllm_memory_share(20), vllm_memory_share(36)}),
            std::vector({0.9, 0.92, 1.0}));
}

}  // namespace
}  // namespace tokwatt::planner

#include "calibrate/served_deployment.hpp"

#include <gtest/gtest.h>

namespace tokwatt::calibrate {
namespace {

planner::Settings settings_on(const char* version, const planner::Question& flags = {.gpu = "b200"}) {
  const Segment server{.model = "Qwen/Qwen3-8B", .server_version = version};
  return served_deployment(server, flags, Spelling::flags).deployment.settings;
}

TEST(ServedDeployment, TakesTheDefaultsOfTheReleaseThatServed) {
  EXPECT_EQ(settings_on("vllm 0.19.1").gpu_memory_utilization, 0.9);
  EXPECT_EQ(settings_on("vllm 0.26.0").gpu_memory_utilization, 0.92);
  EXPECT_EQ(settings_on("vllm 0.26.0").max_num_batched_tokens, 8192);
  EXPECT_EQ(settings_on("vllm 0.36.0rc1").max_num_batched_tokens, 16384);
  EXPECT_EQ(settings_on("tgi 0.36.0").max_num_batched_tokens, 8192);
  EXPECT_EQ(settings_on("sglang 0.5.12").engine, planner::EngineId::sglang);
  const planner::Settings told =
      settings_on("vllm 0.36.0", {.gpu = "b200", .gpu_memory_utilization = 0.8, .max_num_batched_tokens = 4096});
  EXPECT_EQ(told.gpu_memory_utilization, 0.8);
  EXPECT_EQ(told.max_num_batched_tokens, 4096);
}

}  // namespace
}  // namespace tokwatt::calibrate

#include "planner/serving/pools.hpp"

#include <gtest/gtest.h>

#include "planner/search/layouts.hpp"
#include "planner/search/pool_flags.hpp"

namespace tokwatt::planner {
namespace {

/// Workers of one H100 each.
class Bench {
 public:
  Bench(Question request, const Constants& constants)
      : request_(std::move(request)), constants_(constants), scripts_(workload_of(request_)) {
    request_.gpu = "h100-sxm";
  }

  Worker worker(Role role) {
    Deployment deployment = worker_of(request_, role, {}, catalog_.model("llama-3.1-8b"), catalog_);
    EXPECT_FALSE(settle(deployment, request_, constants_));
    return {deployment, constants_, scripts_};
  }

  [[nodiscard]] catalog::Hardware node() const { return node_of(request_, catalog_); }
  PoolsModel pools(int prefills, int decodes) {
    return {{worker(Role::prefill), prefills}, {worker(Role::decode), decodes}, node()};
  }

 private:
  catalog::Catalog catalog_ = catalog::Catalog::built_in();
  Question request_;
  Constants constants_;
  Scripts scripts_;
};

TEST(Pools, WithStepsOfOneSecondEachFigureIsACountOfSteps) {
  const Constants seconds{.launch_ms = 1e3};
  Bench bench({.max_num_batched_tokens = 500, .max_num_seqs = 10, .input_len = 1500, .output_len = 101}, seconds);
  const PoolsModel pools = bench.pools(2, 3);
  EXPECT_NEAR(pools.max_rate(PoolStage::prefill), 2 / 3.0, 0.02);
  EXPECT_NEAR(pools.max_rate(PoolStage::decode), 3 * 10 / 100.0, 0.01);
  const LatencyLimits alone = pools.tails().alone();
  EXPECT_NEAR(*alone.ttft_s, 3, 0.06);
  EXPECT_NEAR(*alone.e2e_s, 103, 1);
}

TEST(Pools, SizedPoolsKeepTheLimitsAndNoSmallerOnesDo) {
  const LatencyLimits limits{.ttft_s = 0.6, .tpot_s = 0.02};
  for (const double rate : {3.0, 40.0, 170.0}) {
    Bench bench({.rate = rate, .input_len = 2000, .output_len = 300}, shipped_constants("default").values);
    const Worker prefill = bench.worker(Role::prefill);
    const Worker decode = bench.worker(Role::decode);
    const std::optional<PoolsModel> sized = size_pools(prefill, decode, bench.node(), rate, limits, 0.99);
    ASSERT_TRUE(sized);
    const auto attainment = [&](int fewer_prefills, int fewer_decodes) {
      const int prefills = sized->prefill().count - fewer_prefills;
      const int decodes = sized->decode().count - fewer_decodes;
      return prefills * decodes > 0 ? bench.pools(prefills, decodes).tails().attainment(rate, limits) : 0;
    };
    EXPECT_GE(attainment(0, 0), 0.99) << rate;
    EXPECT_LT(attainment(1, 0), 0.99) << rate;
    EXPECT_LT(attainment(0, 1), 0.99) << rate;
    EXPECT_FALSE(size_pools(prefill, decode, bench.node(), rate, {.tpot_s = 0.001}, 0.99));
  }
}

TEST(Pools, NoWorkerIsCutByTheEdgeOfARack) {
  const catalog::Catalog catalog = catalog::Catalog::built_in();
  const Question request{.gpu = "gb200"};
  const auto pool = [&](Role role, const Layout& layout, int workers) {
    return Pool{worker_of(request, role, layout, catalog.model("deepseek-v3"), catalog), workers};
  };
  Pools pools;
  pools.prefill = pool(Role::prefill, {.tp = 2}, 3);
  pools.decode = pool(Role::decode, {.dp = 32, .ep = true}, 3);
  pools.node = node_of(request, catalog);
  std::vector<std::pair<int, int>> seats;
  for (const Seat& seat : pools.seats()) seats.emplace_back(seat.node, seat.first_gpu);
  EXPECT_EQ(seats, (std::vector<std::pair<int, int>>{{0, 0}, {8, 0}, {18, 0}, {26, 0}, {26, 2}, {27, 0}}));
}

}  // namespace
}  // namespace tokwatt::planner

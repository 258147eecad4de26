#include <gtest/gtest.h>

#include <numeric>

#include "simulator/engine.hpp"

namespace tokwatt::simulator {
namespace {

/// Texts with the same number have the same blocks.
std::vector<BlockHash> text_blocks(int text, int blocks) {
  std::vector<BlockHash> hashes(blocks);
  std::iota(hashes.begin(), hashes.end(), text * BlockHash{1'000'000});
  return hashes;
}

int cached_when_served(BlockPool& pool, int text, int tokens) {
  Lease lease{.hashes = text_blocks(text, tokens / block_tokens)};
  const int cached = pool.admit(lease, tokens).value();
  pool.release(lease, tokens);
  return cached;
}

TEST(BlockPool, FindsWholeBlocksOnlyAndNeverTheLastToken) {
  BlockPool pool(100);
  EXPECT_EQ(cached_when_served(pool, 1, 70), 0);
  EXPECT_EQ(cached_when_served(pool, 1, 70), 64);
  EXPECT_EQ(cached_when_served(pool, 1, 64), 48);
  EXPECT_EQ(cached_when_served(pool, 2, 64), 0);
  EXPECT_EQ(pool.usage(), 0);
}

TEST(BlockPool, EvictsTheLeastRecentlyUsedFromItsTail) {
  BlockPool pool(10);
  cached_when_served(pool, 1, 4 * 16);
  cached_when_served(pool, 2, 4 * 16);
  EXPECT_EQ(cached_when_served(pool, 1, 4 * 16 + 1), 4 * 16);
  cached_when_served(pool, 3, 3 * 16);
  EXPECT_EQ(cached_when_served(pool, 2, 4 * 16 + 1), 3 * 16);
}

TEST(BlockPool, HeldBlocksAreSharedAndNeverEvicted) {
  BlockPool pool(10);
  Lease running{.hashes = text_blocks(1, 8)};
  ASSERT_EQ(pool.admit(running, 8 * 16), 0);
  pool.share(running, 8 * 16);
  Lease other{.hashes = text_blocks(2, 3)};
  EXPECT_EQ(pool.admit(other, 3 * 16), std::nullopt);
  Lease alike{.hashes = text_blocks(1, 9)};
  EXPECT_EQ(pool.admit(alike, 9 * 16), 8 * 16);
  EXPECT_EQ(pool.usage(), 0.9);
}

TEST(Engine, CachedTokensCostNoPrefillButStayInTheContext) {
  Gpu gpu({.leakage_w_per_c = 0, .work_noise = 0}, 1, 0);
  const EngineSpec spec;
  Engine engine(spec, gpu);
  const auto dynamic_j_of = [&](std::uint64_t id) {
    const double before_j = gpu.true_joules() - 115 * gpu.now_s();
    engine.submit({.id = id, .input_tokens = 3000, .output_tokens = 2}, {.hashes = text_blocks(1, 3002 / 16)});
    while (!engine.idle()) engine.step();
    return gpu.true_joules() - 115 * gpu.now_s() - before_j;
  };
  dynamic_j_of(1);
  EXPECT_NEAR(dynamic_j_of(2),
              2 * spec.per_step.joules + 3000 % 16 * spec.per_prefill_token.joules + spec.per_decode.joules +
                  3001 * spec.per_context_token.joules,
              1e-9);
}

TEST(Engine, AJobWaitsUntilThePoolHasRoom) {
  Gpu gpu({}, 1, 0);
  Engine engine({.kv_blocks = 10}, gpu);
  engine.submit({.id = 1, .input_tokens = 100, .output_tokens = 3});
  engine.submit({.id = 2, .input_tokens = 100, .output_tokens = 3});
  for (int step = 0; step < 3; ++step) EXPECT_EQ(engine.step().tokens, 1);
  EXPECT_EQ(engine.waiting(), 1U);
  EXPECT_EQ(engine.step().started.at(0).id, 2U);
}

TEST(Engine, InACrowdedPoolEveryJobGetsItsTokensAndFreesItsBlocks) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    stats::Random random(seed);
    Gpu gpu({}, 1, 0);
    Engine engine({.max_prefill_tokens = 100, .kv_blocks = 40, .prefix_caching = seed % 2 == 0}, gpu);
    int owed = 0;
    for (std::uint64_t id = 0; id < 50; ++id) {
      const Job job{id, random.between(1, 300), random.between(1, 300)};
      engine.submit(job, {.hashes = text_blocks(random.between(1, 20), (job.input_tokens + job.output_tokens) / 16)});
      owed += job.output_tokens;
    }
    std::size_t started = 0;
    std::size_t preempted = 0;
    std::size_t resumed = 0;
    while (!engine.idle()) {
      const Step& step = engine.step();
      owed -= step.tokens;
      started += step.started.size();
      preempted += step.preempted.size();
      resumed += step.resumed.size();
      ASSERT_LE(engine.kv_usage(), 1);
    }
    EXPECT_EQ(owed, 0);
    EXPECT_EQ(started, 50U);
    EXPECT_GT(preempted, 0U);
    EXPECT_EQ(resumed, preempted);
    EXPECT_EQ(engine.kv_usage(), 0);
  }
}

}  // namespace
}  // namespace tokwatt::simulator

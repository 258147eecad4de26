#include <cmath>

#include "base/format.hpp"
#include "catalog/support.hpp"
#include "stats/random.hpp"

namespace tokwatt::catalog {
namespace {

const std::string flat = "layers=32,hidden=4096,heads=32,kv_heads=8,head_dim=128,vocab=32000";

TEST(Models, CountsMatchThePublishedCheckpoints) {
  EXPECT_EQ(shipped().model("llama-3.1-8b").parameters(), 8'030'261'248);
  EXPECT_EQ(shipped().model("qwen2.5-0.5b").parameters(), 494'032'768);
  EXPECT_EQ(shipped().model("qwen3-235b-a22b").parameters(), 235'093'634'560);
  EXPECT_EQ(shipped().model("mixtral-8x7b").parameters(), 46'702'792'704);
  EXPECT_EQ(shipped().model("deepseek-v2-lite").parameters(), 15'706'484'224);
  EXPECT_NEAR(shipped().model("nemotron-3-nano-30b-a3b").parameters(), 31'577'937'344, 1e6);
  EXPECT_NEAR(shipped().model("deepseek-v4-flash").parameters(), 284e9, 0.5e9);
  EXPECT_NEAR(shipped().model("qwen3-32b-awq").bytes() / gib, 18.00, 0.01);
  const Model hybrid = shipped().model("qwen3.5-397b-a17b");
  EXPECT_NEAR(hybrid.parameters() + hybrid.vision.parameters + hybrid.mtp.at(0).parameters(), 403'397'928'944, 1e7);
}

TEST(Models, CacheFollowsEachKindOfLayer) {
  EXPECT_EQ(cache_bytes(shipped().model("llama-3.1-8b"), 1), 131'072);
  EXPECT_EQ(cache_bytes(shipped().model("llama-3.1-8b"), 1, 2, 16), 131'072 / 8);  // Only 8 KV heads to split.
  EXPECT_EQ(cache_bytes(shipped().model("deepseek-v3"), 1, 2, 8), 61 * 576 * 2);
  EXPECT_NEAR(cache_bytes(shipped().model("gpt-oss-120b"), 65'536, 1) / gib, 1.13, 0.01);
  EXPECT_NEAR(cache_bytes(shipped().model("gemma-3-27b"), 131'072) / 1e9, 11.2, 0.1);
  const Model linear = shipped().model("qwen3.8-27b");
  EXPECT_NEAR(cache_bytes(linear, 0) / 1e6, 151, 3);
  EXPECT_EQ(cache_bytes(linear, 1) - cache_bytes(linear, 0), 65'536);
}

TEST(Models, SparseAttentionKeepsAllAndReadsItsBudget) {
  const Attention sparse = shipped().model("deepseek-v3.2").layers.front().attention;
  EXPECT_EQ(sparse.entries_kept(100'000), 100'000);
  EXPECT_EQ(sparse.entries_read(100'000), 2048);
  EXPECT_EQ(sparse.entries_read(100), 100);
}

TEST(Models, AnotherFormatKeepsWhatPublishedBuildsKeep) {
  EXPECT_EQ(shipped().model("qwen3-32b-fp8", Format::bf16).bytes(), shipped().model("qwen3-32b").bytes());
  EXPECT_EQ(shipped().model("qwen3-32b", Format::fp8).bytes(), shipped().model("qwen3-32b-fp8").bytes());
  const Model widened = shipped().model("gpt-oss-20b", Format::bf16);
  EXPECT_EQ(widened.bytes(), 2 * widened.parameters());
  EXPECT_EQ(widened.checkpoint_format, Format::mxfp4);
  const Model fp4 = shipped().model("minimax-m2.5", Format::nvfp4);
  EXPECT_EQ(fp4.layers.front().dense.front().format, Format::bf16);
  EXPECT_EQ(fp4.layers.front().experts.each.format, Format::nvfp4);
  EXPECT_EQ(fp4.lm_head.format, Format::bf16);
}

TEST(TypedModels, WidthsAreSolvedFromTheCounts) {
  stats::Random random(7);
  for (int trial = 0; trial < 50; ++trial) {
    const double active = std::round(random.uniform(6e9, 2e10));
    const double total = std::round(active * random.uniform(1.1, 8));
    const Model dense = shipped().model(formatted("{},parameters={}", flat, total));
    const Model sparse = shipped().model(
        formatted("{},parameters={},active_parameters={},experts=64,experts_per_token=4", flat, total, active));
    EXPECT_NEAR(dense.parameters() / total, 1, 1e-9);
    EXPECT_NEAR(sparse.parameters() / total, 1, 1e-9);
    EXPECT_NEAR(sparse.active_parameters() / active, 1, 1e-9);
  }
}

TEST(TypedModels, NothingIsGuessed) {
  const auto typed = [](const std::string& fields) { return [fields] { return shipped().model(fields); }; };
  EXPECT_TRUE(
      refuses<MissingValue>(typed("parameters=7e9,layers=32,hidden=4096,heads=32,vocab=32000"), "missing: kv_heads ("));
  EXPECT_TRUE(refuses<MissingValue>(typed(flat), "--set model.ffn_width=VALUE"));
  EXPECT_TRUE(refuses<MissingValue>(typed(flat + ",parameters=3e10,active_parameters=3e9"), "missing: experts ("));
  EXPECT_TRUE(refuses(typed(flat + ",parameters=7000"), "write 7e9"));
  EXPECT_TRUE(refuses(typed(flat + ",parameters=7e9,kv_heads=5"), "not a multiple"));
  EXPECT_TRUE(refuses(typed(flat + ",layer=3"), "nearest are layers"));
}

TEST(HfConfig, CountsAPlainModel) {
  const Model model = read(config("llama"));
  EXPECT_EQ(model.parameters(), 4 * (attention + mlp) + unquantised);
  EXPECT_EQ(read(config("llama", R"("tie_word_embeddings": true)")).parameters(), model.parameters() - 64'000);
  EXPECT_EQ(read(config("llama", R"("torch_dtype": "float32")")).bytes(), model.bytes());
  EXPECT_EQ(cache_bytes(read(config("llama", R"("head_dim": 128)")), 1), 4 * 2 * 2 * 128 * 2);
  EXPECT_EQ(read(config("llama", R"("limit": [-Infinity, Infinity, NaN], "x": "NaN\"Infinity")")).bytes(),
            model.bytes());
}

TEST(HfConfig, AWindowCountsOnlyWhereItIsUsed) {
  const auto tokens_kept = [](const std::string& type, const std::string& more) {
    return cache_bytes(read(config(type, R"("head_dim": 8, "sliding_window": 10)" + more)), 1000) / 64;
  };
  EXPECT_EQ(tokens_kept("mistral", ""), 40);
  EXPECT_EQ(tokens_kept("gemma2", ""), 2020);
  EXPECT_EQ(tokens_kept("qwen2", R"(, "use_sliding_window": false)"), 4000);
  EXPECT_EQ(tokens_kept("qwen2", R"(, "use_sliding_window": true, "max_window_layers": 3)"), 3010);
}

TEST(HfConfig, RefusesByNameOrSaysWhatIsMissing) {
  const auto reading = [](const std::string& text) { return [text] { return read(text); }; };
  EXPECT_TRUE(refuses(reading(config("rwkv7", R"("architectures": ["RWKV7ForCausalLM"])")), "RWKV7ForCausalLM"));
  EXPECT_TRUE(refuses(reading(config("llama", R"("architectures": ["LlamaForSequenceClassification"])")),
                      "SequenceClassification"));
  EXPECT_TRUE(refuses(reading(config("llama", R"("layer_types": ["hyena"])")), "hyena"));
  EXPECT_TRUE(refuses(reading(config("llama", R"("layer_types": ["full_attention"])")), "layer_types"));
  EXPECT_TRUE(refuses(reading(config("llama", R"("hidden_size": -64)")), "hidden_size"));
  EXPECT_TRUE(refuses(reading(config("llama", R"("num_hidden_layers": 1e9)")), "num_hidden_layers"));
  EXPECT_TRUE(refuses(reading("[]"), "JSON object"));
  EXPECT_TRUE(refuses<MissingValue>(reading(config("llama", R"("vocab_size": null)")),
                                    "missing: vocab (config.json has no vocab_size)"));
  EXPECT_TRUE(refuses<MissingValue>(reading(config("qwen3_moe", R"("num_experts": 8, "num_experts_per_tok": 2)")),
                                    "missing: expert_width"));
}

TEST(HfConfig, IgnoreListsGoByNameGlobOrExpression) {
  const auto bytes_ignoring = [](const std::string& patterns) {
    return read(config("llama", R"("quantization_config": {"quant_method": "fp8", "ignore": [)" + patterns + "]}"))
        .bytes();
  };
  const double all = bytes_ignoring("");
  EXPECT_EQ(all, 4 * (attention + mlp) + 2 * unquantised);
  EXPECT_EQ(bytes_ignoring(R"("gate", "model.layers.0.mlp.gate", "vision_tower.layers.0.self_attn")"), all);
  EXPECT_EQ(bytes_ignoring(R"("self_attn")"), all + 4 * attention);
  EXPECT_EQ(bytes_ignoring(R"("model.layers.*.self_attn")"), all + 4 * attention);
  EXPECT_EQ(bytes_ignoring(R"("model.layers.3*")"), all + attention + mlp);
  EXPECT_EQ(bytes_ignoring(R"("re:model\\.layers\\.(?:0|2)\\.mlp.*")"), all + 2 * mlp);
  EXPECT_EQ(bytes_ignoring(R"("re:.*\\.\\d+\\.self_attn.o_proj$")"), all + 4 * 64 * 64);
}

TEST(HfConfig, ReadsEachSchemesFormat) {
  const Model awq =
      read(config("llama", R"("quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 32})"));
  EXPECT_EQ(awq.bytes(), 4 * (attention + mlp) * (0.5 + 2.5 / 32) + 2 * unquantised);
  EXPECT_TRUE(awq.layers.front().dense.front().weight_only);
  const Model beside =
      read(config("llama"), {}, R"({"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}})");
  EXPECT_EQ(beside.format, Format::nvfp4);
  EXPECT_EQ(beside.checkpoint_kv_format, Format::fp8);
  const std::string unknown = config("llama", R"("quantization_config": {"quant_method": "aqlm"})");
  EXPECT_TRUE(refuses<MissingValue>([&] { return read(unknown); }, "aqlm"));
  EXPECT_EQ(read(unknown, Format::int8).bytes(), 4 * (attention + mlp) + 2 * unquantised);
}

}  // namespace
}  // namespace tokwatt::catalog

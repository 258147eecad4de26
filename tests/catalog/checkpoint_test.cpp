#include "catalog/support.hpp"

namespace tokwatt::catalog {
namespace {

constexpr double third = mlp / 3;
constexpr double int4 = 0.5 + 2.5 / 128;
constexpr double int8 = 1 + 3.0 / 128;

Model quantised(const std::string& settings, const std::string& type = "llama", const std::string& more = "") {
  return read(config(type, more + R"("quantization_config": {)" + settings + "}"));
}

/// Of the four layers' matrices.
double layer_bytes(const std::string& settings) { return quantised(settings).bytes() - 2 * unquantised; }

std::string gptq(const std::string& more) { return R"("quant_method": "gptq", "bits": 4, "group_size": 128, )" + more; }

std::string warnings_of(const Model& model) {
  std::string all;
  for (const Warning& warning : model.warnings) all += warning.code + ": " + warning.message + "\n";
  return all;
}

testing::AssertionResult warns(const Model& model, const std::string& code, const std::string& words) {
  for (const Warning& warning : model.warnings) {
    if (warning.code == code && warning.message.find(words) != std::string::npos) return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << warnings_of(model);
}

const std::string experts = R"("num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 32, )";
constexpr double expert = 3 * 64 * 32;

TEST(Quantisers, GptqSparesAndWidensByItsFirstMatchingRule) {
  const double all = 4 * (attention + mlp) * int4;
  EXPECT_EQ(layer_bytes(gptq(R"("dynamic": {"-:.*attn.*": {}, "-:.*mtp.*": {}})")), all + 4 * attention * (2 - int4));
  EXPECT_NEAR(layer_bytes(gptq(R"("dynamic": {"+:.*down_proj": {"bits": 8}})")), all + 4 * third * (int8 - int4), 0.01);
  EXPECT_NEAR(layer_bytes(gptq(R"("dynamic": {".*\\.[01]\\..*": {"group_size": 32}})")),
              all + 2 * (attention + mlp) * (2.5 / 32 - 2.5 / 128), 0.01);
  EXPECT_EQ(layer_bytes(gptq(R"("dynamic": {"+:model.layers.2.mlp": {"bits": 8}, "-:.*mlp.*": {}})")),
            4 * attention * int4 + mlp * int8 + 3 * mlp * 2);
  EXPECT_EQ(
      layer_bytes(gptq(R"("modules_in_block_to_quantize": [["mlp.up_proj", "mlp.gate_proj"], ["mlp.down_proj"]])")),
      4 * (attention * 2 + mlp * int4));
  EXPECT_EQ(quantised(gptq(R"("lm_head": true)")).lm_head.bytes, 64'000 * int4);
  EXPECT_EQ(quantised(gptq(R"("dynamic": {"+:.*": {"bits": 8}})")).lm_head.bytes, 64'000 * 2);
  EXPECT_EQ(layer_bytes(R"("quant_method": "gptq", "bits": 3, "group_size": -1)"), 4 * (attention + mlp) * 3 / 8);
}

TEST(Quantisers, AwqSparesWhateverHoldsTheName) {
  const auto sparing = [](const std::string& names) {
    return layer_bytes(R"("quant_method": "awq", "bits": 4, "group_size": 128, "modules_to_not_convert": )" + names);
  };
  EXPECT_EQ(sparing(R"(["attn"])"), 4 * (attention * 2 + mlp * int4));
  EXPECT_EQ(sparing(R"(["model.layers.0.", "visual", "mlp.gate"])"), (attention + mlp) * (2 + 3 * int4));
}

TEST(Quantisers, AutoRoundTakesNamesBeforeExpressions) {
  const std::string method = R"("quant_method": "auto-round", "bits": 4, "group_size": 128, )";
  EXPECT_NEAR(layer_bytes(method + R"("extra_config": {"mlp\\.down_proj": {"bits": 8},
                                       "model.layers.1.mlp.down_proj": {"bits": 16, "data_type": "float"}})"),
              4 * (attention + 2 * third) * int4 + third * (3 * int8 + 2), 0.01);
  EXPECT_EQ(layer_bytes(method + R"("block_name_to_quantize": "model.layers.0,model.layers.1")"),
            (attention + mlp) * 2 * (int4 + 2));
  EXPECT_EQ(layer_bytes(method + R"("block_name_to_quantize": "model.language_model.layers")"),
            4 * (attention + mlp) * int4);
}

TEST(Quantisers, EachGroupOfCompressedTensorsKeepsItsOwnSize) {
  const Model model =
      quantised(R"("quant_method": "compressed-tensors", "ignore": ["re:.*[kv]_proj"], "config_groups": {
      "a": {"targets": ["Linear"], "weights": {"type": "int", "num_bits": 4, "group_size": 128}},
      "b": {"targets": ["re:.*down_proj"], "weights": {"type": "int", "num_bits": 4, "group_size": 16}},
      "c": {"targets": ["Embedding"], "weights": {"type": "int", "num_bits": 8}}})");
  EXPECT_NEAR(model.layers.at(0).bytes(),
              (2 * 64 * 64 + 2 * third) * (0.5 + 2.0 / 128) + third * 0.625 + 2 * (2 * 64 * 16 + 128), 0.01);
  EXPECT_EQ(model.embedding.bytes, 64'000);
  EXPECT_EQ(warnings_of(model), "");
}

TEST(Quantisers, QuarkModelOptAndBitsandbytesHaveTheirOwnLists) {
  EXPECT_EQ(layer_bytes(R"("quant_method": "quark", "exclude": ["*layers.0.*"],
                           "global_quant_config": {"weight": {"dtype": "fp4", "group_size": 32}},
                           "layer_quant_config": {"*self_attn*": {"weight": {"dtype": "fp8_e4m3"}}})"),
            3 * (attention + mlp * 17 / 32) + 2 * (attention + mlp));
  EXPECT_NEAR(layer_bytes(R"("quant_algo": "MIXED_PRECISION", "quantized_layers": {
                             "model.layers.0.mlp.up_proj": {"quant_algo": "MXFP8"},
                             "model.layers.1.mlp": {"quant_algo": "NVFP4"}})"),
              8 * attention + third * (33.0 / 32 + 4) + mlp * (0.5625 + 4), 0.01);
  EXPECT_EQ(layer_bytes(R"("quant_method": "bitsandbytes", "load_in_4bit": true,
                           "llm_int8_skip_modules": ["lm_head", "model.layers.1.mlp"])"),
            (4 * attention + 3 * mlp) * 0.5625 + 2 * mlp);
}

TEST(Quantisers, ExpertsGoByTheirHolderOrOneByOne) {
  const auto experts_bytes = [](const std::string& settings) {
    double bytes = 0;
    for (const LayerGroup& layer : quantised(settings, "qwen3_moe", experts).layers)
      bytes += layer.count * layer.experts.count * layer.experts.each.bytes;
    return bytes;
  };
  const std::string fp8 = R"("quant_method": "fp8", "ignore": )";
  EXPECT_EQ(experts_bytes(fp8 + R"(["re:.*3.mlp.experts$"])"), 40 * expert);
  EXPECT_EQ(experts_bytes(fp8 + R"(["model.layers.1.mlp.experts.5"])"), 33 * expert);
  EXPECT_EQ(experts_bytes(fp8 + R"(["re:^(?!.*experts).*"])"), 32 * expert);
  EXPECT_EQ(experts_bytes(R"("quant_method": "w4afp8")"), 32 * expert * (0.5 + 2.0 / 128));
}

TEST(Quantisers, LookaheadsAndCountsAreRead) {
  const std::string fp8 = R"("quant_method": "fp8", "ignore": )";
  EXPECT_EQ(layer_bytes(fp8 + R"(["re:^(?!.*mlp).*"])"), 4 * (2 * attention + mlp));
  EXPECT_EQ(layer_bytes(fp8 + R"(["re:.*layers\\.(?!0|1)\\d{1,2}\\.\\w+_attn.*"])"), 6 * attention + 4 * mlp);
  EXPECT_TRUE(refuses<MissingValue>([&] { return quantised(fp8 + R"(["re:(a+)+b"])"); }, "cannot be read"));
}

TEST(Quantisers, TheMtpModuleIsSparedUnderEitherName) {
  const auto mtp_expert_bytes = [](const std::string& ignored) {
    const Model model = quantised(R"("quant_method": "fp8", "ignore": [")" + ignored + "\"]", "qwen3_moe",
                                  experts + R"("num_nextn_predict_layers": 1, )");
    return model.mtp.at(0).experts.each.bytes / expert;
  };
  EXPECT_EQ(mtp_expert_bytes("mtp*"), 2);
  EXPECT_EQ(mtp_expert_bytes("model.layers.4*"), 2);
  EXPECT_EQ(mtp_expert_bytes("model.layers.0"), 1);
  EXPECT_EQ(mtp_expert_bytes("model.layers.3"), 1);
}

TEST(Quantisers, WhatIsNotReadIsAWarning) {
  EXPECT_TRUE(warns(quantised(gptq(R"("keep_wide": ["mlp"])")), "not_understood", "keep_wide"));
  EXPECT_TRUE(warns(quantised(gptq(R"("first_layer_bits": 8)")), "not_understood", "first_layer_bits"));
  EXPECT_TRUE(warns(quantised(gptq(R"("dynamic": {"-:.*attention.wq": {}})")), "not_understood", "attention.wq"));
  EXPECT_EQ(warnings_of(quantised(gptq(R"("sym": true, "meta": {"a": 1}, "dynamic": {"-:.*visual.*": {}})"))), "");
}

const std::string encoder = R"({"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 3})";
constexpr double encoder_size = 3 * 16 * (4 * 16 + 2 * 32) + 16 * (16 + 64);

TEST(Encoders, EachIsCountedUnderAnyOfItsNames) {
  const double alone = read(config("llama")).bytes();
  const auto added = [&](const std::string& parts) { return (read(config("llama", parts)).bytes() - alone) / 2; };
  EXPECT_EQ(added(R"("audio_config": )" + encoder), encoder_size);
  EXPECT_EQ(added(R"("audio_config": {"d_model": 16, "encoder_ffn_dim": 32, "encoder_layers": 3})"), encoder_size);
  EXPECT_EQ(added(R"("vision_config": {"embed_dim": 16, "hidden_size": 64, "mlp_ratio": 2, "depth": 3})"),
            encoder_size);
  EXPECT_EQ(added(formatted(R"("vision_config": {0}, "video_config": {0}, "encoder_config": {0})", encoder)),
            3 * encoder_size);
  EXPECT_EQ(added(R"("audio_config": null)"), 0);
}

TEST(Encoders, OneThatCannotBeCountedIsAWarningUntilItIsSet) {
  const std::string conformer = config("llama", R"("audio_config": {"hidden_size": 16, "conv_kernel_size": 5})");
  EXPECT_TRUE(warns(read(conformer), "part_not_counted", "--set model.audio_parameters="));
  Catalog told = shipped();
  told.set("model.audio_parameters", "1000");
  const Model model = told.model(read_model_file(conformer, "config.json"));
  EXPECT_EQ(model.bytes(), read(conformer).bytes() + 2000);
  EXPECT_EQ(warnings_of(model), "");

  EXPECT_TRUE(warns(read(config("llama", R"("encoder_config": {"model_type": "granite_speech_encoder"})")),
                    "part_not_counted", "audio encoder"));
  EXPECT_TRUE(warns(read(config("llama", R"("mm_vision_tower": "a/clip")")), "part_not_counted", "mm_vision_tower"));
  EXPECT_TRUE(warns(read(config("llama", R"("talker_config": )" + encoder)), "not_understood", "talker_config"));
  EXPECT_TRUE(warns(read(config("llama", R"("widths": [1, 2, 3, 4])")), "not_understood", "widths"));
  const std::string seeing = R"("vision_config": )" + encoder + ",";
  EXPECT_TRUE(warns(quantised(R"("quant_method": "fp8")", "llama", seeing), "not_understood", "image encoder"));
  EXPECT_EQ(warnings_of(quantised(R"("quant_method": "fp8", "ignore": ["visual"])", "llama", seeing)), "");
}

TEST(SparseAttention, ALayerThatSharesAnIndexerKeepsNoKeys) {
  const auto sparse = [](const std::string& more) {
    return read(config("deepseek_v32", R"("kv_lora_rank": 32, "qk_nope_head_dim": 8, "qk_rope_head_dim": 4,
        "v_head_dim": 8, "index_topk": 10, "index_n_heads": 2, "index_head_dim": 16)" +
                                           more));
  };
  for (const char* half :
       {R"(, "indexer_types": ["full", "full", "shared", "shared"])", R"(, "index_topk_pattern": "FSFS")",
        R"(, "index_topk_freq": 3)", R"(, "index_topk_freq": 2, "index_skip_topk_offset": 1)"}) {
    const Model model = sparse(half);
    EXPECT_EQ(cache_bytes(model, 1), 4 * 36 * 2 + 2 * 20) << half;
    EXPECT_EQ(sparse("").parameters() - model.parameters(), 2 * 64 * (2 * 16 + 16 + 2)) << half;
    EXPECT_EQ(model.layers.back().attention.entries_read(100), 10) << half;
  }
}

}  // namespace
}  // namespace tokwatt::catalog

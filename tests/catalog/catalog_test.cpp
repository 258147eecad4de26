#include "catalog/support.hpp"

namespace tokwatt::catalog {
namespace {

Catalog with_file(const std::string& text) {
  Catalog catalog = shipped();
  catalog.merge(text, "mine.json");
  return catalog;
}

TEST(ShippedCatalog, EveryEntryHasASourceAndANote) {
  for (const Entry& entry : shipped().entries()) {
    EXPECT_TRUE(entry.text("source").starts_with("https://")) << entry.id;
    EXPECT_FALSE(entry.text("note").empty()) << entry.id;
    EXPECT_FALSE(entry.text("name").empty()) << entry.id;
  }
  EXPECT_GE(shipped().ids(Kind::model).size(), 30U);
  EXPECT_GE(shipped().ids(Kind::preset).size(), 32U);
}

TEST(ShippedCatalog, EveryModelBuildsInEveryFormat) {
  for (const std::string& id : shipped().ids(Kind::model)) {
    for (const Format format : all_formats) {
      const Model model = shipped().model(id, format);
      const double bytes_per_parameter = model.bytes() / (model.parameters() + model.vision.parameters);
      EXPECT_GE(bytes_per_parameter, shipped().bytes_per_parameter(format)) << id;
      EXPECT_LE(bytes_per_parameter, 2) << id;
      EXPECT_EQ(model.format, format) << id;
    }
  }
}

TEST(ShippedCatalog, EveryPresetHasWhatOneGpuNeeds) {
  for (const std::string& id : shipped().ids(Kind::preset)) {
    const Hardware hardware = shipped().preset(id);
    EXPECT_EQ(hardware.id, id);
    for (const Figure& figure : {hardware.gpu.memory_gb, hardware.gpu.bandwidth_gb_per_s, hardware.gpu.bf16_tflops,
                                 hardware.gpu.tdp_w, hardware.link.bandwidth_gb_per_s}) {
      EXPECT_GT(figure.required(), 0) << figure.name;
    }
    EXPECT_TRUE(hardware.boxes == 1 || hardware.network.bandwidth_gb_per_s.value) << id;
  }
}

TEST(ShippedCatalog, FindsByAliasAndNamesTheNearest) {
  EXPECT_EQ(shipped().model("meta-llama/llama-3.1-8b").repository, "meta-llama/Llama-3.1-8B");
  EXPECT_EQ(shipped().gpu("H100").id, "h100-sxm");
  EXPECT_EQ(shipped().gpu_id_of_device("NVIDIA H100 80GB HBM3"), "h100-sxm");
  EXPECT_EQ(shipped().gpu_id_of_device("NVIDIA H100"), std::nullopt);
  EXPECT_EQ(shipped().gpu("RTX 5090").id, "rtx-5090");
  EXPECT_TRUE(refuses([] { return shipped().gpu("rtx-50900"); }, "nearest are rtx-5090"));
  EXPECT_TRUE(refuses([] { return shipped().gpu("gaudi3"); }, "not modelled"));
}

TEST(Hardware, BareGpusTakeTheirUsualBox) {
  const Hardware whole = shipped().hardware({.gpus = {"h100-sxm"}, .gpus_per_box = 8, .boxes = 2});
  EXPECT_EQ(whole.link.id, "nvlink4");
  EXPECT_EQ(whole.network.nics_per_box.value, 8);
  EXPECT_EQ(whole.box_power_w.value, 10'200);
  const Hardware half = shipped().hardware({.gpus = {"h100-sxm"}, .gpus_per_box = 4, .fabric = "roce-100"});
  EXPECT_EQ(half.network.nics_per_box.value, 4);
  EXPECT_EQ(half.network.bandwidth_gb_per_s.value, 12.5);
  EXPECT_EQ(half.box_power_w.value, std::nullopt);
  EXPECT_EQ(shipped().hardware({.gpus = {"h100-nvl"}, .gpus_per_box = 2}).link.id, "nvlink4-bridge");
  EXPECT_EQ(shipped().hardware({.gpus = {"h100-nvl"}, .gpus_per_box = 4}).link.id, "pcie5");
  EXPECT_EQ(shipped().hardware({.preset = "1x-dgx-h100", .gpus = {"b200"}}).link.id, "nvlink5");
  EXPECT_TRUE(refuses([] { return shipped().hardware({.gpus = {"gb10"}, .gpus_per_box = 2}); }, "--nodes"));
}

TEST(Hardware, MixedGpusRunAtTheLesserOfEachFigure) {
  const Hardware mix = shipped().hardware({.gpus = {"rtx-5090", "l40s"}});
  EXPECT_EQ(mix.gpus(), 2);
  EXPECT_EQ(mix.gpu.usable_gib.value, 31.84);
  EXPECT_EQ(mix.gpu.bandwidth_gb_per_s.value, 864);
  EXPECT_EQ(mix.gpu.bf16_tflops.value, 209.5);
  EXPECT_EQ(mix.gpu.native_tflops(Format::nvfp4), nullptr);
  EXPECT_EQ(mix.gpu.tdp_w.value, (575 + 350) / 2.0);
  EXPECT_EQ(mix.link.id, "pcie4");
  EXPECT_TRUE(refuses([] { return shipped().hardware({.gpus = {"mi300x+b200"}}); }, "vendors"));
}

TEST(Overrides, AnUnknownBlocksUntilItIsSet) {
  Catalog catalog = shipped();
  const auto latency = [&] {
    return catalog.hardware({.gpus = {"rtx-4090"}, .link = "thunderbolt"}).link.latency_us.required();
  };
  EXPECT_TRUE(refuses<MissingValue>(
      latency,
      "missing: latency_us (no value is published for Thunderbolt). Set it with --set thunderbolt.latency_us=VALUE."));
  catalog.set("thunderbolt.latency_us", "30");
  EXPECT_EQ(latency(), 30);
  const auto network = [&] {
    return catalog.hardware({.gpus = {"l4"}, .boxes = 2}).network.bandwidth_gb_per_s.required();
  };
  EXPECT_TRUE(refuses<MissingValue>(network, "--set gpu.nic="));
  catalog.set("gpu.nic", "connectx-6");
  EXPECT_EQ(network(), 25);
}

TEST(Overrides, SetReachesAnIdOrWhateverIsChosen) {
  Catalog catalog = shipped();
  catalog.set("llama-3.1-8b.layers", "16");
  catalog.set("model.attention_format", "bf16");
  catalog.set("gpu.memory_gb", "40");
  const Model model = catalog.model("llama-3.1-8b", Format::fp8);
  EXPECT_EQ(model.layer_count(), 16);
  EXPECT_EQ(model.layers.front().dense.front().format, Format::bf16);
  EXPECT_EQ(catalog.gpu("h100-sxm").usable_gib.value, std::nullopt);
  for (const char* bad : {"0", "-1", "nan", "1e99", "fast", ""}) {
    EXPECT_TRUE(refuses([&] { catalog.set("b200.bandwidth_gb_per_s", bad); }, "must be a number")) << bad;
  }
  EXPECT_TRUE(refuses([&] { catalog.set("b200.bandwidth", "1"); }, "nearest are bandwidth_gb_per_s"));
  EXPECT_TRUE(refuses([&] { catalog.set("b2000.tdp_w", "1"); }, "such as b200"));
}

TEST(Overrides, AFileAddsAndAmends) {
  const Catalog catalog = with_file(R"({
    "presets": [{"id": "rack", "gpu": "capped", "gpus": 4, "power_w": 3000}],
    "gpus": [{"id": "capped", "like": "h100-sxm", "tdp_w": 500, "memory_gb": 64},
             {"id": "l4", "bf16_tflops": null, "unknown": {"bf16_tflops": "disputed"}}]})");
  const Hardware rack = catalog.preset("rack");
  EXPECT_EQ(rack.gpu.tdp_w.value, 500);
  EXPECT_EQ(rack.gpu.bandwidth_gb_per_s.value, 3350);
  EXPECT_EQ(rack.gpu.usable_gib.value, std::nullopt);
  EXPECT_EQ(rack.box_power_w.value, 3000);
  EXPECT_EQ(catalog.gpu("l4").tdp_w.value, 72);
  EXPECT_TRUE(refuses<MissingValue>([&] { return catalog.gpu("l4").bf16_tflops.required(); }, "(disputed)"));
}

TEST(Overrides, ABadFileIsNamed) {
  const auto merging = [](const char* text) { return [text] { return with_file(text); }; };
  EXPECT_TRUE(refuses(merging(R"({"gpu": []})"), "mine.json: \"gpu\" is not a list"));
  EXPECT_TRUE(refuses(merging(R"({"version": 2})"), "not the number 1"));
  EXPECT_TRUE(refuses(merging(R"({"gpus": [{"tdp_w": 1}]})"), "needs an \"id\""));
  EXPECT_TRUE(refuses(merging(R"({"gpus": [{"id": "l4", "tdp_w": "72 W"}]})"), "l4.tdp_w"));
  EXPECT_TRUE(refuses(merging(R"({"links": [{"id": "l4"}]})"), "already names a gpu"));
}

}  // namespace
}  // namespace tokwatt::catalog

#include <gtest/gtest.h>

#include "analysis/run.hpp"
#include "base/files.hpp"
#include "calibrate/observations.hpp"
#include "calibrate/prediction.hpp"
#include "recording/scratch.hpp"
#include "recording/segments.hpp"
#include "study/capture.hpp"
#include "study/cells.hpp"
#include "study/conclusion.hpp"

namespace tokwatt::study {
namespace {

constexpr const char* two_servers = R"(
name: s
study: compare
hypotheses: [x]
grid: {rates: [5], repeats: 2}
measure: {warmup: none, ramp: 5, window: 20, allow-eos: yes, output-len: 32, drain: 30}
servers:
  - {name: a, measure: {deployment: "model=qwen2.5-7b,gpu=h100-sxm"}}
  - {name: b, measure: {deployment: "model=qwen3-8b,gpu=h200-sxm", Allow_EOS: no, drain: false}}
)";

Protocol protocol_of(const std::string& yaml) {
  const Scratch scratch;
  write_file(scratch / "study.yaml", yaml);
  return read_protocol(scratch / "study.yaml");
}

/// A simulated study, and what its folder alone says.
struct Captured {
  explicit Captured(const std::string& yaml, run::RunPatch typed = {}) {
    typed.demo = true;
    typed.seed = 1;
    capture(protocol_of(yaml), typed, {}, {.folder = folder}, {});
    recording = recording::open_recording(folder);
    result = analysis::analyze_recording(*recording);
  }

  Scratch scratch;
  std::string folder = scratch / "run";
  std::unique_ptr<recording::Recording> recording;
  analysis::RunResult result;
};

TEST(Blocks, AServerOverridesTheProtocolAndTheCommandLineBoth) {
  const std::vector<Block> blocks = blocks_of(protocol_of(two_servers), {.window_s = 9}, 1);
  ASSERT_EQ(blocks.size(), 4U);
  EXPECT_FALSE(blocks[0].spec.work.workload.ignore_eos);
  EXPECT_TRUE(blocks[1].spec.work.workload.ignore_eos);
  EXPECT_EQ(blocks[0].cells.at(0).drain_s, 30);
  EXPECT_EQ(blocks[1].cells.at(0).drain_s, std::nullopt);
  EXPECT_EQ(blocks[1].cells.at(0).window_s, 9);
}

TEST(Protocol, RefusesAFlagThatIsNotItsToGive) {
  const std::string start = "name: s\nstudy: window\nhypotheses: x\ngrid: {rates: 1}\n";
  for (const auto& row : {std::pair{"measure: {request-rate: 2}", "line 5: measure/request-rate: a study's levels"},
                          {"measure: {header: A=b}", "pass --header on the command line"},
                          {"measure: {widow: 2}", "measure/widow: there is no such setting"},
                          {"measure: {verbatim: maybe}", "--verbatim takes one of true, false"},
                          {"measure: {window: [1, 2]}", "--window takes one value"},
                          {"servers: [{name: a, measure: {seed: 1}}]", "--seed is the same for a whole study"}}) {
    EXPECT_TRUE(refuses<InputError>([&] { protocol_of(start + row.first); }, row.second));
  }
}

TEST(Protocol, TakesGoodputAsItIsTyped) {
  const std::string start = "name: s\nstudy: window\nhypotheses: x\ngrid: {rates: 1}\nmeasure:\n  goodput: ";
  for (const char* limits : {"ttft:500 tpot:8", "[ttft:500, tpot:8]", "'ttft:500,  tpot:8'", "'ttft:500  tpot:8'"}) {
    const Targets targets = blocks_of(protocol_of(start + limits), {}, 1).at(0).spec.method.targets;
    EXPECT_EQ(std::pair(targets.ttft_ms, targets.tpot_ms), std::pair(std::optional(500.0), std::optional(8.0)));
  }
}

TEST(Study, EachLevelIsPredictedAndFittedAsItsOwnServer) {
  const Captured study(two_servers);
  EXPECT_EQ(study.result.info.segments.size(), 4U);
  EXPECT_EQ(recording::distinct_servers(study.result.info).size(), 2U);
  const calibrate::Prediction prediction = calibrate::predict_run(study.result);
  calibrate::Observed observed;
  calibrate::observe(observed, study.folder, {});
  ASSERT_EQ(observed.rows.size(), 4U);
  for (std::size_t at = 0; at < 4; ++at) {
    const bool is_a = at % 2 == 0;
    EXPECT_EQ(recording::segment_for(study.result.info, study.result.levels[at].level).server_name, is_a ? "a" : "b");
    EXPECT_TRUE(prediction.levels.at(at)->deployment.starts_with(is_a ? "Qwen2.5 7B" : "Qwen3 8B"));
    EXPECT_EQ(observed.rows[at].deployment.hardware.gpu.id, is_a ? "h100-sxm" : "h200-sxm");
    EXPECT_EQ(observed.rows[at].deployment.model.id, is_a ? "qwen2.5-7b" : "qwen3-8b");
  }
}

TEST(Study, OneStoredWithoutSegmentsGetsThemFromItsProtocol) {
  const Captured study(two_servers);
  recording::Outline outline{.info = study.result.info, .levels = study.recording->levels()};
  outline.info.segments.clear();
  recording::complete_segments(outline);
  ASSERT_EQ(outline.info.segments.size(), 4U);
  for (std::size_t at = 0; at < 4; ++at) {
    EXPECT_EQ(outline.info.segments[at].server_name, study.result.info.segments[at].server_name);
    EXPECT_EQ(outline.info.segments[at].deployment_json, study.result.info.segments[at].deployment_json);
  }
}

TEST(Study, ItsConclusionNeedsNoSecretAndNoFileOutsideTheRun) {
  const Scratch elsewhere;
  write_file(elsewhere / "d.json", R"({"format": "tokwatt-defaults", "version": 1, "ramp_s": 5})");
  const Captured study(two_servers,
                       {.extra_body = R"({"seed": 1})", .headers = {{"X-A=b"}}, .defaults_file = elsewhere / "d.json"});
  std::filesystem::remove(elsewhere / "d.json");
  const Findings findings = registered_findings(*study.recording, study.result);
  EXPECT_EQ(findings.inconclusive, "");
  ASSERT_EQ(findings.diffs.size(), 1U);
  EXPECT_EQ(findings.diffs[0].comparisons.at(0).runs_b, 2);
}

}  // namespace
}  // namespace tokwatt::study

// When each gate opens, and how far the die then is from warm: gate RUNS FIRST-SEED SOURCE...
#include "analysis/gate.hpp"

#include <cstdio>
#include <filesystem>
#include <string>

#include "analysis/level.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"
#include "base/text_table.hpp"
#include "stats/summary.hpp"
#include "support/protocol_replay.hpp"
#include "support/warming.hpp"

namespace tokwatt {
namespace {

struct Load {
  std::string name;
  support::Scenario scenario;
};

std::vector<Load> loads() {
  const auto long_prompts = [](double rate, simulator::GpuSpec gpu = {}) {
    return support::Scenario{.rate = rate, .input_tokens = 30'000, .mean_output_tokens = 400, .gpu = gpu};
  };
  return {{"30,000 in, 0.2 req/s", long_prompts(0.2)},
          {"30,000 in, 0.4 req/s", long_prompts(0.4)},
          {"30,000 in, 0.6 req/s", long_prompts(0.6)},
          {"8,000 in, 1 req/s", {.rate = 1, .input_tokens = 8000}},
          {"4,000 out, 0.05 req/s", {.rate = 0.05, .mean_output_tokens = 4000}},
          {"32 clients in waves", {.concurrency = 32, .input_tokens = 12'000, .mean_output_tokens = 2000}},
          {"64 clients in long waves", {.concurrency = 64, .input_tokens = 24'000, .mean_output_tokens = 3000}},
          {"0.5 req/s", {.rate = 0.5}},
          {"10 req/s", {.rate = 10}},
          {"0.4 req/s of 30,000, slow heat sink", long_prompts(0.4, {.sink_time_s = 150})},
          {"0.2 req/s of 30,000, host warming 3 C/min", long_prompts(0.2, {.ambient_drift_c_per_s = 0.05})},
          {"0.2 req/s of 30,000, poor cooling", long_prompts(0.2, {.sink_c_per_w = 0.11})},
          {"0.4 req/s of 30,000, poor cooling", long_prompts(0.4, {.sink_c_per_w = 0.11})},
          {"10 req/s, poor cooling", {.rate = 10, .gpu = {.sink_c_per_w = 0.11}}}};
}

TextRow row_of(Load load, int runs, std::uint64_t first_seed) {
  load.scenario.seconds = analysis::GateRules{}.timeout_s + 1;
  int published = 0;
  std::vector<double> opened_s;
  std::vector<double> left_c;
  for (int run = 0; run < runs; ++run) {
    const LevelData data = support::simulated_level(load.scenario, first_seed + run);
    published += analysis::read_gate(data).open() ? 1 : 0;
    const analysis::GateReading gate = analysis::read_gate(data, {.kind = GateKind::load_adjusted});
    if (!gate.open()) continue;
    opened_s.push_back(*gate.opened_s);
    left_c.push_back(support::warming_left_c(load.scenario.gpu, data, *gate.opened_s));
  }
  return {load.name, std::to_string(published), std::to_string(opened_s.size()),
          figure_text(stats::percentile(opened_s, 0.5)), figure_text(stats::percentile(left_c, 1))};
}

/// The bias is that of the 30 s after the default gate opens, against the level's own figure.
std::optional<TextRow> real_gate_row(const std::string& source, const LevelData& data, const RunInfo& info) {
  const analysis::LevelResult whole = analysis::analyze_level(data, info);
  if (!whole.equilibrium || !whole.energy || !whole.energy->at_rate.j_per_token) return std::nullopt;
  const std::optional<double> opened_s = analysis::read_gate(data, {.kind = GateKind::load_adjusted}).opened_s;
  const double from_s = data.level.start_s + opened_s.value_or(0);
  const std::optional<analysis::Interval> after =
      opened_s ? support::at_rate(data, {from_s, from_s + 30}) : std::nullopt;
  return TextRow{
      source, analysis::level_name(data.level), figure_text(analysis::read_gate(data).opened_s), figure_text(opened_s),
      after ? formatted("{:+.2f}", 100 * (after->value / whole.energy->at_rate.j_per_token->value - 1)) : "-"};
}

void print_real_gates(std::span<char*> sources) {
  std::vector<TextRow> table{{"Source", "Level", "Published s", "Default s", "Bias %"}};
  for (const std::filesystem::path source : sources) {
    const auto recording = recording::open_recording(source);
    for (const Level& level : analysis::final_levels(recording->levels())) {
      if (auto row = real_gate_row(source.filename().string(), recording->read(level), recording->info()))
        table.push_back(std::move(*row));
    }
  }
  std::puts(text_table(table, "llrrr").c_str());
}

}  // namespace
}  // namespace tokwatt

int main(int count, char** words) {
  using namespace tokwatt;
  if (count < 3) {
    std::fputs("usage: gate RUNS FIRST-SEED SOURCE...\n", stderr);
    return 2;
  }
  const int runs = std::stoi(words[1]);
  const std::uint64_t first_seed = std::stoull(words[2]);
  print_real_gates(std::span(words + 3, words + count));
  std::vector<TextRow> table{{formatted("Load (simulated, {} runs)", runs), "Published opens", "Default opens",
                              "Median s", "Most warming left C"}};
  for (const Load& load : loads()) table.push_back(row_of(load, runs, first_seed));
  std::fputs(text_table(table, "lrrrr").c_str(), stdout);
}

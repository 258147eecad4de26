// What --quick says, against whole real levels and against the simulator's truth: quick RUNS FIRST-SEED SOURCE...
#include "analysis/quick.hpp"

#include <cmath>
#include <cstdio>
#include <filesystem>

#include "analysis/level.hpp"
#include "analysis/run.hpp"
#include "base/format.hpp"
#include "base/text_table.hpp"
#include "stats/summary.hpp"
#include "support/protocol_replay.hpp"
#include "support/simulated_level.hpp"

namespace tokwatt {
namespace {

std::optional<analysis::Interval> at_rate_of(const analysis::LevelResult& result) {
  return result.energy ? result.energy->at_rate.j_per_token : std::nullopt;
}

std::string percent_off(double value, double truth) { return formatted("{:+.2f}", 100 * (value / truth - 1)); }

/// A level is a test only if it reached equilibrium, and its windows begin after the minute that the projection sees.
std::optional<TextRow> real_row(const std::string& source, const LevelData& data, const RunInfo& info) {
  const analysis::LevelResult whole = analysis::analyze_level(data, info);
  const std::optional<analysis::Interval> truth = at_rate_of(whole);
  if (!truth || !whole.equilibrium || whole.measured().from_s < data.level.start_s + analysis::quick_level_s)
    return std::nullopt;
  const analysis::LevelResult quick = analysis::analyze_level(analysis::first_minute(data), info);
  const std::optional<analysis::Interval> projected = at_rate_of(quick);
  if (!projected) return TextRow{source, analysis::level_name(data.level), "-", "-", "-", "no projection"};
  return TextRow{source,
                 analysis::level_name(data.level),
                 percent_off(quick.energy->projection->measured.value, truth->value),
                 percent_off(projected->value, truth->value),
                 figure_text(100 * projected->relative_half_width()),
                 support::holds(*projected, truth->value) ? "yes" : "NO"};
}

void print_real(std::span<char*> sources) {
  std::vector<TextRow> table{{"Source", "Level", "As measured %", "Projected %", "Half-width %", "Inside"}};
  for (const std::filesystem::path source : sources) {
    const auto recording = recording::open_recording(source);
    if (recording->info().simulated) continue;
    for (const Level& level : analysis::final_levels(recording->levels())) {
      if (auto row = real_row(source.filename().string(), recording->read(level), recording->info()))
        table.push_back(std::move(*row));
    }
  }
  std::puts(text_table(table, "llrrrl").c_str());
}

struct Start {
  std::string name;
  support::Scenario scenario;
  bool has_temperature = true;
};

std::vector<Start> starts() {
  return {{"0.5 req/s", {.rate = 0.5}},
          {"2 req/s, varying lengths", {.rate = 2, .output_spread = 0.9}},
          {"1 req/s, 4,000 in", {.rate = 1, .input_tokens = 4000}},
          {"2 req/s", {.rate = 2}},
          {"10 req/s", {.rate = 10}},
          {"40 req/s", {.rate = 40}},
          {"power-capped", {.rate = 14, .gpu = {.power_limit_w = 520}}},
          {"closed loop", {.concurrency = 16, .output_spread = 0.9}},
          {"capped closed loop", {.concurrency = 16, .output_spread = 0.9, .gpu = {.power_limit_w = 450}}},
          {"slow heat sink", {.rate = 10, .gpu = {.sink_time_s = 150}}},
          {"drifting 3 C", {.rate = 10, .gpu = {.ambient_wander_c = 3}}},
          {"no temperature", {.rate = 10}, false}};
}

TextRow simulated_row(Start start, int runs, std::uint64_t first_seed) {
  const double truth = support::true_j_per_token(start.scenario, 50'000);
  start.scenario.seconds = analysis::quick_level_s;
  std::vector<double> measured_squares;
  std::vector<double> projected_squares;
  std::vector<double> half_widths;
  double covered = 0;
  for (int run = 0; run < runs; ++run) {
    LevelData data = support::simulated_level(start.scenario, first_seed + run);
    if (!start.has_temperature) {
      for (Sample& sample : data.devices.front().samples) sample.temperature_c = std::nullopt;
    }
    const analysis::LevelResult quick = analysis::analyze_level(analysis::first_minute(std::move(data)), {});
    const std::optional<analysis::Interval> projected = at_rate_of(quick);
    if (!projected) continue;
    measured_squares.push_back(std::pow(quick.energy->projection->measured.value / truth - 1, 2));
    projected_squares.push_back(std::pow(projected->value / truth - 1, 2));
    half_widths.push_back(projected->relative_half_width());
    covered += support::holds(*projected, truth) ? 1 : 0;
  }
  const auto rms_percent = [](const auto& squares) {
    return figure_text(100 * std::sqrt(stats::mean(squares).value_or(NAN)));
  };
  return {start.name,
          std::to_string(half_widths.size()),
          rms_percent(measured_squares),
          rms_percent(projected_squares),
          figure_text(100 * stats::percentile(half_widths, 0.5).value_or(NAN)),
          formatted("{:.1f}", 100 * covered / static_cast<double>(half_widths.size()))};
}

}  // namespace
}  // namespace tokwatt

int main(int count, char** words) {
  using namespace tokwatt;
  if (count < 3) {
    std::fputs("usage: quick RUNS FIRST-SEED SOURCE...\n", stderr);
    return 2;
  }
  print_real(std::span(words + 3, words + count));
  std::vector<TextRow> table{
      {"Cold start (simulated)", "Projections", "As measured RMS %", "Projected RMS %", "Half-width %", "Coverage %"}};
  for (const Start& start : starts()) table.push_back(simulated_row(start, std::stoi(words[1]), std::stoull(words[2])));
  std::fputs(text_table(table, "lrrrrr").c_str(), stdout);
}

#include "analysis/quick.hpp"

#include <algorithm>

#include "analysis/run.hpp"
#include "analysis/traffic.hpp"

namespace tokwatt::analysis {
namespace {

/// A level whose traffic stopped sooner keeps its own ending, and analysis finds its window cut short.
Level as_quick(Level level, bool lasted) {
  const double end_s = level.start_s + quick_level_s;
  level.warmup = Warmup{WarmupOutcome::projected, quick_lead_s};
  level.windows = {{level.start_s + quick_lead_s, end_s}};
  level.precision.reset();
  if (!cut_short(level) || lasted) level.ending = Ending::windows;
  if (lasted) level.stop_s = end_s;
  return level;
}

class FirstMinutes final : public recording::Recording {
 public:
  explicit FirstMinutes(std::unique_ptr<Recording> whole)
      : whole_(std::move(whole)), counted_(final_levels(whole_->levels())), levels_(whole_->levels()) {
    for (Level& level : levels_) {
      if (counts(level) && !is_projected(level)) level = as_quick(level, level.stop_s >= level.start_s + quick_level_s);
    }
  }

  [[nodiscard]] const RunInfo& info() const override { return whole_->info(); }
  [[nodiscard]] const std::vector<Level>& levels() const override { return levels_; }
  [[nodiscard]] std::vector<Event> events() const override { return whole_->events(); }
  [[nodiscard]] std::vector<Warning> warnings() const override { return whole_->warnings(); }
  [[nodiscard]] LevelData read(const Level& level) const override {
    if (!counts(level)) return whole_->read(level);
    return first_minute(whole_->read(*std::ranges::find(counted_, level.index, &Level::index)));
  }

 private:
  /// The trials of a search, and attempts that were redone, stay as they were.
  [[nodiscard]] bool counts(const Level& level) const {
    return std::ranges::find(counted_, level.index, &Level::index) != counted_.end();
  }

  std::unique_ptr<Recording> whole_;
  std::vector<Level> counted_;
  std::vector<Level> levels_;
};

}  // namespace

bool is_projected(const Level& level) { return level.warmup && level.warmup->outcome == WarmupOutcome::projected; }

LevelData first_minute(LevelData data) {
  if (is_projected(data.level)) return data;
  const double start_s = data.level.start_s;
  data.end_s = under_traffic(data, {start_s, start_s + quick_level_s}).to_s;
  data.level = as_quick(data.level, data.end_s >= start_s + quick_level_s);
  const auto is_later = [&](const auto& row) { return row.time_s > data.end_s; };
  for (DeviceTrace& trace : data.devices) std::erase_if(trace.samples, is_later);
  std::erase_if(data.processes, is_later);
  std::erase_if(data.metrics, is_later);
  std::erase_if(data.events, is_later);
  std::erase_if(data.requests, [&](const Request& request) { return request.due_s >= data.end_s; });
  std::erase_if(data.tokens,
                [&](const TokenBin& bin) { return (static_cast<double>(bin.bin) + 0.5) * token_bin_s > data.end_s; });
  return data;
}

std::unique_ptr<recording::Recording> first_minutes(std::unique_ptr<recording::Recording> recording) {
  return std::make_unique<FirstMinutes>(std::move(recording));
}

}  // namespace tokwatt::analysis

#pragma once

#include <exception>

#include "base/clock.hpp"
#include "recording/run_writer.hpp"
#include "run/level_spec.hpp"
#include "run/level_watch.hpp"
#include "run/observer.hpp"
#include "sensors/meter.hpp"

namespace tokwatt::run {

/// A run's clock should start this long before its idle baseline, so that its first traffic begins at time 0.
inline constexpr double lead_in_s = 0.5;

struct Instruments {
  Clock& clock;
  load::Load& load;
  sensors::Meter& meter;
  double save_every_s = 0.4;  ///< longer in virtual time, where a second's loss means nothing
};

/// Thrown once an interrupted level has been drained and saved.
struct Interrupted : std::exception {};

/// Takes levels through their phases, for one start of one server:
/// idle baseline (once), build-up (of conversations), warm-up, ramp, windows, drain. It only records; every decision is
/// analysis's.
class LevelRunner {
 public:
  LevelRunner(Instruments instruments, recording::RunWriter& writer, Observer observer, int segment, double idle_s);

  /// Throws Interrupted, or RunError after saving what it can.
  Level measure(const LevelSpec& plan, int index);

 private:
  void go_through_phases(const LevelSpec& plan, int index);
  void cool_down(const analysis::GateRules& rules);
  /// Returns when traffic may start.
  double take_baseline();
  /// Returns how long it waited for conversations to reach their steady mix of turns.
  double build_up(const LevelSpec& plan);
  void note_build_up();
  void warm_up(const WarmupSpec& plan, double after_s);
  Ending fill_windows(const LevelSpec& plan, double from_s);
  Ending reach_precision(const analysis::PrecisionRules& rules, double from_s);
  Ending use_up_requests(int windows, double from_s);
  void stop_traffic();
  /// False if the user gave up requests that were still open.
  bool drain(std::optional<double> limit_s);
  void close_level(Ending ending);
  void close_interrupted(const LevelSpec& plan);
  void close_after(const std::exception& error);

  /// Ticks until `until_s`, or throws Interrupted.
  void wait(Progress progress, double until_s);
  /// Sleeps, records what came, and shows it.
  void tick(Progress progress, double until_s);
  void collect();
  void save();
  [[nodiscard]] double now_s() const { return instruments_.clock.now_s(); }

  Instruments instruments_;
  recording::RunWriter* writer_;
  Observer observer_;
  int segment_;
  double idle_s_;
  bool baseline_taken_ = false;
  std::optional<Span> baseline_;
  std::optional<Level> level_;
  LevelWatch watch_;
  Batch unsaved_;
  double saved_s_;
};

}  // namespace tokwatt::run

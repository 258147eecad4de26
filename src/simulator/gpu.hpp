#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "recording/types.hpp"
#include "stats/random.hpp"

namespace tokwatt::simulator {

inline constexpr const char* gpu_uuid = "GPU-simulated";
inline constexpr const char* gpu_name = "Simulated GPU";
inline constexpr double lowest_limit_w = 200;
inline constexpr double highest_limit_w = 700;

/// An invented GPU, about the size of a data-centre part. Its figures describe no real product.
struct GpuSpec {
  double idle_w = 115;
  double leakage_w_per_c = 0.9;  ///< above `leakage_from_c`
  double leakage_from_c = 35;
  double power_limit_w = highest_limit_w;
  double ambient_c = 28;
  double die_c_per_w = 0.018;  ///< the die follows power within seconds, the heat sink within minutes
  double die_time_s = 2;
  double sink_c_per_w = 0.04;
  double sink_time_s = 55;
  double throttle_c = 83;
  double ambient_drift_c_per_s = 0;  ///< from time 0
  double ambient_wander_c = 0;       ///< the deviation of a random wander about the ambient
  double ambient_wander_time_s = 60;
  /// How much the energy of the same work varies from one reading to the next. Real H100 and H200 boards leave 0.25 %
  /// of 10 s of power unexplained by load and temperature, and so does this.
  double work_noise = 0.033;
  double reading_noise_w = 2;
  double clock_mhz = 1980;
  /// As an operator sets it. The board's own limit only stretches work; under this one the voltage falls as well.
  std::optional<double> lowered_limit_w;

  [[nodiscard]] double enforced_limit_w() const {
    return std::min(power_limit_w, lowered_limit_w.value_or(power_limit_w));
  }
};

/// One kernel sequence at full clocks: how long it takes and its energy above the static draw.
struct Work {
  double seconds = 0;
  double joules = 0;
};

/// What else goes on, for tests of the verdict.
struct Disturbance {
  double foreign_w = 0;  ///< another job's
  double slowdown = 1;   ///< how many times as long the same work takes, at the same power
};

/// Heats, leaks, caps its power and throttles, and is read every 100 ms as NVML reads a real one.
class Gpu {
 public:
  Gpu(const GpuSpec& spec, std::uint64_t seed, double now_s);

  void idle_until(double time_s);
  /// Does the work from `now_s()` on, more slowly if power or heat demands it.
  void run(Work work);
  void disturb(const Disturbance& disturbance) { disturbance_ = disturbance; }

  [[nodiscard]] double now_s() const { return now_s_; }
  /// The exact energy so far, which its sensor only approximates.
  [[nodiscard]] double true_joules() const { return joules_; }
  /// Removes and returns the readings up to `time_s`.
  std::vector<Sample> take_samples(double time_s);

 private:
  void draw(double dynamic_w, double until_s);
  void heat_and_read();
  [[nodiscard]] double die_c() const { return ambient_c_ + sink_rise_c_ + die_rise_c_; }
  [[nodiscard]] double static_w() const;

  GpuSpec spec_;
  Disturbance disturbance_;
  stats::Random random_;
  double now_s_;
  double next_reading_s_;
  double ambient_c_;
  double wander_c_ = 0;
  double sink_rise_c_;
  double die_rise_c_;
  double joules_ = 0;
  double speed_ = 1;
  double work_scale_ = 1;
  std::uint32_t reasons_ = 0;  ///< those seen since the last reading
  std::deque<double> joules_at_readings_;
  std::deque<Sample> samples_;
};

}  // namespace tokwatt::simulator

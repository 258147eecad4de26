#include "simulator/gpu.hpp"

#include <algorithm>
#include <cmath>

namespace tokwatt::simulator {
namespace {

constexpr double reading_period_s = 0.1;
constexpr std::size_t readings_averaged = 10;
constexpr std::uint32_t software_thermal_bit = 0x20;
constexpr double slowdown_per_c = 0.12;
constexpr double lowest_speed = 0.2;

double approach(double value, double target, double time_constant_s) {
  return target + (value - target) * std::exp(-reading_period_s / time_constant_s);
}

/// The energy of the same work at a share of full speed. The voltage falls steeply from the top clocks and then meets
/// its floor, so that, as in public sweeps of H100 and B200 boards, the first third of the power costs little speed.
double energy_share(double speed) {
  constexpr double at_lowest_voltage = 0.55;
  const double cube = speed * speed * speed;
  return at_lowest_voltage + (1 - at_lowest_voltage) * cube * cube;
}

/// The share of full speed at which work draws this share of its full power.
double speed_at(double power_share) {
  double low = lowest_speed;
  double high = 1;
  for (int halving = 0; halving < 14; ++halving) {
    const double speed = (low + high) / 2;
    (speed * energy_share(speed) > power_share ? high : low) = speed;
  }
  return low;
}

}  // namespace

Gpu::Gpu(const GpuSpec& spec, std::uint64_t seed, double now_s)
    : spec_(spec),
      random_(seed),
      now_s_(now_s),
      next_reading_s_(now_s + reading_period_s * random_.uniform()),
      ambient_c_(spec.ambient_c),
      wander_c_(spec.ambient_wander_c * random_.normal()),
      sink_rise_c_(spec.idle_w * spec.sink_c_per_w),
      die_rise_c_(spec.idle_w * spec.die_c_per_w) {
  // As if it had idled for a second already, so that the first average is a whole one.
  for (std::size_t back = readings_averaged; back > 0; --back) {
    joules_at_readings_.push_back(static_w() * (next_reading_s_ - now_s - back * reading_period_s));
  }
}

double Gpu::static_w() const {
  return spec_.idle_w + spec_.leakage_w_per_c * (die_c() - spec_.leakage_from_c) + disturbance_.foreign_w;
}

void Gpu::idle_until(double time_s) {
  if (time_s <= now_s_) return;
  speed_ = 1;
  draw(0, time_s);
}

void Gpu::run(Work work) {
  work.seconds *= disturbance_.slowdown;
  work.joules *= disturbance_.slowdown * work_scale_;
  const double capped_speed = (spec_.power_limit_w - static_w()) * work.seconds / work.joules;
  const double hot_speed = 1 - slowdown_per_c * (die_c() - spec_.throttle_c);
  if (capped_speed < 1) reasons_ |= power_cap_bit;
  if (hot_speed < 1) reasons_ |= software_thermal_bit;
  speed_ = std::clamp(std::min(capped_speed, hot_speed), lowest_speed, 1.0);
  const double power_share = (spec_.enforced_limit_w() - static_w()) * work.seconds / (work.joules * speed_);
  if (spec_.enforced_limit_w() < spec_.power_limit_w && power_share < 1) {
    const double governed = speed_at(power_share);
    reasons_ |= power_cap_bit;
    speed_ *= governed;
    work.joules *= energy_share(governed);
  }
  const double seconds = work.seconds / speed_;
  draw(work.joules / seconds, now_s_ + seconds);
}

void Gpu::draw(double dynamic_w, double until_s) {
  while (now_s_ < until_s) {
    const double to_s = std::min(until_s, next_reading_s_);
    joules_ += (static_w() + dynamic_w) * (to_s - now_s_);
    now_s_ = to_s;
    if (to_s == next_reading_s_) heat_and_read();
  }
}

void Gpu::heat_and_read() {
  const double power_w = (joules_ - joules_at_readings_.back()) / reading_period_s;
  const double average_w = (joules_ - joules_at_readings_.front()) / (readings_averaged * reading_period_s);
  joules_at_readings_.pop_front();
  joules_at_readings_.push_back(joules_);

  die_rise_c_ = approach(die_rise_c_, power_w * spec_.die_c_per_w, spec_.die_time_s);
  sink_rise_c_ = approach(sink_rise_c_, power_w * spec_.sink_c_per_w, spec_.sink_time_s);
  if (spec_.ambient_wander_c > 0) {
    const double kept = approach(1, 0, spec_.ambient_wander_time_s);
    wander_c_ = kept * wander_c_ + spec_.ambient_wander_c * std::sqrt(1 - kept * kept) * random_.normal();
  }
  ambient_c_ = spec_.ambient_c + wander_c_ + spec_.ambient_drift_c_per_s * std::max(now_s_, 0.0);

  const double noise_w = spec_.reading_noise_w * random_.normal();
  samples_.push_back({.time_s = now_s_,
                      .energy_j = std::floor(joules_ * 1000) / 1000,
                      .power_w = static_cast<float>(average_w + noise_w / std::sqrt(readings_averaged)),
                      .instant_power_w = static_cast<float>(power_w + noise_w),
                      .temperature_c = static_cast<float>(std::round(die_c())),
                      .sm_clock_mhz = static_cast<float>(std::round(spec_.clock_mhz * speed_)),
                      .clock_event_reasons = reasons_});
  reasons_ = 0;
  work_scale_ = 1 + spec_.work_noise * random_.normal();
  next_reading_s_ += reading_period_s;
}

std::vector<Sample> Gpu::take_samples(double time_s) {
  const auto later = std::ranges::upper_bound(samples_, time_s, {}, &Sample::time_s);
  std::vector<Sample> taken(samples_.begin(), later);
  samples_.erase(samples_.begin(), later);
  return taken;
}

}  // namespace tokwatt::simulator

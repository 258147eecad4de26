#pragma once

#include <chrono>
#include <thread>

namespace tokwatt {

inline double unix_now_s() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// A run's time in seconds: 0 when its traffic first starts, negative during the idle baseline.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual double now_s() const = 0;
  /// In virtual time this is what makes the simulated world move.
  virtual void sleep_until(double time_s) = 0;
};

/// Real time, from a clock that never steps. Any thread may use it.
class SteadyClock final : public Clock {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  explicit SteadyClock(double now_s = 0) : zero_(std::chrono::steady_clock::now() - ticks(now_s)) {}

  [[nodiscard]] double now_s() const override { return seconds_at(std::chrono::steady_clock::now()); }
  void sleep_until(double time_s) override { std::this_thread::sleep_until(instant_at(time_s)); }

  [[nodiscard]] double seconds_at(Instant instant) const {
    return std::chrono::duration<double>(instant - zero_).count();
  }
  [[nodiscard]] Instant instant_at(double time_s) const { return zero_ + ticks(time_s); }

 private:
  static Instant::duration ticks(double seconds) {
    return std::chrono::ceil<Instant::duration>(std::chrono::duration<double>(seconds));
  }

  Instant zero_;
};

}  // namespace tokwatt

#pragma once

#include <deque>
#include <optional>
#include <string>

#include "analysis/readings.hpp"

namespace tokwatt::watch {

/// A device's energy over a step, or why it has none.
struct StepEnergy {
  std::optional<double> joules;
  bool impossible = false;  ///< there were readings, which cannot be true
  std::string trouble;
};

/// One device's recent readings, held to the meter's checks as they pass.
class DeviceTrack {
 public:
  explicit DeviceTrack(Device device);

  void take(const Sample& sample);
  /// Whether a reading that the span needs may yet come.
  [[nodiscard]] bool awaits(Span span, double now_s) const;
  /// Steps must be asked for in order.
  StepEnergy energy_in(Span step, const analysis::Duty& duty);

  [[nodiscard]] const Device& device() const { return trace_.device; }
  [[nodiscard]] double update_period_s() const { return period_s_.value_or(0); }
  [[nodiscard]] bool has_begun() const { return taken_ >= 2; }

 private:
  [[nodiscard]] double tolerated_gap_s() const;
  void slide_to(Span step);
  [[nodiscard]] analysis::DeviceEnergy energy_over(Span span) const;
  [[nodiscard]] std::optional<std::string> fault_over(Span span, const analysis::Duty& duty) const;
  /// The one value that the power kept through the step, if it kept one.
  [[nodiscard]] std::optional<float> held_power_w(Span step) const;

  DeviceTrace trace_;           ///< around the step in hand
  std::deque<Sample> pending_;  ///< later than that
  std::optional<Sample> newest_;
  std::size_t taken_ = 0;
  double moved_s_;  ///< when a reading last told something new
  std::optional<double> period_s_;
  std::optional<double> trusted_from_s_;
  std::optional<float> stuck_w_;
};

}  // namespace tokwatt::watch

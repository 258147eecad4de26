#pragma once

#include "faults/fault.hpp"
#include "faults/setting.hpp"
#include "sensors/meter.hpp"

namespace tokwatt::faults {

/// Passes the simulated GPU's readings through one kind of sensor, and through the fault if it is the sensor's.
class FaultyMeter final : public sensors::Meter {
 public:
  FaultyMeter(sensors::Meter& inner, SensorKind sensor, const Fault& fault);

  [[nodiscard]] const std::vector<Device>& devices() const override { return devices_; }
  void collect(Batch& batch) override;

 private:
  void distort(Sample& sample);
  void distort_counter(Sample& sample, double true_step_j, double step_s);
  [[nodiscard]] bool is_read(const Sample& sample);

  sensors::Meter* inner_;
  SensorKind sensor_;
  Fault fault_;
  std::vector<Device> devices_;
  std::optional<Sample> last_true_;
  Sample last_;
  bool struck_ = false;
  int readings_ = 0;
};

}  // namespace tokwatt::faults

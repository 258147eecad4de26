#include "faults/faulty_meter.hpp"

#include <cmath>
#include <utility>

namespace tokwatt::faults {

FaultyMeter::FaultyMeter(sensors::Meter& inner, SensorKind sensor, const Fault& fault)
    : inner_(&inner), sensor_(sensor), fault_(fault), devices_(inner.devices()) {
  if (sensor == SensorKind::smi_log) devices_.front().power_limit_w.reset();
}

void FaultyMeter::collect(Batch& batch) {
  Batch fresh;
  inner_->collect(fresh);
  for (auto& [device, sample] : fresh.samples) {
    distort(sample);
    if (fault_.kind == Kind::co_tenant && sample.time_s >= fault_.span.from_s && !std::exchange(struck_, true))
      batch.processes.push_back({.time_s = sample.time_s, .pid = 2, .change = ProcessEvent::Change::joined});
    if (!is_read(sample)) continue;
    if (sensor_ != SensorKind::nvml) sample.instant_power_w.reset();
    if (sensor_ == SensorKind::smi_log || sensor_ == SensorKind::whole_watts) sample.energy_j.reset();
    if (sensor_ == SensorKind::whole_watts) sample.power_w = std::round(*sample.power_w);
    batch.samples.push_back({device, sample});
  }
  for (ServerMetric& metric : fresh.metrics) {
    if (!fault_.is(Kind::client_frozen, metric.time_s)) batch.metrics.push_back(std::move(metric));
  }
}

bool FaultyMeter::is_read(const Sample& sample) {
  const int every = sensor_ == SensorKind::nvml ? 1 : sensor_ == SensorKind::smi_log ? 5 : 10;
  // Only NVML is read by the client's own process.
  const bool stopped = sensor_ == SensorKind::nvml && fault_.is(Kind::client_frozen, sample.time_s);
  return readings_++ % every == 0 && !stopped && !fault_.is(Kind::sensor_gap, sample.time_s);
}

void FaultyMeter::distort(Sample& sample) {
  const std::optional<Sample> before = std::exchange(last_true_, sample);
  if (before) {
    const auto set_power = [&](double power_w) { sample.power_w = sample.instant_power_w = power_w; };
    const double time_s = sample.time_s;
    if (fault_.is(Kind::sensor_frozen, time_s) || fault_.is(Kind::power_frozen, time_s)) set_power(*last_.power_w);
    if (fault_.is(Kind::sensor_zero, time_s)) set_power(std::floor(fault_.size * *sample.power_w));
    if (fault_.is(Kind::sensor_spike, time_s)) set_power(fault_.size + *sample.power_w);
    if (fault_.is(Kind::sensor_gain, time_s)) set_power((1 + fault_.sign * fault_.size) * *sample.power_w);
    distort_counter(sample, *sample.energy_j - *before->energy_j, time_s - before->time_s);
  }
  last_ = sample;
}

void FaultyMeter::distort_counter(Sample& sample, double true_step_j, double step_s) {
  const double time_s = sample.time_s;
  double step_j = true_step_j;
  if (fault_.is(Kind::sensor_frozen, time_s) || fault_.is(Kind::counter_frozen, time_s)) step_j = 0;
  if (fault_.is(Kind::sensor_gain, time_s) || fault_.is(Kind::counter_gain, time_s))
    step_j *= 1 + fault_.sign * fault_.size;
  // Half of the time the counter adds up the false power, so that the two agree.
  const bool false_power = fault_.is(Kind::sensor_zero, time_s) || fault_.is(Kind::sensor_spike, time_s);
  if (false_power && fault_.sign > 0) step_j = *sample.power_w * step_s;
  if (fault_.is(Kind::counter_leap, time_s) && !std::exchange(struck_, true)) step_j += fault_.sign * fault_.size;
  if (fault_.is(Kind::counter_reset, time_s) && !std::exchange(struck_, true)) step_j = -*last_.energy_j;
  sample.energy_j = *last_.energy_j + step_j;
}

}  // namespace tokwatt::faults

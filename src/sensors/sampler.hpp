#pragma once

#include "sensors/poller.hpp"
#include "sensors/sensor.hpp"

namespace tokwatt::sensors {

/// Polls one sensor at its own cadence. What a poll throws becomes its failure.
class Sampler : public Poller<Poll> {
 public:
  Sampler(const std::shared_ptr<Sensor>& sensor, const SteadyClock& clock);
};

}  // namespace tokwatt::sensors

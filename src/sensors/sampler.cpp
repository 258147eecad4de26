#include "sensors/sampler.hpp"

namespace tokwatt::sensors {

Sampler::Sampler(const std::shared_ptr<Sensor>& sensor, const SteadyClock& clock)
    : Poller(
          [sensor, clock] {
            Poll poll;
            try {
              sensor->poll(clock, poll);
            } catch (const std::exception& error) {
              poll.failure = error.what();
            }
            return poll;
          },
          sensor->cadence.poll_s, clock) {}

}  // namespace tokwatt::sensors

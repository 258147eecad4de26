#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "sensors/meter.hpp"

namespace tokwatt::sensors {

/// The values of --sensor and --gpu.
struct SensorChoice {
  std::vector<std::string> sensors;  ///< nvml when empty
  std::vector<std::string> gpus;
  double least_poll_s = 0;  ///< spares the host where edges need not be timed closely
};

/// Real sensors, each read on a thread of its own.
class LiveMeter final : public Meter {
 public:
  /// Opens the sensors and chooses the GPUs, without sampling yet.
  /// Throws InputError for a bad choice, and RunError, naming `--sensor none`, for a sensor that is not there.
  explicit LiveMeter(const SensorChoice& choice);
  ~LiveMeter() override;

  /// Also records the server's queue, cache and preemption metrics, once a second. `fetch_page` GETs /metrics, or
  /// throws, within 5 s; it is called on a thread of its own, and owns what it uses. A server that has none is asked
  /// only once. Call it before `start`.
  void watch_server(std::function<std::string()> fetch_page);

  /// Samples from now until destruction.
  void start(const SteadyClock& clock);

  [[nodiscard]] const std::vector<Device>& devices() const override;
  /// What opening found, such as a GPU in MIG mode. `collect` gives each as an event too.
  [[nodiscard]] const std::vector<Warning>& warnings() const;
  void collect(Batch& batch) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tokwatt::sensors

#include "sensors/dcgm_fields.hpp"
#include "sensors/prometheus_api.hpp"

namespace tokwatt::sensors {
namespace {

/// A scrape is stamped when it starts, and shows up only when it ends.
constexpr double overlap_s = 15;

/// dcgm-exporter's metrics of any number of hosts, as Prometheus stored them: raw samples with its own stamps.
class Prometheus final : public Sensor {
 public:
  explicit Prometheus(const std::string& address)
      : api_(address),
        their_zero_s_(compare_clocks()),
        gpus_(read_last(most_exporter_silence_s, own_clock_), "prometheus", "") {
    cadence = {.poll_s = 1, .most_silence_s = most_exporter_silence_s};
    found = gpus_.found();
    if (found.empty()) {
      throw RunError(formatted(
          "{} holds no DCGM_FI_DEV_POWER_USAGE from the last {} s{}. Does it scrape dcgm-exporter?", api_.url().shown(),
          most_exporter_silence_s, api_.gpu_labels().empty() ? "" : " with those labels"));
    }
    const double unix_s = unix_now_s();
    for (Found& gpu : found) gpu.device.clock_offset_s = their_zero_s_ + own_clock_.now_s() - unix_s;
  }

  void poll(const SteadyClock& clock, Poll& poll) override {
    const double now_s = clock.now_s();
    if (!started_s_) started_s_ = now_s;
    const double reach_s = read_until_s_ ? now_s - *read_until_s_ + overlap_s : most_exporter_silence_s;
    const bool was_precise = gpus_.longest_repeat_s() < coarse_s;
    poll.batch.samples = gpus_.updates_in(read_last(reach_s, clock), *started_s_);
    read_until_s_ = now_s;
    if (was_precise && gpus_.longest_repeat_s() >= coarse_s) {
      poll.batch.events.push_back(
          {.time_s = now_s,
           .code = "sensor_times_coarse",
           .message =
               formatted("dcgm-exporter collects less often than Prometheus scrapes it, so a reading may be up to "
                         "{:.0f} s older than its stamp. Start it with -c 1000, or use --sensor dcgm:URL.",
                         gpus_.longest_repeat_s())});
    }
  }

 private:
  static constexpr double coarse_s = 2;

  /// The quickest of a few round trips ties their clock to ours, to within half of that trip.
  double compare_clocks() {
    double their_zero_s = 0;
    std::optional<double> quickest_s;
    for (int trip = 0; trip < 4; ++trip) {
      const double asked_s = own_clock_.now_s();
      const double their_s = api_.now_s();
      const double trip_s = own_clock_.now_s() - asked_s;
      if (quickest_s && trip_s > quickest_s) continue;
      quickest_s = trip_s;
      their_zero_s = their_s - (asked_s + trip_s / 2);
    }
    return their_zero_s;
  }

  DcgmReadings read_last(double seconds, const SteadyClock& clock) {
    const double shift_s = clock.seconds_at(own_clock_.instant_at(0));
    DcgmReadings readings;
    const auto take = [&](const Series& series, double their_s, double value) {
      const double time_s = their_s - their_zero_s_ + shift_s;
      if (time_s < clock.now_s() + overlap_s) readings.add(series, time_s, value);
    };
    api_.read({dcgm_fields.begin(), dcgm_fields.end()}, api_.gpu_labels(), seconds, std::nullopt, take);
    return readings;
  }

  PrometheusApi api_;
  SteadyClock own_clock_;
  double their_zero_s_;  ///< Prometheus's clock when own_clock_ read 0
  ExportedGpus gpus_;
  std::optional<double> started_s_;
  std::optional<double> read_until_s_;
};

}  // namespace

std::unique_ptr<Sensor> open_prometheus(const std::string& url) { return std::make_unique<Prometheus>(url); }

}  // namespace tokwatt::sensors

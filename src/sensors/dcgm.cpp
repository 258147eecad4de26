#include <algorithm>

#include "sensors/dcgm_fields.hpp"
#include "sensors/http_source.hpp"

namespace tokwatt::sensors {
namespace {

/// dcgm-exporter, scraped far more often than it collects, so that each update is timed to a quarter of a second.
class Dcgm final : public Sensor {
 public:
  explicit Dcgm(net::Url url) : source_(std::move(url)), gpus_(scrape(SteadyClock()), "dcgm", source_.url().host) {
    cadence = {.poll_s = 0.25, .most_silence_s = most_exporter_silence_s};
    found = gpus_.found();
    if (found.empty()) {
      throw RunError(formatted("{} gives no DCGM_FI_DEV_POWER_USAGE with a UUID. Is it dcgm-exporter (port 9400)?",
                               source_.url().shown()));
    }
  }

  void poll(const SteadyClock& clock, Poll& poll) override {
    const double from_s = clock.now_s();
    poll.batch.samples = gpus_.updates_in(scrape(clock), from_s);
  }

 private:
  DcgmReadings scrape(const SteadyClock& clock) {
    const std::string page = source_.get(source_.url().target(source_.url().path.empty() ? "/metrics" : ""));
    const double time_s = clock.now_s();
    const auto is_field = [](std::string_view name) { return std::ranges::count(dcgm_fields, name) > 0; };
    DcgmReadings readings;
    for (const Exposed& exposed : parse_exposition(page, is_field)) readings.add(exposed.series, time_s, exposed.value);
    return readings;
  }

  HttpSource source_;
  ExportedGpus gpus_;
};

}  // namespace

std::unique_ptr<Sensor> open_dcgm(const std::string& url) {
  return std::make_unique<Dcgm>(net::parse_url(url, "--sensor dcgm"));
}

}  // namespace tokwatt::sensors

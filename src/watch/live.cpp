#include "watch/live.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "base/format.hpp"

namespace tokwatt::watch {
namespace {

constexpr double longest_tick_s = 0.5;
constexpr double longest_start_s = 2;
constexpr double longest_ending_s = 3;
constexpr double reopen_every_s = 30;

/// The sensors, opened again while a device stays silent: a driver that was reloaded has new handles.
class LastingMeter {
 public:
  LastingMeter(sensors::SensorChoice choice, const SteadyClock& clock)
      : choice_(std::move(choice)), clock_(clock), meter_(std::make_unique<sensors::LiveMeter>(choice_)) {
    meter_->start(clock_);
    devices_ = meter_->devices();
    heard_s_.assign(devices_.size(), clock_.now_s());
  }

  [[nodiscard]] const std::vector<Device>& devices() const { return devices_; }
  [[nodiscard]] const std::vector<Warning>& warnings() const { return meter_->warnings(); }

  void pass_on(Ledger& ledger) {
    Batch batch;
    bool lost = false;
    try {
      meter_->collect(batch);
    } catch (const RunError&) {
      lost = true;
    }
    for (const DeviceSample& sample : batch.samples) {
      const auto known = std::ranges::find(devices_, meter_->devices()[sample.device].uuid, &Device::uuid);
      if (known == devices_.end()) continue;
      heard_s_[known - devices_.begin()] = clock_.now_s();
      ledger.take({static_cast<int>(known - devices_.begin()), sample.sample});
    }
    if (lost && has_silent_device() && clock_.now_s() >= opened_s_ + reopen_every_s) reopen();
  }

 private:
  [[nodiscard]] bool has_silent_device() const {
    for (std::size_t at = 0; at < devices_.size(); ++at) {
      if (devices_[at].metered && heard_s_[at] < clock_.now_s() - reopen_every_s) return true;
    }
    return false;
  }

  void reopen() {
    opened_s_ = clock_.now_s();
    try {
      auto fresh = std::make_unique<sensors::LiveMeter>(choice_);
      fresh->start(clock_);
      meter_ = std::move(fresh);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the ledger reports the outage
    }
  }

  sensors::SensorChoice choice_;
  SteadyClock clock_;
  std::unique_ptr<sensors::LiveMeter> meter_;
  std::vector<Device> devices_;
  std::vector<double> heard_s_;
  double opened_s_ = 0;
};

void refuse_unread_servers(const Watched& watched) {
  for (const Source& source : watched.ledger.sources(-HUGE_VAL)) {
    if (source.kind != "server" || source.up) continue;
    throw RunError(formatted(
        "{} {}. Check --url. SGLang needs --enable-metrics and a first request, llama.cpp --metrics, and TensorRT-LLM "
        "return_perf_metrics: true.",
        source.name, source.trouble));
  }
}

}  // namespace

Watched watch_live(const LiveSpec& spec, const Onlooker& onlooker) {
  SteadyClock clock;
  const double tick_s = std::min(longest_tick_s, spec.interval_s / 2);
  sensors::SensorChoice choice = spec.sensors;
  choice.least_poll_s = tick_s;
  LastingMeter meter(choice, clock);
  Watched watched{.ledger = Ledger(meter.devices(), spec.interval_s), .warnings = meter.warnings()};
  std::erase_if(watched.warnings, [](const Warning& warning) { return warning.code == "processes_unknown"; });
  Ledger& ledger = watched.ledger;
  watched.simulated = std::ranges::any_of(ledger.devices(), is_simulated);
  std::list<Scraper> scrapers;
  for (const ServerAddress& server : spec.servers)
    ledger.expect_server(scrapers.emplace_back(server, clock, spec.interval_s, spec.with_lengths).name(),
                         spec.interval_s);

  const auto gather = [&] {
    watched.now_s = clock.now_s();
    meter.pass_on(ledger);
    for (Scraper& scraper : scrapers) {
      for (const Scrape& scrape : scraper.take()) {
        ledger.take(scraper.name(), scrape);
        watched.simulated = watched.simulated || scrape.simulated;
      }
    }
  };
  gather();
  if (!spec.waits_for_servers) refuse_unread_servers(watched);
  for (const double latest_s = clock.now_s() + longest_start_s; !ledger.ready() && clock.now_s() < latest_s; gather())
    clock.sleep_until(clock.now_s() + 0.02);

  const double start_s = clock.now_s();
  watched.started_unix_s = unix_now_s();
  double end_s = start_s + spec.duration_s.value_or(HUGE_VAL);
  ledger.begin_at(start_s);
  bool ending = false;
  // The readings that close the last step come a little after it.
  while (!ledger.ended() && clock.now_s() < end_s + longest_ending_s && onlooker.interrupts() < 2) {
    onlooker.show(watched);
    clock.sleep_until(clock.now_s() + tick_s);
    gather();
    if (onlooker.interrupts() > 0) end_s = std::min(end_s, watched.now_s);
    if (watched.now_s >= end_s && !std::exchange(ending, true)) std::ranges::for_each(scrapers, &Scraper::scrape_now);
    ledger.end_at(end_s);
    ledger.settle(watched.now_s);
  }
  gather();
  ledger.end_at(std::min(end_s, clock.now_s()));
  ledger.settle(HUGE_VAL);
  return watched;
}

}  // namespace tokwatt::watch

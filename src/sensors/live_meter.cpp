#include "sensors/live_meter.hpp"

#include <algorithm>
#include <list>
#include <map>

#include "base/format.hpp"
#include "recording/gpu_choice.hpp"
#include "sensors/dcgm_fields.hpp"
#include "sensors/feed.hpp"
#include "sensors/sampler.hpp"
#include "sensors/server_metrics.hpp"

namespace tokwatt::sensors {
namespace {

constexpr const char* without_energy = "To measure latency alone, pass --sensor none.";

class ServerWatch final : public Sensor {
 public:
  explicit ServerWatch(std::function<std::string()> fetch_page) : fetch_page_(std::move(fetch_page)) {
    cadence.poll_s = 1;
  }

  void poll(const SteadyClock& clock, Poll& poll) override {
    if (!has_metrics_ && ++tries_ > most_tries) return;
    try {
      const std::string page = fetch_page_();
      poll.batch.metrics = server_metrics(page, clock.now_s());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a busy server may miss a scrape
    }
    has_metrics_ = has_metrics_ || !poll.batch.metrics.empty();
  }

 private:
  /// One missed scrape at the start must not cost the whole run its metrics.
  static constexpr int most_tries = 5;

  std::function<std::string()> fetch_page_;
  std::int64_t tries_ = 0;
  bool has_metrics_ = false;
};

std::vector<std::string> specs_of(const SensorChoice& choice) {
  std::vector<std::string> specs;
  for (const std::string& spec : choice.sensors) {
    if (std::ranges::count(specs, spec) == 0) specs.push_back(spec);
  }
  if (specs.empty()) return {"nvml"};
  if (std::ranges::count(specs, "none") == 0) return specs;
  if (specs.size() > 1) throw InputError("--sensor none cannot stand beside another sensor.");
  return {};
}

std::unique_ptr<Sensor> open_or_advise(const std::string& spec) {
  try {
    return open_sensor(spec);
  } catch (const RunError& error) {
    throw RunError(
        formatted("no power sensor: {}\nRun tokwatt on the GPU's host, or choose another --sensor (see "
                  "`tokwatt doctor`). {}",
                  error.what(), without_energy));
  }
}

void refuse_mig_instances(const std::vector<std::string>& gpus) {
  for (const std::string& word : gpus) {
    if (!word.starts_with("MIG-")) continue;
    throw InputError(
        formatted("--gpu {} is a MIG instance. Power exists only for the whole board, which other tenants "
                  "share. To meter all of it, pass the board's UUID (see `tokwatt doctor`).",
                  printable(word)));
  }
}

/// Sensors of different kinds may well have different names for one host, but exporters of one kind do not.
void refuse_if_in_doubt(const Device& known, const Device& other) {
  if (known.kind != DeviceKind::gpu || other.kind != DeviceKind::gpu) return;
  const bool on_two_hosts = known.sensor == other.sensor && known.uuid == other.uuid && known.host != other.host;
  const bool lacks_uuid = known.sensor != other.sensor && (is_named_by_place(known) || is_named_by_place(other));
  if (!on_two_hosts && !lacks_uuid) return;
  throw InputError(formatted("GPU {} ({} on {}) and GPU {} ({} on {}) may be one GPU or two. Leave out one --sensor.",
                             known.uuid, known.sensor, known.host, other.uuid, other.sensor, other.host));
}

}  // namespace

struct LiveMeter::State {
  struct Source {
    std::unique_ptr<Sensor> sensor;
    std::vector<std::optional<int>> numbers;
    std::optional<Feed> feed;
    std::optional<Sampler> sampler;
  };

  std::list<Source> sources;
  std::vector<Device> devices;
  std::vector<Warning> warnings;
  std::vector<Event> opening_events;
  SteadyClock clock;

  /// A GPU that two sensors report is taken from the first.
  void number_devices() {
    std::map<std::string, int> number_of;
    for (Source& source : sources) {
      const std::vector<Device> earlier = devices;
      for (const Found& found : source.sensor->found) {
        for (const Device& known : earlier) refuse_if_in_doubt(known, found.device);
        const auto [entry, is_new] = number_of.try_emplace(found.device.uuid, devices.size());
        source.numbers.push_back(is_new ? std::optional(entry->second) : std::nullopt);
        if (is_new) devices.push_back(found.device);
      }
    }
  }

  void check_metered(Source& source) {
    std::ranges::copy(source.sensor->warnings, std::back_inserter(warnings));
    std::string blind_sensor;
    for (std::size_t at = 0; at < source.numbers.size(); ++at) {
      Found& found = source.sensor->found[at];
      Device& device = found.device;
      device.metered = source.numbers[at] && devices[*source.numbers[at]].metered;
      if (!device.metered) continue;
      if (!measures_energy(found.reading)) {
        throw RunError(formatted("{} ({}) reports neither power nor energy, as is common on virtual GPUs. {}",
                                 device.uuid, device.name, without_energy));
      }
      std::ranges::copy(found.caveats, std::back_inserter(warnings));
      if (device.kind == DeviceKind::gpu && !found.processes) blind_sensor = device.sensor;
    }
    const Warning blind{"processes_unknown", formatted("The {} sensor gives no list of processes here, so another job "
                                                       "on the same GPUs would go unnoticed.",
                                                       blind_sensor)};
    if (!blind_sensor.empty() && std::ranges::count(warnings, blind.message, &Warning::message) == 0) {
      warnings.push_back(blind);
    }
  }
};

LiveMeter::LiveMeter(const SensorChoice& choice) : state_(std::make_unique<State>()) {
  refuse_mig_instances(choice.gpus);
  for (const std::string& spec : specs_of(choice)) state_->sources.emplace_back().sensor = open_or_advise(spec);
  for (State::Source& source : state_->sources)
    source.sensor->cadence.poll_s = std::max(source.sensor->cadence.poll_s, choice.least_poll_s);
  state_->number_devices();
  recording::choose_gpus(state_->devices, choice.gpus);
  for (State::Source& source : state_->sources) state_->check_metered(source);
}

LiveMeter::~LiveMeter() {
  for (State::Source& source : state_->sources) {
    if (source.sampler) source.sampler->stop();
  }
}

void LiveMeter::watch_server(std::function<std::string()> fetch_page) {
  state_->sources.emplace_back().sensor = std::make_unique<ServerWatch>(std::move(fetch_page));
}

void LiveMeter::start(const SteadyClock& clock) {
  state_->clock = clock;
  for (const Warning& warning : state_->warnings) {
    state_->opening_events.push_back({.time_s = clock.now_s(), .code = warning.code, .message = warning.message});
  }
  for (State::Source& source : state_->sources) {
    source.feed.emplace(*source.sensor, source.numbers);
    source.sampler.emplace(std::move(source.sensor), clock);
  }
}

const std::vector<Device>& LiveMeter::devices() const { return state_->devices; }
const std::vector<Warning>& LiveMeter::warnings() const { return state_->warnings; }

void LiveMeter::collect(Batch& batch) {
  std::ranges::move(state_->opening_events, std::back_inserter(batch.events));
  state_->opening_events.clear();
  std::optional<std::string> loss;
  for (State::Source& source : state_->sources) {
    if (!source.sampler) continue;
    source.feed->pass_on(source.sampler->take(), state_->clock.now_s(), batch);
    if (!loss) loss = source.feed->loss();
  }
  if (loss) throw RunError(*loss);
}

}  // namespace tokwatt::sensors

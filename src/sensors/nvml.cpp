#include <algorithm>
#include <array>
#include <bit>
#include <iterator>

#include "sensors/nvml_api.hpp"
#include "sensors/sensor.hpp"

namespace tokwatt::sensors {
namespace {

using nvml::meaning;
using Pids = std::vector<std::uint32_t>;

constexpr double process_poll_s = 0.5;

std::optional<double> number_in(const nvml::FieldValue& field) {
  if (field.status != nvml::success) return std::nullopt;
  switch (field.type) {
    case 0:
      return std::bit_cast<double>(field.value);
    case 1:
    case 5:
      return static_cast<std::uint32_t>(field.value);
    case 2:
    case 3:
    case 4:
      return static_cast<double>(field.value);
    default:
      return std::nullopt;
  }
}

class Nvml final : public Sensor {
 public:
  Nvml() {
    if (const int status = api_.init(); status != nvml::success) {
      throw RunError(formatted("NVML did not start: {}.", meaning(status)));
    }
    unsigned count = 0;
    api_.count(&count);
    for (unsigned index = 0; index < count; ++index) add_gpu(index);
    known_processes_.resize(handles_.size());
  }
  ~Nvml() override { api_.shutdown(); }

  void poll(const SteadyClock& clock, Poll& poll) override {
    for (int gpu = 0; gpu < std::ssize(handles_); ++gpu) {
      Sample sample;
      const int status = read_energy(handles_[gpu], sample);
      sample.time_s = clock.now_s();
      if (status == nvml::gpu_is_lost) {
        poll.losses.push_back({gpu, meaning(status)});
      } else if (measures_energy(sample)) {
        read_state(handles_[gpu], sample);
        poll.batch.samples.push_back({gpu, sample});
      }
    }
    if (next_process_poll_s_ > clock.now_s()) return;
    next_process_poll_s_ = clock.now_s() + process_poll_s;
    for (int gpu = 0; gpu < std::ssize(handles_); ++gpu) {
      if (found[gpu].device.metered) watch_processes(gpu, clock.now_s(), poll.batch.processes);
    }
  }

 private:
  void add_gpu(unsigned index) {
    nvml::Handle handle = nullptr;
    std::array<char, 97> text{};
    int status = api_.handle_at(index, &handle);
    if (status == nvml::success) status = api_.uuid(handle, text.data(), 96);
    if (status != nvml::success) {
      warnings.push_back({"gpu_unreadable", formatted("GPU {} cannot be opened: {}.", index, meaning(status))});
      return;
    }
    Found gpu{.device = {.uuid = printable(text.data()), .sensor = "nvml", .host = local_host_name(), .index = index}};
    gpu.device.name = api_.name(handle, text.data(), 96) == nvml::success ? printable(text.data()) : "unnamed GPU";
    if (api_.driver_version(text.data(), 80) == nvml::success) gpu.device.driver = printable(text.data());
    if (unsigned limit = 0; api_.power_limit_mw(handle, &limit) == nvml::success)
      gpu.device.power_limit_w = limit / 1e3;
    if (unsigned mode = 0, pending = 0; api_.mig_mode(handle, &mode, &pending) == nvml::success && mode == 1) {
      gpu.caveats.push_back(
          {"mig_shared_board", formatted("{} is in MIG mode. Power exists only for the whole board, so "
                                         "the energy includes every instance on it.",
                                         gpu.device.uuid)});
    }
    read_energy(handle, gpu.reading);
    read_state(handle, gpu.reading);
    gpu.processes = list_processes(handle);
    found.push_back(std::move(gpu));
    handles_.push_back(handle);
  }

  /// Returns the status of reading the power.
  int read_energy(nvml::Handle handle, Sample& sample) const {
    // The counter comes last: it blocks for milliseconds, and the sample's time is taken straight after.
    unsigned power_mw = 0;
    const int status = api_.power_mw(handle, &power_mw);
    if (status == nvml::success) sample.power_w = power_mw / 1e3;
    if (nvml::FieldValue field{.id = nvml::instant_power_field}; api_.fields(handle, 1, &field) == nvml::success) {
      if (const std::optional<double> instant_mw = number_in(field)) sample.instant_power_w = *instant_mw / 1e3;
    }
    if (!sample.power_w) sample.power_w = sample.instant_power_w;
    if (std::uint64_t energy_mj = 0; api_.energy_mj(handle, &energy_mj) == nvml::success) {
      sample.energy_j = static_cast<double>(energy_mj) / 1e3;
    }
    return status;
  }

  void read_state(nvml::Handle handle, Sample& sample) const {
    if (unsigned celsius = 0; api_.temperature(handle, nvml::die_sensor, &celsius) == nvml::success) {
      sample.temperature_c = celsius;
    } else if (nvml::Temperature die; api_.versioned_temperature(handle, &die) == nvml::success) {
      sample.temperature_c = die.celsius;
    }
    if (unsigned mhz = 0; api_.clock_mhz(handle, nvml::sm_clock, &mhz) == nvml::success) sample.sm_clock_mhz = mhz;
    std::uint64_t mask = 0;
    if (api_.event_reasons(handle, &mask) == nvml::success || api_.throttle_reasons(handle, &mask) == nvml::success) {
      sample.clock_event_reasons = mask;
    }
  }

  std::optional<Pids> list_processes(nvml::Handle handle) const {
    for (const unsigned room : {64U, 8192U}) {
      // Twice the room that the driver is told of, in case its records are longer than these.
      std::vector<nvml::Process> processes(2 * room);
      unsigned count = room;
      const int status = api_.processes(handle, &count, processes.data());
      if (status == nvml::insufficient_size) continue;
      if (status != nvml::success) break;
      Pids pids(std::min(count, room));
      for (std::size_t at = 0; at < pids.size(); ++at) pids[at] = processes[at].pid;
      std::ranges::sort(pids);
      return pids;
    }
    return std::nullopt;
  }

  void watch_processes(int gpu, double time_s, std::vector<ProcessEvent>& events) {
    const std::optional<Pids> now = list_processes(handles_[gpu]);
    if (!now) return;
    const auto add = [&](const Pids& these, const Pids& except, ProcessEvent::Change change) {
      Pids changed;
      std::ranges::set_difference(these, except, std::back_inserter(changed));
      for (const std::uint32_t pid : changed) events.push_back({time_s, gpu, pid, change});
    };
    std::optional<Pids>& before = known_processes_[gpu];
    add(*now, before.value_or(Pids{}), before ? ProcessEvent::Change::joined : ProcessEvent::Change::present);
    add(before.value_or(Pids{}), *now, ProcessEvent::Change::left);
    before = now;
  }

  nvml::Api api_;
  std::vector<nvml::Handle> handles_;
  std::vector<std::optional<Pids>> known_processes_;
  std::optional<double> next_process_poll_s_;
};

}  // namespace

std::string nvml::meaning(int status) {
  switch (status) {
    case 3:
      return "not supported";
    case nvml::no_permission:
      return "no permission";
    case 9:
      return "the driver is not loaded";
    case nvml::gpu_is_lost:
      return "the GPU has fallen off the bus";
    case 17:
      return "blocked by the operating system or a cgroup";
    case 18:
      return "the driver and its library differ in version, which a reboot usually mends";
    default:
      return formatted("NVML error {}", status);
  }
}

std::unique_ptr<Sensor> open_nvml() {
  auto sensor = std::make_unique<Nvml>();
  if (sensor->found.empty()) {
    throw RunError(sensor->warnings.empty() ? "NVML found no GPU." : sensor->warnings.front().message);
  }
  return sensor;
}

}  // namespace tokwatt::sensors

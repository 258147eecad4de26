#include <array>
#include <cstdlib>
#include <cstring>
#include <future>

#include "sensors/sensor.hpp"
#include "sensors/shared_library.hpp"

namespace tokwatt::sensors {
namespace {

using Handle = void*;

constexpr int success = 0;
constexpr std::uint64_t init_gpus = 2;
constexpr int edge_sensor = 0;
constexpr int hotspot_sensor = 1;
constexpr int current_temperature = 0;
constexpr int graphics_clock = 0;
constexpr double violation_poll_s = 1;

/// Room for any of the library's records. They grow and shift between releases, so fields are read by offset.
struct Record {
  alignas(8) std::array<char, 16384> bytes{};

  template <typename Value>
  [[nodiscard]] Value at(std::size_t offset) const {
    Value value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }
  [[nodiscard]] std::string text() const { return printable({bytes.data(), strnlen(bytes.data(), 256)}); }
};

struct Layout {
  std::size_t socket_power;  ///< the current power in watts, then the average
  std::size_t violations;    ///< one byte each: PROCHOT, power, socket, regulator and memory temperature
};
constexpr Layout layout_of_rocm_6_3{0, 104};
constexpr Layout layout_from_rocm_6_4{8, 120};
constexpr unsigned library_of_rocm_6_3 = 24;  // also of 6.1 and 6.2, whose record of power is the same
constexpr unsigned library_of_rocm_7_0 = 26;

struct Api {
  Api() {
    const char* rocm = std::getenv("ROCM_PATH");
    const SharedLibrary library(
        {"libamd_smi.so", formatted("{}/lib/libamd_smi.so", rocm != nullptr ? rocm : "/opt/rocm")},
        "ROCm's AMD SMI library");
    library.require(init, {"amdsmi_init"});
    library.require(shut_down, {"amdsmi_shut_down"});
    library.require(version, {"amdsmi_get_lib_version"});
    library.require(sockets, {"amdsmi_get_socket_handles"});
    library.require(processors, {"amdsmi_get_processor_handles"});
    library.require(uuid, {"amdsmi_get_gpu_device_uuid"});
    library.require(power, {"amdsmi_get_power_info"});
    library.find(asic, {"amdsmi_get_gpu_asic_info"});
    library.find(driver, {"amdsmi_get_gpu_driver_info"});
    library.find(power_cap, {"amdsmi_get_power_cap_info"});
    library.find(energy, {"amdsmi_get_energy_count"});
    library.find(temperature, {"amdsmi_get_temp_metric"});
    library.find(clock, {"amdsmi_get_clock_info"});
    library.find(violations, {"amdsmi_get_violation_status"});
  }

  VendorFunction<std::uint64_t> init;
  VendorFunction<> shut_down;
  VendorFunction<Record*> version;
  VendorFunction<unsigned*, Handle*> sockets;
  VendorFunction<Handle, unsigned*, Handle*> processors;
  VendorFunction<Handle, unsigned*, Record*> uuid;
  VendorFunction<Handle, Record*> power, asic, driver, violations;
  VendorFunction<Handle, int, Record*> power_cap, clock;
  VendorFunction<Handle, std::uint64_t*, float*, std::uint64_t*> energy;
  VendorFunction<Handle, int, int, std::int64_t*> temperature;
};

/// The library marks a missing value with all ones, in 16 or 32 bits.
std::optional<float> if_reported(std::uint32_t value) {
  return value > 0 && value < 0xFFFF ? std::optional<float>(value) : std::nullopt;
}

/// What a call of the form (count, handles) lists.
std::vector<Handle> listed(const auto& list) {
  unsigned count = 0;
  if (list(&count, nullptr) != success) return {};
  std::vector<Handle> handles(count);
  return list(&count, handles.data()) == success ? handles : std::vector<Handle>();
}

class Amd final : public Sensor {
 public:
  Amd() {
    if (const int status = api_.init(init_gpus); status != success) {
      throw RunError(formatted("AMD SMI did not start (status {}). Is the amdgpu driver loaded?", status));
    }
    choose_layout();
    int index = 0;
    for (Handle socket : listed(api_.sockets)) {
      const std::vector<Handle> partitions =
          listed([&](unsigned* count, Handle* handles) { return api_.processors(socket, count, handles); });
      // Every partition of a board reports the whole board's power.
      if (!partitions.empty()) add_gpu(partitions.front(), index, partitions.size());
      index += static_cast<int>(partitions.size());
    }
    reasons_.resize(handles_.size());
  }

  ~Amd() override {
    reasons_.clear();
    api_.shut_down();
  }

  void poll(const SteadyClock& clock, Poll& poll) override {
    for (int gpu = 0; gpu < std::ssize(handles_); ++gpu) {
      Sample sample = read(handles_[gpu]);
      sample.time_s = clock.now_s();
      sample.clock_event_reasons = latest_reasons(gpu, sample.time_s);
      if (measures_energy(sample)) poll.batch.samples.push_back({gpu, sample});
    }
  }

 private:
  struct Reasons {
    std::optional<std::uint32_t> latest;
    std::future<std::optional<std::uint32_t>> next;
    std::optional<double> due_s;
  };

  void choose_layout() {
    Record version;
    api_.version(&version);
    const auto major = version.at<std::uint32_t>(0);
    if (major < library_of_rocm_6_3)
      throw RunError("this AMD SMI is too old. It takes version 24, which came with ROCm 6.1, or later.");
    if (major == library_of_rocm_6_3) layout_ = layout_of_rocm_6_3;
    if (major > library_of_rocm_7_0) {
      warnings.push_back({"sensor_version_untried", formatted("AMD SMI {} is newer than any that this tokwatt knows. "
                                                              "Compare `tokwatt doctor` with amd-smi's own readings.",
                                                              major)});
    }
  }

  void add_gpu(Handle handle, int index, std::size_t partitions) {
    Record record;
    if (unsigned length = 256; api_.uuid(handle, &length, &record) != success) {
      warnings.push_back({"gpu_unreadable", formatted("GPU {} has no UUID that can be read.", index)});
      return;
    }
    Found gpu{.device = {.uuid = record.text(), .sensor = "amd", .host = local_host_name(), .index = index}};
    gpu.device.name = api_.asic(handle, &record) == success ? record.text() : "unnamed GPU";
    if (api_.driver(handle, &record) == success) gpu.device.driver = record.text();
    if (api_.power_cap(handle, 0, &record) == success) {
      gpu.device.power_limit_w = if_reported(record.at<std::uint64_t>(0) / 1'000'000);
    }
    if (partitions > 1) {
      gpu.caveats.push_back({"partitioned_board", formatted("{} is split into {} partitions, and the energy includes "
                                                            "them all.",
                                                            gpu.device.uuid, partitions)});
    }
    gpu.reading = read(handle);
    gpu.reading.clock_event_reasons = read_reasons(handle);
    found.push_back(std::move(gpu));
    handles_.push_back(handle);
  }

  Sample read(Handle handle) const {
    Sample sample;
    Record record;
    if (api_.power(handle, &record) == success) {
      sample.instant_power_w = if_reported(record.at<std::uint32_t>(layout_.socket_power));
      sample.power_w = if_reported(record.at<std::uint32_t>(layout_.socket_power + 4));
      if (!sample.power_w) sample.power_w = sample.instant_power_w;
    }
    if (api_.clock(handle, graphics_clock, &record) == success) {
      sample.sm_clock_mhz = if_reported(record.at<std::uint32_t>(0));
    }
    for (const int sensor : {hotspot_sensor, edge_sensor}) {
      std::int64_t value = 0;
      if (sample.temperature_c || api_.temperature(handle, sensor, current_temperature, &value) != success) continue;
      // Documented in millidegrees, but reported to come in degrees.
      if (value > 0 && value != 0xFFFF) sample.temperature_c = static_cast<double>(value) / (value > 1000 ? 1e3 : 1);
    }
    std::uint64_t count = 0;
    std::uint64_t timestamp = 0;
    float step_uj = 0;
    if (api_.energy(handle, &count, &step_uj, &timestamp) == success && count > 0 && count < UINT64_MAX) {
      sample.energy_j = std::round(static_cast<double>(count) * step_uj / 1e3) / 1e3;
    }
    return sample;
  }

  /// AMD's violations, as NVML's bits.
  std::optional<std::uint32_t> read_reasons(Handle handle) const {
    Record record;
    if (api_.violations(handle, &record) != success) return std::nullopt;
    const auto flags = record.at<std::array<std::uint8_t, 5>>(layout_.violations);
    if (flags[2] > 1) return std::nullopt;
    constexpr std::array<std::uint32_t, 5> bits{0x40, power_cap_bit, 0x20, 0x20, 0x20};
    std::uint32_t mask = 0;
    for (std::size_t at = 0; at < bits.size(); ++at) mask |= flags[at] == 1 ? bits[at] : 0;
    return mask;
  }

  /// The library watches for a while before it answers, which must not hold up the samples.
  std::optional<std::uint32_t> latest_reasons(int gpu, double now_s) {
    Reasons& reasons = reasons_[gpu];
    if (reasons.next.valid() && reasons.next.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
      reasons.latest = reasons.next.get();
    }
    if (!reasons.due_s) reasons.latest = found[gpu].reading.clock_event_reasons;
    if (!reasons.next.valid() && reasons.due_s <= now_s) {
      reasons.next = std::async(std::launch::async, [this, gpu] { return read_reasons(handles_[gpu]); });
      reasons.due_s = now_s + violation_poll_s;
    }
    return reasons.latest;
  }

  Api api_;
  Layout layout_ = layout_from_rocm_6_4;
  std::vector<Handle> handles_;
  std::vector<Reasons> reasons_;
};

}  // namespace

std::unique_ptr<Sensor> open_amd() {
  auto sensor = std::make_unique<Amd>();
  if (sensor->found.empty()) throw RunError("AMD SMI found no GPU.");
  return sensor;
}

}  // namespace tokwatt::sensors

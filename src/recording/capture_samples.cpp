#include "recording/capture_samples.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/format.hpp"
#include "recording/blocks.hpp"
#include "recording/interleaving.hpp"

namespace tokwatt::recording {
namespace {

/// Unlike an index or a bus address, a UUID is the same on no two hosts.
bool is_uuid(std::string_view identity) {
  return identity.size() >= 32 && identity.find('-') != std::string_view::npos;
}

/// Host names are the same in any letter case, and never hold the no-break space of a pasted cell.
std::string host_in(const Table& table, OptionalColumn column) {
  std::string host = lower_case(plain_text(table, column));
  for (std::size_t at = 0; (at = host.find("\u00A0")) != std::string::npos;) host.erase(at, 2);
  // Prometheus's instance is an address. A number there is a MIG instance, which repeats its board's power.
  return parse_number(host) && column == table.find({"instance"}) ? "" : host;
}

}  // namespace

SampleImporter::SampleImporter(Table& table, Capture& capture, const char* sensor)
    : table_(table),
      capture_(capture),
      sensor_(sensor),
      devices_given_(capture.outline_given && sensor == std::string_view("capture")),
      identity_(table.find({"uuid", "gpu_uuid", "index", "gpu", "gpu_index", "gpu_id", "device", "device_id",
                            "pci.bus_id", "gpu_bus_id", "serial"})),
      host_(devices_given_ ? std::nullopt
                           : table.find({"hostname", "host", "node", "node_name", "machine", "instance", "server"})),
      index_(table.find({"index", "gpu_index"})),
      name_(table.find({"name", "gpu_name"})),
      driver_(table.find({"driver_version"})),
      power_limit_(table.find({"enforced.power.limit [W]", "power.limit [W]", "enforced.power.limit", "power.limit"})) {
  const std::vector<Device>& devices = capture.outline.info.devices;
  for (int at = 0; at < std::ssize(devices); ++at) device_named_[devices[at].uuid] = at;
}

int SampleImporter::device_of_row() {
  if (!identity_ && !host_ && capture_.outline.info.devices.size() == 1) return 0;
  const std::string_view identity = identity_ ? plain_text(table_, identity_) : "unnamed";
  const std::string host = host_ ? host_in(table_, host_) : "";
  const std::string with_host = host.empty() ? "" : formatted("{}:{}", host, identity);
  const std::string_view name = host.empty() ? identity : with_host;
  if (const auto known = device_named_.find(name); known != device_named_.end()) return known->second;
  return device_named_[std::string(name)] = add_device(host, identity);
}

int SampleImporter::add_device(std::string_view host, std::string_view identity) {
  std::vector<Device>& devices = capture_.outline.info.devices;
  if (identity.empty()) table_.fail(*identity_, "names no GPU.");
  if (devices_given_) {
    table_.fail(formatted("{} lists no device '{}'.", outline_file_name, printable(identity)));
  }
  if (devices.size() == max_devices) table_.fail(formatted("the file has more than {} GPUs.", max_devices));
  if (!devices.empty() && host.empty() != devices.front().host.empty()) {
    table_.fail("some rows name a host and others do not, so their GPUs cannot be told apart. Name it in every row.");
  }
  Device device{.uuid = printable(identity),
                .name = name_ ? printable(table_.text(name_)) : "unnamed GPU",
                .sensor = sensor_,
                .host = printable(host),
                .index = table_.count(index_),
                .power_limit_w = power_w(power_limit_)};
  if (driver_) device.driver = printable(table_.text(driver_));
  const int number = static_cast<int>(devices.size());
  if (!is_uuid(identity)) {
    interleaving_[number] = std::make_shared<Interleaving>();
  } else if (std::ranges::count(devices, device.uuid, &Device::uuid) > 0) {
    table_.fail(*identity_, "stands under two hosts, so it may be one GPU or two. Keep one host's rows of it.");
  }
  devices.push_back(std::move(device));
  return number;
}

void SampleImporter::refuse_interleaving() const {
  for (const auto& [number, rows] : interleaving_) {
    const char* sign = rows->sign();
    if (sign == nullptr) continue;
    if (!identity_ && !host_) {
      throw InputError(
          formatted("{} has {}, and no column says which GPU a row is of. Add a column uuid or index, and keep the "
                    "fractions of a second.",
                    table_.origin(), sign));
    }
    throw InputError(
        formatted("{} has {} for GPU {}, as if the logs of several hosts or GPUs were merged. Add a column uuid or "
                  "hostname that tells them apart, and keep the fractions of a second.",
                  table_.origin(), sign, capture_.outline.info.devices[number].uuid));
  }
}

/// Each host has a GPU 0, so among several hosts it becomes HOST:0.
void SampleImporter::name_devices_by_host() {
  std::vector<Device>& devices = capture_.outline.info.devices;
  if (std::ranges::adjacent_find(devices, std::not_equal_to(), &Device::host) == devices.end()) return;
  for (Device& device : devices) {
    if (!is_uuid(device.uuid)) device.uuid = formatted("{}:{}", device.host, device.uuid);
  }
}

void SampleImporter::add(const Sample& sample) {
  const int device = device_of_row();
  const auto [last, is_first] = last_time_s_.try_emplace(device, sample.time_s);
  const double gap_s = sample.time_s - std::exchange(last->second, sample.time_s);
  if (gap_s < 0 && !devices_given_) {
    table_.fail(
        formatted("the time goes back by {:.3g} s. Was the clock changed, or are two logs joined? Keep the rows "
                  "of one run in time order, and tell hosts apart with a column hostname.",
                  -gap_s));
  }
  if (const auto rows = interleaving_.find(device); rows != interleaving_.end()) rows->second->add(sample);
  if (gap_s == 0 && !is_first) return;
  capture_.batch.samples.push_back({device, sample});
  const Span before = covered_.value_or(Span{sample.time_s, sample.time_s});
  covered_ = {std::min(before.from_s, sample.time_s), std::max(before.to_s, sample.time_s)};
}

void SampleImporter::finish(double most_idle_s) {
  if (devices_given_) return;
  name_devices_by_host();
  refuse_interleaving();
  if (!covered_) {
    capture_.warnings.push_back({"no_telemetry", formatted("{} has no rows, so energy is unknown.", table_.origin())});
    return;
  }
  std::vector<Level>& levels = capture_.outline.levels;
  if (levels.empty()) return;
  const Span traffic{levels.front().start_s, levels.back().drained_s.value_or(max_time_s)};
  if (covered_->to_s < traffic.from_s || covered_->from_s > traffic.to_s) {
    throw InputError(
        formatted("{} covers {:.1f} to {:.1f} s, but the requests run from {:.1f} to {:.1f} s. Put both on "
                  "one clock (for a log of nvidia-smi, with --clock-offset).",
                  table_.origin(), covered_->from_s, covered_->to_s, traffic.from_s, traffic.to_s));
  }
  if (capture_.outline_given || covered_->from_s >= traffic.from_s) return;
  for (Level& level : levels) level.idle = {std::max(covered_->from_s, traffic.from_s - most_idle_s), traffic.from_s};
}

std::optional<float> SampleImporter::reading(OptionalColumn column, std::string_view unit, double low, double high) {
  const std::optional<double> value = table_.number(column, unit);
  if (value && (*value < low || *value > high)) {
    table_.fail(*column, formatted("is outside {:.0f} to {:.0f} {}.", low, high, unit));
  }
  return value;
}

std::optional<std::uint32_t> SampleImporter::bit_mask(OptionalColumn column) {
  const std::string_view text = table_.text(column);
  if (!text.starts_with("0x") && !text.starts_with("0X")) return table_.count(column, UINT32_MAX);
  std::uint64_t mask = 0;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), mask, 16);
  if (error != std::errc() || end != text.data() + text.size()) table_.fail(*column, "is not a bit mask.");
  return static_cast<std::uint32_t>(mask);
}

void import_telemetry(Table table, Capture& capture) {
  const Table::Column time = table.require({"time_s"});
  const Table::Column power = table.require({"power_w"});
  const OptionalColumn instant_power = table.find({"instant_power_w"});
  const OptionalColumn energy = table.find({"energy_mj"});
  const OptionalColumn temperature = table.find({"temperature_c"});
  const OptionalColumn clock = table.find({"sm_clock_mhz"});
  const OptionalColumn reasons = table.find({"clock_event_reasons"});
  SampleImporter samples(table, capture, "capture");
  capture.read_rows(table, [&] {
    const std::optional<double> energy_mj = table.number(energy, "mJ");
    if (energy_mj && std::abs(*energy_mj) > 0x1p64) table.fail(*energy, "is too large for a counter of millijoules.");
    samples.add({.time_s = required_time_s(table, time),
                 .energy_j = energy_mj ? std::optional(*energy_mj / 1000) : std::nullopt,
                 .power_w = samples.power_w(power),
                 .instant_power_w = samples.power_w(instant_power),
                 .temperature_c = samples.temperature_c(temperature),
                 .sm_clock_mhz = samples.clock_mhz(clock),
                 .clock_event_reasons = samples.bit_mask(reasons)});
  });
  samples.finish(max_time_s);
}

}  // namespace tokwatt::recording

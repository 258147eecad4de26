#include <strings.h>

#include "base/format.hpp"
#include "recording/capture_samples.hpp"
#include "recording/log_clock.hpp"

namespace tokwatt::recording {
namespace {

/// A log often starts before the server does, so only its last seconds before traffic count as idle.
constexpr double idle_s = 10;

/// nvidia-smi adds the unit to a field's name, unless the header was typed in by hand.
OptionalColumn find_field(const Table& table, const Table::Names& names, std::string_view unit) {
  for (const std::string_view name : names) {
    if (const OptionalColumn column = table.find({formatted("{} [{}]", name, unit), name})) return column;
  }
  return std::nullopt;
}

/// Drivers before 535 say "throttle" where later ones say "event".
OptionalColumn find_reason(const Table& table, std::string_view reason) {
  return table.find({formatted("clocks_event_reasons.{}", reason), formatted("clocks_throttle_reasons.{}", reason)});
}

/// The mask, from its own column or from those of single reasons.
class ReasonColumns {
 public:
  explicit ReasonColumns(const Table& table) : mask_(find_reason(table, "active")) {
    const std::pair<const char*, std::uint32_t> reasons[] = {{"sw_power_cap", 0x4},
                                                             {"hw_slowdown", 0x8},
                                                             {"sw_thermal_slowdown", 0x20},
                                                             {"hw_thermal_slowdown", 0x40},
                                                             {"hw_power_brake_slowdown", 0x80}};
    for (const auto& [name, bit] : reasons) {
      if (const OptionalColumn column = find_reason(table, name)) singles_.emplace_back(*column, bit);
    }
  }

  std::optional<std::uint32_t> read(const Table& table, SampleImporter& samples) const {
    if (const std::optional<std::uint32_t> mask = samples.bit_mask(mask_)) return mask;
    std::uint32_t active = 0;
    std::uint32_t known = 0;
    for (const auto& [column, bit] : singles_) {
      const std::string state(table.text(column));
      if (strcasecmp(state.c_str(), "Active") == 0) active |= bit;
      if ((active & bit) != 0 || strcasecmp(state.c_str(), "Not Active") == 0) known |= bit;
    }
    // A mask that knows nothing of heat would pass for "no thermal throttle".
    return (known & thermal_throttle_bits) != 0 ? std::optional(active) : std::nullopt;
  }

 private:
  OptionalColumn mask_;
  std::vector<std::pair<Table::Column, std::uint32_t>> singles_;
};

}  // namespace

void import_nvidia_smi(Table table, const std::string& clock_offset, Capture& capture) {
  const std::vector<Level>& levels = capture.outline.levels;
  LogClock log_clock(table, clock_offset, levels.empty() ? 0 : levels.front().start_s);
  const OptionalColumn power = find_field(table, {"power.draw", "power.draw.average", "power.draw.instant"}, "W");
  if (!power) table.fail("no column holds power. Add power.draw to --query-gpu.");
  const OptionalColumn instant_power = find_field(table, {"power.draw.instant"}, "W");
  const OptionalColumn temperature = find_field(table, {"temperature.gpu"}, "C");
  const OptionalColumn clock = find_field(table, {"clocks.current.sm", "clocks.sm"}, "MHz");
  const ReasonColumns reasons(table);

  capture.outline.info.devices.clear();
  capture.outline.processes.clear();
  SampleImporter samples(table, capture, "nvidia-smi");
  capture.read_rows(table, [&] {
    samples.add({.time_s = log_clock.time_s(),
                 .power_w = samples.power_w(power),
                 .instant_power_w = samples.power_w(instant_power),
                 .temperature_c = samples.temperature_c(temperature),
                 .sm_clock_mhz = samples.clock_mhz(clock),
                 .clock_event_reasons = reasons.read(table, samples)});
  });
  samples.finish(idle_s);
  for (Device& device : capture.outline.info.devices) device.clock_offset_s = log_clock.zero_s();
}

}  // namespace tokwatt::recording

#include "cli/doctor.hpp"

#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::cli {
namespace {

void add_line(std::string& text, const char* name, const std::optional<std::string>& value, const char* if_absent) {
  text += formatted("    {:<16}{}\n", name, value.value_or(formatted("unknown: {}", if_absent)));
}

std::optional<std::string> shown(std::optional<double> value, int decimals, const char* unit) {
  return value ? std::optional(formatted("{:.{}f} {}", *value, decimals, unit)) : std::nullopt;
}

std::optional<std::string> counter_text(const sensors::Observed& observed) {
  if (!observed.found.reading.energy_j) return std::nullopt;
  return observed.counter_power_w ? formatted("rising at {:.1f} W", *observed.counter_power_w) : "present";
}

std::optional<std::string> throttle_text(std::optional<std::uint32_t> reasons) {
  if (!reasons) return std::nullopt;
  if ((*reasons & thermal_throttle_bits) != 0) return "THERMAL THROTTLE";
  if ((*reasons & hardware_slowdown_bits) != 0) return "HARDWARE SLOWDOWN";
  return (*reasons & power_cap_bit) != 0 ? "at its power cap, which is normal under load" : "clear";
}

std::optional<std::string> processes_text(const std::optional<std::vector<std::uint32_t>>& pids) {
  if (!pids) return std::nullopt;
  std::string text = formatted("{} seen", pids->size());
  for (const std::uint32_t pid : *pids) text += formatted(", pid {}", pid);
  return printable(text, 70);
}

std::string device_text(const sensors::Observed& observed) {
  const Device& device = observed.found.device;
  const Sample& reading = observed.found.reading;
  std::string text = formatted("  {}{}  {}\n", device.index ? formatted("{}:{}  ", device.host, *device.index) : "",
                               device.uuid, device.name);
  std::optional<std::string> power = shown(reading.power_w, 1, "W");
  if (power && device.power_limit_w) *power += formatted(" of a {:.0f} W limit", *device.power_limit_w);
  add_line(text, "power", power, reading.energy_j ? "only the counter can be used" : "this device cannot be metered");
  add_line(text, "energy counter", counter_text(observed), "energy is integrated from power");
  add_line(text, "updates every", shown(observed.update_period_s, 2, "s"),
           "too few changes seen; try a longer --watch");
  if (device.kind == DeviceKind::cpu) return text;
  add_line(text, "temperature", shown(reading.temperature_c, 0, "C"), "the warm-up cannot watch it settle");
  add_line(text, "throttling", throttle_text(reading.clock_event_reasons), "the warm-up cannot see a throttle");
  add_line(text, "processes", processes_text(observed.found.processes), "another job on this GPU goes unnoticed");
  if (device.driver) add_line(text, "driver", device.driver, "");
  return text;
}

std::string server_text(const ServerCheck& server) {
  if (server.problem) return formatted("server {}: cannot be measured\n  {}\n", server.url, *server.problem);
  const load::ServerInfo& info = server.info;
  std::string text = formatted("server {}: streams\n", server.url);
  add_line(text, "model", printable(info.model), "");
  if (info.version) add_line(text, "version", printable(*info.version), "");
  if (info.max_model_len) add_line(text, "context", shown(info.max_model_len, 0, "tokens"), "");
  add_line(text, "token counts", info.reports_usage ? "from its usage" : "by chunk, since it reports no usage", "");
  add_line(text, "prompt lengths", "set by " + info.prompts_sized_by, "");
  add_line(text, "metrics",
           server.metrics.empty()
               ? std::nullopt
               : std::optional(formatted("{} figures of {} are recorded", server.metrics.size(), info.metrics_path)),
           "its queue and cache are not recorded");
  return text;
}

Json device_json(const sensors::Observed& observed) {
  const Device& device = observed.found.device;
  const Sample& reading = observed.found.reading;
  return {{"uuid", device.uuid},
          {"name", device.name},
          {"kind", device.kind == DeviceKind::gpu ? "gpu" : "cpu"},
          {"sensor", device.sensor},
          {"host", device.host},
          {"index", device.index},
          {"driver", device.driver},
          {"power_limit_w", device.power_limit_w},
          {"power_w", observed.mean_power_w ? Json(observed.mean_power_w) : Json(reading.power_w.optional())},
          {"instant_power_w", reading.instant_power_w.optional()},
          {"has_energy_counter", reading.energy_j.has_value()},
          {"counter_power_w", observed.counter_power_w},
          {"update_period_s", observed.update_period_s},
          {"temperature_c", reading.temperature_c.optional()},
          {"sm_clock_mhz", reading.sm_clock_mhz.optional()},
          {"clock_event_reasons", reading.clock_event_reasons.optional()},
          {"processes", observed.found.processes},
          {"clock_offset_s", device.clock_offset_s}};
}

Json server_json(const ServerCheck& server) {
  Json json = {{"url", server.url}, {"usable", !server.problem}, {"problem", server.problem}};
  if (server.problem) return json;
  json.update({{"model", server.info.model},
               {"version", server.info.version},
               {"max_model_len", server.info.max_model_len},
               {"reports_usage", server.info.reports_usage},
               {"prompts_sized_by", server.info.prompts_sized_by},
               {"metrics", server.metrics},
               {"metrics_path", server.metrics.empty() ? Json() : Json(server.info.metrics_path)}});
  return json;
}

}  // namespace

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const sensors::Survey& survey : diagnosis.sensors) {
    text +=
        formatted("sensor {}: {}\n", survey.sensor, survey.problem ? "not available\n  " + *survey.problem : "works");
    for (const sensors::Observed& observed : survey.devices) text += device_text(observed);
  }
  if (diagnosis.server) text += server_text(*diagnosis.server);
  text += formatted("client: up to {} open files, one for each open request\n", diagnosis.open_files_limit);
  return text + formatted("\nNext: {}\n", diagnosis.next_command);
}

Json diagnosis_json(const Diagnosis& diagnosis) {
  Json sensors = Json::array();
  Json devices = Json::array();
  for (const sensors::Survey& survey : diagnosis.sensors) {
    sensors.push_back({{"sensor", survey.sensor}, {"available", !survey.problem}, {"problem", survey.problem}});
    for (const sensors::Observed& observed : survey.devices) devices.push_back(device_json(observed));
  }
  return {{"sensors", sensors},
          {"devices", devices},
          {"server", diagnosis.server ? server_json(*diagnosis.server) : Json()},
          {"open_files_limit", diagnosis.open_files_limit},
          {"next_command", diagnosis.next_command}};
}

}  // namespace tokwatt::cli

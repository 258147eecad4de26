#include "watch/history.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/json.hpp"
#include "recording/gpu_choice.hpp"
#include "sensors/dcgm_fields.hpp"
#include "sensors/prometheus_api.hpp"

namespace tokwatt::watch {
namespace {

constexpr double query_timeout_s = 120;
constexpr double first_part_s = 600;
/// Prometheus allows a range query 11,000 points of a series, and any query 50 million samples.
constexpr double samples_a_query = 10'000;
constexpr double margin_s = sensors::most_exporter_silence_s;
constexpr double most_steps = 20'000;

std::vector<std::string_view> energy_fields() {
  return {sensors::dcgm_fields.begin(), sensors::dcgm_fields.begin() + 3};
}

/// What the GPUs reported in a part of the time. Here and below, times count from `zero_s`.
struct StoredReadings {
  sensors::DcgmReadings readings;
  std::size_t samples = 0;
};

StoredReadings read_gpus(sensors::PrometheusApi& api, Span part, double zero_s) {
  StoredReadings stored;
  const auto take = [&](const sensors::Series& series, double time_s, double value) {
    stored.readings.add(series, time_s - zero_s, value);
  };
  stored.samples = api.read(energy_fields(), api.gpu_labels(), part.seconds() + 1, zero_s + part.to_s, take);
  return stored;
}

sensors::ExportedGpus gpus_that_reported_last(sensors::PrometheusApi& api, double zero_s, double since_s) {
  const std::optional<double> newest_s =
      api.value_of(formatted("max(max_over_time(timestamp(DCGM_FI_DEV_POWER_USAGE{{{0}}})[{1:.0f}s:1m]) or "
                             "timestamp(DCGM_FI_DEV_POWER_USAGE{{{0}}}))",
                             api.gpu_labels(), std::ceil(since_s)));
  if (newest_s) {
    const double until_s = *newest_s - zero_s + 1;
    sensors::ExportedGpus gpus(read_gpus(api, {until_s - margin_s, until_s}, zero_s).readings, "prometheus", "");
    if (!gpus.found().empty()) return gpus;
  }
  throw RunError(formatted("{} holds no DCGM_FI_DEV_POWER_USAGE from that time{}. Does it scrape dcgm-exporter?",
                           api.url().shown(), api.gpu_labels().empty() ? "" : " with those labels"));
}

std::string labels_of(const HistorySpec& spec) {
  std::vector<std::string> patterns;
  patterns.reserve(spec.instances.size());
  for (const std::string& instance : spec.instances) patterns.push_back("\\Q" + instance + "\\E");
  return patterns.empty() ? spec.server_labels : "instance=~" + json_text(joined(patterns, "|"));
}

/// Returns how many samples there were.
std::size_t read_servers(sensors::PrometheusApi& api, const HistorySpec& spec, Span part, double zero_s,
                         Ledger& ledger) {
  std::map<std::string, std::map<double, Scrape>> by_server;
  std::map<std::string, std::set<std::string>> jobs;
  const auto take = [&](const sensors::Series& series, double time_s, double value) {
    const std::string server = printable(series.label("instance"));
    jobs[server].insert(printable(series.label("job")));
    Scrape& scrape = by_server[server][time_s];
    scrape.time_s = time_s - zero_s;
    scrape.values.push_back({series, value});
  };
  const std::size_t samples =
      api.read(watched_names(spec.with_lengths), labels_of(spec), part.seconds() + 1, zero_s + part.to_s, take);
  for (const auto& [server, scrapes] : by_server) {
    if (jobs[server].size() > 1) {
      throw InputError(formatted(
          R"(the jobs {0} and {1} both scrape {2}, so its tokens would count twice. Choose one: --server-labels 'job="{0}",instance="{2}"'.)",
          *jobs[server].begin(), *jobs[server].rbegin(), server));
    }
    for (const auto& [time_s, scrape] : scrapes) ledger.take(server, scrape);
  }
  return samples;
}

/// Several servers are never summed silently: another model's tokens would lower the J/token.
void check_servers(const Watched& watched, const HistorySpec& spec, const std::string& prometheus) {
  std::vector<std::string> names;
  for (const auto& [name, server] : watched.ledger.servers()) {
    names.push_back(name);
    if (watched.ledger.ended() && !server.was_heard())
      throw RunError(
          formatted("{} holds no counters of tokens from that time with the instance {}.", prometheus, name));
  }
  if (names.size() > 1 && labels_of(spec).empty()) {
    throw InputError(formatted(
        R"({} holds the metrics of several servers: {}. Choose those on the metered GPUs with --url, or with --server-labels 'job="vllm"'.)",
        prometheus, printable(joined(names, ", "))));
  }
  if (names.empty() && watched.ledger.ended()) {
    throw RunError(formatted("{} holds no engine's counters of tokens from that time{}.", prometheus,
                             spec.server_labels.empty() ? "" : " with the labels " + printable(spec.server_labels)));
  }
}

}  // namespace

Watched watch_history(const HistorySpec& spec) {
  sensors::PrometheusApi api(spec.prometheus);
  api.wait_up_to(query_timeout_s);
  const double zero_s = api.now_s() - spec.since_s;
  sensors::ExportedGpus gpus = gpus_that_reported_last(api, zero_s, spec.since_s);
  std::vector<Device> devices;
  for (const sensors::Found& found : gpus.found()) devices.push_back(found.device);
  recording::choose_gpus(devices, spec.gpus);

  const double step_s = spec.interval_s.value_or(std::clamp(std::ceil(spec.since_s / most_steps), 1.0, 15.0));
  Watched watched{.ledger = Ledger(devices, step_s), .now_s = spec.since_s, .started_unix_s = zero_s};
  Ledger& ledger = watched.ledger;
  watched.simulated = std::ranges::any_of(ledger.devices(), is_simulated);
  for (const std::string& instance : spec.instances) ledger.expect_server(instance, std::nullopt);
  ledger.begin_at(0);
  ledger.end_at(spec.since_s);
  double part_s = first_part_s;
  for (Span part{.to_s = -margin_s}; part.to_s < spec.since_s;) {
    part = {part.to_s, std::min(part.to_s + part_s, spec.since_s)};
    const StoredReadings stored = read_gpus(api, part, zero_s);
    for (const DeviceSample& sample : gpus.updates_in(stored.readings, -HUGE_VAL)) ledger.take(sample);
    const std::size_t samples = std::max(stored.samples, read_servers(api, spec, part, zero_s, ledger));
    // A server that has yet to show itself is not waited for, so the steps stay well behind what has been read.
    ledger.settle(part.to_s < spec.since_s ? part.to_s - margin_s : HUGE_VAL);
    check_servers(watched, spec, api.url().shown());
    // An empty part says nothing of how dense the next one is.
    part_s = std::clamp(part_s * std::min(2.0, samples_a_query / static_cast<double>(samples + 1)), 60.0,
                        samples > 0 ? 6 * 3600.0 : 3600.0);
  }
  return watched;
}

}  // namespace tokwatt::watch

#include "recording/stored_recording.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <future>
#include <limits>

#include "base/format.hpp"
#include "recording/segments.hpp"

namespace tokwatt::recording {
namespace {

constexpr double forever = std::numeric_limits<double>::infinity();

template <typename Record>
void sort_by_time(std::vector<Record>& records) {
  if (!std::ranges::is_sorted(records, {}, &Record::time_s)) std::ranges::stable_sort(records, {}, &Record::time_s);
}

/// Drops all but one reading on each side of `reach`.
void trim(std::vector<Sample>& samples, Span reach) {
  const auto after = std::ranges::lower_bound(samples, reach.to_s, {}, &Sample::time_s);
  if (after != samples.end()) samples.erase(after + 1, samples.end());
  const auto inside = std::ranges::upper_bound(samples, reach.from_s, {}, &Sample::time_s);
  if (inside != samples.begin()) samples.erase(samples.begin(), inside - 1);
}

double latest_time_s(const LevelData& data) {
  const Level& level = data.level;
  double latest_s = level.drained_s.value_or(level.stop_s.value_or(level.start_s));
  for (const DeviceTrace& trace : data.devices) {
    if (!trace.samples.empty()) latest_s = std::max(latest_s, trace.samples.back().time_s);
  }
  for (const Request& request : data.requests) latest_s = std::max(latest_s, request.done_s.value_or(request.due_s));
  if (!data.tokens.empty()) latest_s = std::max(latest_s, static_cast<double>(data.tokens.back().bin) * token_bin_s);
  return latest_s;
}

}  // namespace

StoredRecording::StoredRecording(Store store, Outline outline, std::vector<Warning> warnings)
    : store_(std::move(store)), outline_(std::move(outline)), warnings_(std::move(warnings)) {
  const auto expect = [&](bool holds, const char* fault) {
    if (!holds) throw InputError(formatted("cannot read {}: {}.", store_.database().name(), fault));
  };
  const auto& levels = outline_.levels;
  expect(std::ranges::adjacent_find(levels, std::greater_equal(), &Level::index) == levels.end(),
         "its levels are out of order");
  for (const ProcessEvent& process : outline_.processes) {
    expect(process.device < std::ssize(outline_.info.devices), "a process is on a device that is not listed");
  }
  complete_segments(outline_);
  sort_by_time(outline_.events);
  sort_by_time(outline_.processes);
}

/// What the process that ran the level recorded. Unlike other spans, this one holds its end and not its start.
Span StoredRecording::segment_of(const Level& level) const {
  Span segment{-forever, forever};
  for (const Resume& resume : outline_.resumes) {
    if (resume.first_level <= level.index) segment.from_s = std::max(segment.from_s, resume.after_s);
    if (resume.first_level > level.index) segment.to_s = std::min(segment.to_s, resume.after_s);
  }
  return segment;
}

/// From the level's start to the next one's, and at least through its drain.
Span StoredRecording::reach_of(const Level& level, Span segment) const {
  const auto next = std::ranges::upper_bound(outline_.levels, level.index, {}, &Level::index);
  const double to_s = std::min(segment.to_s, next == outline_.levels.end() ? forever : next->start_s);
  return {level.start_s, std::max(to_s, level.drained_s.value_or(level.stop_s.value_or(level.start_s)))};
}

void StoredRecording::each_sample(KeyRange minutes, const std::function<void(const DeviceSample&)>& use) const {
  store_.read<DeviceSample>(minutes, [&](const std::vector<DeviceSample>& block) {
    for (const DeviceSample& record : block) {
      if (record.device >= std::ssize(outline_.info.devices)) {
        throw InputError(formatted("cannot read {}: a sample is of no listed device.", store_.database().name()));
      }
      use(record);
    }
  });
}

void StoredRecording::each_metric(KeyRange minutes, const std::function<void(ServerMetric&)>& use) const {
  store_.read<ServerMetric>(minutes, [&](std::vector<ServerMetric>& block) { std::ranges::for_each(block, use); });
}

std::vector<DeviceTrace> StoredRecording::read_devices(const Level& level, Span reach, Span segment) const {
  std::vector<DeviceTrace> traces;
  traces.reserve(outline_.info.devices.size());
  for (const Device& device : outline_.info.devices) traces.push_back({.device = device});
  const std::vector<Device> at_the_time = segment_for(outline_.info, level).devices;
  for (std::size_t at = 0; at < std::min(traces.size(), at_the_time.size()); ++at) {
    traces[at].device.power_limit_w = at_the_time[at].power_limit_w;
    traces[at].device.driver = at_the_time[at].driver;
  }
  if (const std::optional<Span> idle = level.idle) {
    each_sample({minute_of(idle->from_s), minute_of(idle->to_s)}, [&](const DeviceSample& record) {
      if (idle->holds(record.sample.time_s)) traces[record.device].idle.push_back(record.sample);
    });
  }
  // Two minutes more on each side reach the next reading of even a slow exporter.
  const KeyRange minutes{minute_of(reach.from_s) - 2, minute_of(reach.to_s) + 2};
  const std::size_t most_samples = store_.most_records<DeviceSample>(minutes);
  for (DeviceTrace& trace : traces) trace.samples.reserve(most_samples / traces.size());
  each_sample(minutes, [&](const DeviceSample& record) {
    const double time_s = record.sample.time_s;
    if (time_s > segment.from_s && time_s <= segment.to_s) traces[record.device].samples.push_back(record.sample);
  });
  for (DeviceTrace& trace : traces) {
    sort_by_time(trace.idle);
    sort_by_time(trace.samples);
    trim(trace.samples, reach);
  }
  return traces;
}

std::vector<Request> StoredRecording::read_requests(const Level& level) const {
  std::vector<Request> requests;
  requests.reserve(store_.most_records<Request>({level.index, level.index}));
  boost::unordered_flat_map<std::int64_t, std::size_t> position_of;
  store_.read<Request>({level.index, level.index}, [&](std::vector<Request>& block) {
    for (Request& request : block) {
      const auto [entry, is_new] = position_of.try_emplace(request.id, requests.size());
      if (is_new) requests.emplace_back();
      requests[entry->second] = std::move(request);
    }
  });
  const auto order = [](const Request& request) { return std::pair(request.due_s, request.id); };
  if (!std::ranges::is_sorted(requests, {}, order)) std::ranges::sort(requests, {}, order);
  return requests;
}

std::vector<TokenBin> StoredRecording::read_tokens(const Level& level) const {
  if (!outline_.tokens_recorded) return {};
  std::vector<TokenBin> rows;
  store_.read<TokenBin>({level.index, level.index}, [&](const std::vector<TokenBin>& block) {
    rows.insert(rows.end(), block.begin(), block.end());
  });
  if (!std::ranges::is_sorted(rows, {}, &TokenBin::bin)) std::ranges::stable_sort(rows, {}, &TokenBin::bin);
  std::vector<TokenBin> bins;
  for (const TokenBin& row : rows) {
    if (bins.empty() || bins.back().bin != row.bin) bins.push_back({.level = level.index, .bin = row.bin});
    bins.back().tokens += row.tokens;
  }
  std::erase_if(bins, [](const TokenBin& bin) { return bin.tokens == 0; });
  return bins;
}

LevelData StoredRecording::read(const Level& level) const {
  const Span segment = segment_of(level);
  const Span reach = reach_of(level, segment);
  LevelData data{.level = level, .tokens_recorded = outline_.tokens_recorded};
  auto devices = std::async(std::launch::async, [&] { return read_devices(level, reach, segment); });
  data.requests = read_requests(level);
  data.tokens = read_tokens(level);
  data.devices = devices.get();
  each_metric({minute_of(reach.from_s), minute_of(reach.to_s)}, [&](ServerMetric& metric) {
    if (metric.time_s >= reach.from_s && metric.time_s <= reach.to_s) data.metrics.push_back(std::move(metric));
  });
  sort_by_time(data.metrics);
  for (const ProcessEvent& process : outline_.processes) {
    if (process.time_s > segment.from_s && process.time_s <= reach.to_s) data.processes.push_back(process);
  }
  for (const Event& event : outline_.events) {
    const bool during = event.time_s >= level.start_s && event.time_s <= level.drained_s.value_or(reach.to_s);
    if (event.level ? event.level == level.index : during) data.events.push_back(event);
  }
  data.end_s = std::min(latest_time_s(data), reach.to_s);
  return data;
}

}  // namespace tokwatt::recording

#include "run/level_watch.hpp"

#include <algorithm>

namespace tokwatt::run {

LevelWatch::LevelWatch(const std::vector<Device>& devices) : latest_(devices.size()) {
  for (const Device& device : devices) data_.devices.push_back({.device = device});
}

void LevelWatch::take(const Batch& batch) {
  for (const auto& [device, sample] : batch.samples) {
    latest_[device] = sample;
    if (keeping_) data_.devices[device].samples.push_back(sample);
  }
  for (const Request& request : batch.requests) {
    if (keeping_) keep(request);
    if (!request.done_s) continue;
    last_done_s = std::max(last_done_s, request.done_s.optional());
    build_up.take(request);
    failed_requests += request.outcome == Outcome::failed;
    if (request.outcome == Outcome::ok) {
      longest_request_s = std::max(longest_request_s.value_or(0), *request.done_s - request.due_s);
    }
  }
  for (const TokenBin& bin : batch.tokens) {
    if (keeping_) keep(bin);
    last_token_s = std::max(last_token_s.value_or(0), static_cast<double>(bin.bin) * token_bin_s);
  }
}

void LevelWatch::keep(const Request& request) {
  const auto same_time = std::ranges::equal_range(data_.requests, request.due_s, {}, &Request::due_s);
  const auto earlier = std::ranges::find(same_time, request.id, &Request::id);
  if (earlier != same_time.end()) {
    *earlier = request;
  } else {
    data_.requests.insert(same_time.end(), request);
  }
}

void LevelWatch::keep(const TokenBin& bin) {
  const auto place = std::ranges::lower_bound(data_.tokens, bin.bin, {}, &TokenBin::bin);
  if (place != data_.tokens.end() && place->bin == bin.bin) {
    place->tokens += bin.tokens;
  } else {
    data_.tokens.insert(place, bin);
  }
}

void LevelWatch::stop_keeping() {
  keeping_ = false;
  for (DeviceTrace& trace : data_.devices) trace.samples = std::vector<Sample>();
  data_.requests = std::vector<Request>();
  data_.tokens = std::vector<TokenBin>();
}

const LevelData& LevelWatch::data(const Level& level, double now_s) {
  data_.level = level;
  data_.end_s = now_s;
  return data_;
}

std::vector<Sample> LevelWatch::latest_metered() const {
  for (const DeviceKind kind : {DeviceKind::gpu, DeviceKind::cpu}) {
    std::vector<Sample> samples;
    for (std::size_t index = 0; index < latest_.size(); ++index) {
      const Device& device = data_.devices[index].device;
      if (device.metered && device.kind == kind) samples.push_back(latest_[index]);
    }
    if (!samples.empty()) return samples;
  }
  return {};
}

std::optional<double> LevelWatch::power_w() const {
  std::optional<double> total_w;
  for (const Sample& sample : latest_metered()) {
    if (!sample.power_w) return std::nullopt;
    total_w = total_w.value_or(0) + *sample.power_w;
  }
  return total_w;
}

std::optional<double> LevelWatch::temperature_c() const {
  std::optional<float> highest_c;
  for (const Sample& sample : latest_metered()) highest_c = std::max(highest_c, sample.temperature_c.optional());
  return highest_c;
}

}  // namespace tokwatt::run

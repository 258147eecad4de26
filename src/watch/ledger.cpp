#include "watch/ledger.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"

namespace tokwatt::watch {
namespace {

constexpr double minute_s = 60;
/// A pod and the one that replaces it may both report for this long.
constexpr double longest_rollout_s = 900;
/// For the power to fall back after a request, beyond the sensor's own period.
constexpr double settling_s = 2;

}  // namespace

Ledger::Ledger(const std::vector<Device>& devices, double step_s) : step_s_(step_s) {
  const bool has_gpu = std::ranges::any_of(devices, is_metered_gpu);
  for (int number = 0; number < std::ssize(devices); ++number) {
    if (has_gpu ? is_metered_gpu(devices[number]) : devices[number].metered)
      devices_.push_back({number, DeviceTrack(devices[number])});
  }
  if (devices_.empty())
    throw InputError("watch needs a power sensor. Run it on the GPU's host, or give --sensor dcgm:URL.");
}

void Ledger::expect_server(const std::string& name, std::optional<double> period_s) {
  servers_.try_emplace(name, period_s);
  servers_needed_ = servers_.size();
}

void Ledger::take(const std::string& server, const Scrape& scrape) {
  servers_.try_emplace(server, std::nullopt).first->second.take(scrape, lengths_);
}

void Ledger::take(const DeviceSample& sample) {
  const auto device = std::ranges::find(devices_, sample.device, &Metered::number);
  if (device != devices_.end()) device->track.take(sample.sample);
}

bool Ledger::ready() const {
  return std::ranges::all_of(devices_, [](const Metered& device) { return device.track.has_begun(); }) &&
         std::ranges::all_of(servers_, [](const auto& server) { return server.second.up(-HUGE_VAL); });
}

void Ledger::settle(double now_s) {
  while (!ended()) {
    const Span span{settled_s_, std::min(settled_s_ + step_s_, end_s_)};
    if (span.to_s > now_s ||
        std::ranges::any_of(devices_, [&](const Metered& device) { return device.track.awaits(span, now_s); }) ||
        std::ranges::any_of(servers_, [&](const auto& server) { return server.second.awaits(span, now_s); }))
      return;
    account(span);
    settled_s_ = span.to_s;
  }
}

void Ledger::account(Span span) {
  Totals step{.seconds = span.seconds()};
  const std::optional<std::string> server_trouble = add_work(span, step);
  recent_.push_back({span, step.work.output_tokens});
  while (recent_.front().span.to_s <= span.to_s - minute_s) recent_.pop_front();
  const std::optional<StepEnergy> lacking = add_energy(span, step);
  if (!server_trouble && !lacking) return count(step);
  const Cause cause = server_trouble ? Cause::server : lacking->impossible ? Cause::readings : Cause::sensor;
  Uncounted& uncounted = uncounted_.at(static_cast<std::size_t>(cause));
  if (uncounted.seconds == 0) uncounted.first_trouble = server_trouble ? *server_trouble : lacking->trouble;
  uncounted.seconds += span.seconds();
}

std::optional<std::string> Ledger::add_work(Span span, Totals& step) {
  const double reach_s = update_period_s() + settling_s;
  std::size_t reporting = 0;
  bool resting = true;
  std::string trouble = "no server reported its tokens";
  for (auto& [name, server] : servers_) {
    server.forget_before(span.from_s - reach_s);
    const std::optional<Served> served = server.served_in(span);
    if (!served) {
      trouble = formatted("{} {}", name, server.trouble());
      continue;
    }
    ++reporting;
    step.work.add(served->work);
    step.busy_s = std::max(step.busy_s, served->busy_s);
    resting = resting && server.rested_in({span.from_s - reach_s, span.to_s + reach_s});
  }
  more_servers_s_ = reporting > servers_needed_ ? more_servers_s_ + span.seconds() : 0;
  if (more_servers_s_ > longest_rollout_s || servers_needed_ == 0) {
    servers_grew_ = servers_grew_ || servers_needed_ > 0;
    servers_needed_ = reporting;
  }
  step.resting_s = resting ? span.seconds() : 0;
  return reporting > 0 && reporting >= servers_needed_ ? std::nullopt : std::optional(trouble);
}

std::optional<StepEnergy> Ledger::add_energy(Span span, Totals& step) {
  stats::Curve tokens;
  double total = 0;
  tokens.add(recent_.front().span.from_s, total);
  for (const Step& earlier : recent_) tokens.add(earlier.span.to_s, total += earlier.output_tokens);
  std::optional<StepEnergy> lacking;
  for (Metered& device : devices_) {
    StepEnergy energy = device.track.energy_in(span, {tokens, devices_.size() > 1});
    step.joules += energy.joules.value_or(0);
    device.trouble = energy.trouble;
    if (energy.joules || lacking) continue;
    energy.trouble = formatted("{} {}", device.track.device().uuid, energy.trouble);
    lacking = std::move(energy);
  }
  step.resting_j = step.resting_s > 0 ? step.joules : 0;
  return lacking;
}

void Ledger::count(const Totals& step) {
  recent_.back().counted = step;
  totals_.add(step);
  blocks_.add(step);
  arrivals_.emplace_back(totals_.seconds, totals_.work.requests);
  while (arrivals_[1].first <= totals_.seconds - minute_s) arrivals_.pop_front();
  const auto [since_s, requests_before] = arrivals_.front();
  if (totals_.seconds - since_s < minute_s) return;
  const double rate = (totals_.work.requests - requests_before) / (totals_.seconds - since_s);
  peak_requests_per_s_ = std::max(peak_requests_per_s_.value_or(0), rate);
}

Totals Ledger::credible_totals() const {
  return uncounted_.at(static_cast<std::size_t>(Cause::readings)).seconds > 4 * totals_.seconds ? Totals{} : totals_;
}

Totals Ledger::recent() const {
  Totals sum;
  for (const Step& step : recent_) sum.add(step.counted.value_or(Totals{}));
  return sum;
}

double Ledger::seconds() const {
  double seconds = totals_.seconds;
  for (const Uncounted& uncounted : uncounted_) seconds += uncounted.seconds;
  return seconds;
}

double Ledger::update_period_s() const {
  double slowest_s = 0;
  for (const Metered& device : devices_) slowest_s = std::max(slowest_s, device.track.update_period_s());
  return slowest_s;
}

std::vector<Device> Ledger::devices() const {
  std::vector<Device> devices;
  devices.reserve(devices_.size());
  for (const Metered& device : devices_) devices.push_back(device.track.device());
  return devices;
}

std::vector<Source> Ledger::sources(double now_s) const {
  std::vector<Source> sources;
  sources.reserve(servers_.size() + devices_.size());
  for (const auto& [name, server] : servers_)
    sources.push_back({"server", name, server.up(now_s), server.up(now_s) ? "" : server.trouble()});
  for (const Metered& metered : devices_) {
    const Device& device = metered.track.device();
    // Until its first step is settled, a device is up if it has given readings.
    const bool up = metered.trouble.empty() || (recent_.empty() && metered.track.has_begun());
    sources.push_back({device.kind == DeviceKind::gpu ? "gpu" : "cpu", device.uuid, up, up ? "" : metered.trouble});
  }
  return sources;
}

}  // namespace tokwatt::watch

#include "tune/testbed.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "study/capture.hpp"

namespace tokwatt::tune {

Testbed::Testbed(study::ServerCommands commands, const run::Site& site, std::optional<Range> range_w,
                 const Guardian& guardian, const run::Observer& observer)
    : commands_(std::move(commands)), watch_(study::watch_of(*site.endpoint, observer)), observer_(&observer) {
  watch_.group_pipe = guardian.pipe();
  if (server_answers()) throw RunError("something already answers at --url. Stop it: tune starts the server itself.");
  // A missing sensor should not cost a start of the server, but an exporter may only start with it.
  const auto is_exporter = [](const std::string& spec) {
    return spec.starts_with("dcgm:") || spec.starts_with("prometheus:");
  };
  if (!range_w && std::ranges::any_of(site.sensors.sensors, is_exporter)) return;
  const sensors::LiveMeter meter(site.sensors);
  if (!range_w) return;
  std::vector<std::string> uuids;
  for (const Device& device : meter.devices()) {
    if (is_metered_gpu(device)) uuids.push_back(device.uuid);
  }
  if (uuids.empty()) throw InputError("--power-limit is for GPUs, and --sensor measures none.");
  limits_.emplace(uuids, *range_w);
}

void Testbed::prepare(const Space& space, Candidate candidate, double timeout_s) {
  if (!server_ || variant_ != candidate.variant) {
    const SteadyClock clock;
    stop_server();
    variant_ = candidate.variant;
    // Servers time their kernels as they start, so each starts as it would at this limit.
    if (limits_) limits_->set(*space.limit_w(candidate.limit));
    study::ServerCommands commands = commands_;
    commands.start = space.applied(commands_.start, variant_);
    if (timeout_s < commands.ready_timeout_s) {
      commands.ready_timeout_s = timeout_s;
      commands.timeout_name = "--budget";
    }
    observer_->note(formatted("Starting the server ({})", variant_ == 0 ? "as given" : space.changes(variant_)));
    server_.emplace(std::move(commands), watch_);
    ++starts_;
    starting_s_ += clock.now_s();
  }
  if (limits_) limits_->set(*space.limit_w(candidate.limit));
}

void Testbed::stop_server() { server_.reset(); }

void Testbed::finish() {
  stop_server();
  if (limits_) limits_->restore();
}

}  // namespace tokwatt::tune

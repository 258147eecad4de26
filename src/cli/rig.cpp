#include "cli/rig.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "load/server_facts.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"
#include "simulator/world.hpp"
#include "stats/random.hpp"

namespace tokwatt::cli {
namespace {

constexpr double virtual_save_every_s = 60;
constexpr double metrics_timeout_s = 2;
constexpr std::size_t metrics_max_bytes = 16 << 20;

simulator::GpuSpec demo_gpu(const std::string& behaviour) {
  if (behaviour == "capped") return {.power_limit_w = 450};
  if (behaviour == "hot") return {.sink_c_per_w = 0.11};
  if (behaviour == "drifting") return {.ambient_wander_c = 3};
  return {};
}

class DemoRig final : public Rig {
 public:
  DemoRig(const MeasureOptions& options, std::uint64_t seed, int segment)
      : gpu_(demo_gpu(options.demo_gpu)),
        sensor_seed_(stats::mix_seed(~seed, segment)),
        sensed_(options.sensors.sensors.empty()) {
    if (options.load.names_server()) throw InputError("--demo has its own simulated server, so it takes no --url.");
    if (!options.sensors.gpus.empty() || (!sensed_ && options.sensors.sensors != std::vector<std::string>{"none"})) {
      throw InputError("--demo has its own simulated GPU, so it takes no --gpu, and no --sensor but none.");
    }
    workload = workload_from(options.load, seed, warnings);
    const std::unique_ptr<simulator::World> rehearsal = make_world(0);
    server = load::handshake(*rehearsal, endpoint, workload);
    devices = rehearsal->devices();
    simulated = true;
  }

  run::Instruments start(double now_s) override {
    world_ = make_world(now_s);
    load_ = load::make_load(*world_, endpoint, workload);
    return {.clock = *world_, .load = *load_, .meter = *world_, .save_every_s = virtual_save_every_s};
  }

 private:
  [[nodiscard]] std::unique_ptr<simulator::World> make_world(double now_s) const {
    auto world = std::make_unique<simulator::World>(simulator::EngineSpec(), gpu_, sensor_seed_, now_s);
    if (!sensed_) world->remove_sensor();
    return world;
  }

  simulator::GpuSpec gpu_;
  std::uint64_t sensor_seed_;
  bool sensed_;
  std::unique_ptr<simulator::World> world_;
  std::unique_ptr<load::Load> load_;
};

class LiveRig final : public Rig {
 public:
  LiveRig(const MeasureOptions& options, std::uint64_t seed, load::LoadMaker maker)
      : maker_(std::move(maker)), threads_(options.load.threads) {
    if (options.flags.contains("--demo-gpu")) throw InputError("--demo-gpu needs --demo.");
    endpoint = endpoint_from(options.load);
    workload = workload_from(options.load, seed, warnings);
    meter_.emplace(options.sensors.choice());
    devices = meter_->devices();
    net::HttpTransport transport(endpoint.url, clock_);
    load::wait_for_server(transport, endpoint, options.load.ready_timeout_s);
    server = load::handshake(transport, endpoint, workload);
    simulated =
        server.model == simulator::model_name || std::ranges::count(devices, simulator::gpu_uuid, &Device::uuid) > 0;
  }

  run::Instruments start(double now_s) override {
    clock_ = SteadyClock(now_s);
    meter_->watch_server([endpoint = endpoint, transport = std::make_shared<net::HttpTransport>(endpoint.url, clock_)] {
      net::Fetched page = net::fetch(*transport, endpoint.get("/metrics"), metrics_timeout_s, metrics_max_bytes);
      if (!page.ok()) throw RunError(page.failure ? page.failure->message : formatted("status {}", page.status));
      return std::move(page.body);
    });
    meter_->start(clock_);
    load_ = maker_ ? maker_(endpoint, workload, clock_, threads_)
                   : load::make_threaded_load(endpoint, workload, clock_, threads_);
    return {.clock = clock_, .load = *load_, .meter = *meter_};
  }

 private:
  load::LoadMaker maker_;
  int threads_;
  SteadyClock clock_;
  std::optional<sensors::LiveMeter> meter_;
  std::unique_ptr<load::Load> load_;
};

}  // namespace

std::unique_ptr<Rig> open_rig(const MeasureOptions& options, std::uint64_t seed, int segment,
                              const load::LoadMaker& maker) {
  std::unique_ptr<Rig> rig;
  if (options.demo) {
    rig = std::make_unique<DemoRig>(options, seed, segment);
  } else {
    rig = std::make_unique<LiveRig>(options, seed, maker);
  }
  rig->warnings.insert(rig->warnings.end(), rig->server.warnings.begin(), rig->server.warnings.end());
  if (options.warmup_requests > 0) {
    rig->warnings.push_back({"flag_ignored", "--num-warmups is not used: tokwatt warms up by time, with --warmup."});
  }
  return rig;
}

}  // namespace tokwatt::cli

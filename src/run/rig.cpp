#include "run/rig.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "load/server_facts.hpp"
#include "net/fetch.hpp"
#include "net/http_transport.hpp"
#include "simulator/world.hpp"
#include "stats/random.hpp"

namespace tokwatt::run {
namespace {

constexpr double virtual_save_every_s = 60;
constexpr double metrics_timeout_s = 2;
constexpr std::size_t metrics_max_bytes = 16 << 20;

simulator::EngineSpec demo_engine(const Site& site) {
  simulator::EngineSpec engine;
  if (site.demo_kv_tokens) engine.kv_blocks = simulator::blocks_for(*site.demo_kv_tokens);
  engine.max_batch = site.demo_max_num_seqs.value_or(engine.max_batch);
  engine.max_prefill_tokens = site.demo_max_batched_tokens.value_or(engine.max_prefill_tokens);
  return engine;
}

class DemoRig final : public Rig {
 public:
  DemoRig(const RunSpec& spec, std::uint64_t seed, int segment)
      : Rig(spec, seed),
        engine_(demo_engine(spec.site)),
        gpu_(demo_gpu(spec.site)),
        sensor_seed_(stats::mix_seed(~seed, segment)),
        sensed_(spec.site.sensors.sensors.empty()) {
    const std::unique_ptr<simulator::World> rehearsal = make_world(0);
    server = load::handshake(*rehearsal, endpoint, workload);
    devices = rehearsal->devices();
    simulated = true;
  }

  Instruments start(double now_s) override {
    world_ = make_world(now_s);
    world_->watch_server();
    load_ = load::make_load(*world_, endpoint, workload);
    return {.clock = *world_, .load = *load_, .meter = *world_, .save_every_s = virtual_save_every_s};
  }

 private:
  [[nodiscard]] std::unique_ptr<simulator::World> make_world(double now_s) const {
    auto world = std::make_unique<simulator::World>(engine_, gpu_, sensor_seed_, now_s);
    if (!sensed_) world->remove_sensor();
    return world;
  }

  simulator::EngineSpec engine_;
  simulator::GpuSpec gpu_;
  std::uint64_t sensor_seed_;
  bool sensed_;
  std::unique_ptr<simulator::World> world_;
  std::unique_ptr<load::Load> load_;
};

class LiveRig final : public Rig {
 public:
  LiveRig(const RunSpec& spec, std::uint64_t seed, load::LoadMaker maker)
      : Rig(spec, seed), maker_(std::move(maker)), threads_(spec.site.threads) {
    endpoint = spec.site.endpoint.value();
    meter_.emplace(spec.site.sensors);
    devices = meter_->devices();
    net::HttpTransport transport(endpoint.url, clock_);
    load::wait_for_server(transport, endpoint, spec.site.ready_timeout_s);
    server = load::handshake(transport, endpoint, workload);
    simulated =
        server.model == simulator::model_name || std::ranges::count(devices, simulator::gpu_uuid, &Device::uuid) > 0;
  }

  Instruments start(double now_s) override {
    clock_ = SteadyClock(now_s);
    meter_->watch_server([request = endpoint.get(server.metrics_path),
                          transport = std::make_shared<net::HttpTransport>(endpoint.url, clock_)] {
      net::Fetched page = net::fetch(*transport, request, metrics_timeout_s, metrics_max_bytes);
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

simulator::GpuSpec demo_gpu(const Site& site) {
  simulator::GpuSpec gpu{.lowered_limit_w = site.demo_power_limit_w};
  if (site.demo_gpu == "capped") gpu.power_limit_w = 450;
  if (site.demo_gpu == "hot") gpu.sink_c_per_w = 0.11;
  if (site.demo_gpu == "drifting") gpu.ambient_wander_c = 3;
  return gpu;
}

Rig::Rig(const RunSpec& spec, std::uint64_t seed) {
  workload = read_workload(spec.work, seed, warnings);
  requests_sha256 = hash_of_requests(workload.spec);
}

std::unique_ptr<Rig> open_rig(const RunSpec& spec, std::uint64_t seed, int segment, const load::LoadMaker& maker) {
  std::unique_ptr<Rig> rig;
  if (spec.site.demo) {
    rig = std::make_unique<DemoRig>(spec, seed, segment);
  } else {
    rig = std::make_unique<LiveRig>(spec, seed, maker);
  }
  rig->warnings.insert(rig->warnings.end(), rig->server.warnings.begin(), rig->server.warnings.end());
  rig->warnings.insert(rig->warnings.end(), spec.warnings.begin(), spec.warnings.end());
  return rig;
}

}  // namespace tokwatt::run

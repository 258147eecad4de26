// By the source of vLLM 0.26 and its router 0.1, SGLang 0.5.12 and 1.0 and its router 0.3, and TensorRT-LLM.
#include "planner/engines/pool_launch.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "planner/cost/network.hpp"
#include "planner/cost/power_limit.hpp"
#include "planner/engines/profile.hpp"
#include "planner/engines/vllm.hpp"

namespace tokwatt::planner {
namespace {

/// DeepEP's low-latency kernels set buffers aside for every token that a rank may send in a step.
constexpr int usual_dispatch_tokens = 512;
constexpr int most_dispatch_tokens = 1024;

int dispatch_tokens(const Settings& settings) {
  return settings.engine == EngineId::vllm ? settings.max_num_batched_tokens
                                           : settings.max_num_seqs * (1 + settings.mtp);
}

/// A worker in its seat. Those that share a node get ports apart by their first GPU.
struct Seated {
  const Pools* pools;
  Seat seat;

  [[nodiscard]] const Deployment& worker() const { return *seat.worker; }
  [[nodiscard]] bool reads() const { return worker().role == Role::prefill; }
  [[nodiscard]] bool on_amd() const { return pools->node.gpu.vendor == "amd"; }
  [[nodiscard]] bool in_rack() const { return pools->node.linked_gpus() > pools->node.gpus_per_box; }
  /// SGLang takes a few ports of its own after this one.
  [[nodiscard]] int port() const { return first_port + 100 + 10 * seat.first_gpu; }
  [[nodiscard]] int bootstrap_port() const { return 8998 + seat.first_gpu; }
};

std::string host_of(int node, int nodes) { return nodes > 1 ? address_of(node) : "127.0.0.1"; }

void add_vllm_role(Site& site, const Seated& seated) {
  const Deployment& worker = seated.worker();
  CommandWords line;
  line.add("--kv-transfer-config", formatted(R"({{"kv_connector":"NixlConnector","kv_role":"{}"}})",
                                             seated.reads() ? "kv_producer" : "kv_consumer"));
  if (exchanges_all_to_all(worker)) {
    const char* speciality = seated.reads() ? "high_throughput" : "low_latency";
    line.add("--all2all-backend", seated.in_rack()
                                      ? "flashinfer_nvlink_one_sided"
                                      : formatted("{}_{}", seated.on_amd() ? "mori" : "deepep", speciality));
  }
  site.additions.flags = line.words;
  // Each data-parallel rank adds its number to this port.
  site.environment += formatted("VLLM_NIXL_SIDE_CHANNEL_PORT={} ", 5600 + seated.seat.first_gpu);
  if (worker.model.has_recurrent_state()) site.environment += "VLLM_SSM_CONV_STATE_LAYOUT=DS ";
  if (seated.in_rack()) site.environment += "UCX_CUDA_IPC_ENABLE_MNNVL=y ";
}

void add_sglang_role(Site& site, const Seated& seated) {
  const Deployment& worker = seated.worker();
  CommandWords line;
  line.add("--disaggregation-mode", name_of(worker.role));
  if (seated.reads()) line.add("--disaggregation-bootstrap-port", seated.bootstrap_port());
  if (seated.on_amd()) line.add("--disaggregation-transfer-backend", "mori");
  if (exchanges_all_to_all(worker)) {
    line.add("--moe-a2a-backend", seated.on_amd() ? "mori" : "deepep");
    line.add("--deepep-mode", seated.reads() ? "normal" : "low_latency");
    line.add("--moe-dense-tp-size", 1);
    const int tokens = seated.reads() ? worker.settings.max_num_batched_tokens : dispatch_tokens(worker.settings);
    if (seated.on_amd() || !seated.reads()) {
      site.environment +=
          formatted("SGLANG_{}_NUM_MAX_DISPATCH_TOKENS_PER_RANK={} ", seated.on_amd() ? "MORI" : "DEEPEP", tokens);
    }
  }
  site.additions.flags = line.words;
  if (seated.in_rack()) site.environment += "MC_FORCE_MNNVL=1 ";
}

/// It picks its all-to-all kernels by itself.
void add_trtllm_role(Site& site, const Seated& seated) {
  site.additions.options.emplace_back("cache_transceiver_config", R"({"backend": "NIXL"})");
  if (seated.reads()) site.additions.options.emplace_back("disable_overlap_scheduler", "true");
}

std::string trtllm_router(const std::vector<Seated>& workers, int nodes) {
  const auto servers = [&](bool reading) {
    std::vector<std::string> urls;
    for (const Seated& seated : workers) {
      if (seated.reads() == reading)
        urls.push_back(formatted(R"("{}:{}")", host_of(seated.seat.node, nodes), seated.port()));
    }
    return formatted(R"({{"num_instances": {}, "urls": [{}]}})", urls.size(), joined(urls, ", "));
  };
  const std::string file = formatted(
      R"({{"hostname": "0.0.0.0", "port": {}, "backend": "pytorch", "context_servers": {}, "generation_servers": {}}})",
      first_port, servers(true), servers(false));
  return command_line({"echo", file}) + " > trtllm-router.yaml && trtllm-serve disaggregated -c trtllm-router.yaml";
}

std::string router_command(EngineId engine, const std::vector<Seated>& workers, int nodes) {
  if (engine == EngineId::trtllm) return trtllm_router(workers, nodes);
  CommandWords line{{"vllm-router", "--vllm-pd-disaggregation"}};
  if (engine == EngineId::sglang) line.words = {"python3", "-m", "sglang_router.launch_router", "--pd-disaggregation"};
  for (const Seated& seated : workers) {
    line.add(seated.reads() ? "--prefill" : "--decode",
             formatted("http://{}:{}", host_of(seated.seat.node, nodes), seated.port()));
    if (engine == EngineId::sglang && seated.reads()) line.words.push_back(std::to_string(seated.bootstrap_port()));
  }
  line.add("--host", "0.0.0.0");
  line.add("--port", first_port);
  return command_line(line.words);
}

}  // namespace

void take_role_defaults(Deployment& worker, bool budget_given) {
  if (worker.role != Role::decode) return;
  Settings& settings = worker.settings;
  if (settings.engine == EngineId::sglang) settings.prefix_caching = false;
  if (settings.engine == EngineId::vllm && exchanges_all_to_all(worker) && !budget_given)
    settings.max_num_batched_tokens = usual_dispatch_tokens;
}

std::optional<std::string> worker_doubt(const Deployment& worker) {
  if (worker.role == Role::both) return std::nullopt;
  const Settings& settings = worker.settings;
  if (worker.layout.pp > 1 &&
      (settings.engine == EngineId::vllm || (settings.engine == EngineId::sglang && worker.role == Role::decode)))
    return formatted("{} may not move the KV cache of a {} worker with PP", engine_of(worker).name,
                     name_of(worker.role));
  if (settings.engine == EngineId::vllm && is_older_than(settings, 12))
    return "These flags for separate pools are those of vLLM 0.26, and releases before 0.12 lack some";
  if (settings.engine == EngineId::sglang && worker.role == Role::decode && exchanges_all_to_all(worker) &&
      worker.hardware.gpu.vendor != "amd" && dispatch_tokens(settings) > most_dispatch_tokens) {
    return formatted("DeepEP sends at most {} tokens from a rank in a step, and max_num_seqs with its drafts makes {}",
                     most_dispatch_tokens, dispatch_tokens(settings));
  }
  return std::nullopt;
}

std::optional<std::string> pairing_doubt(const Pools& pools) {
  const auto [narrow, wide] = std::minmax(pools.prefill.worker.layout.tp, pools.decode.worker.layout.tp);
  if (wide % narrow == 0) return std::nullopt;
  return formatted("The KV cache moves only between workers of which one's TP divides the other's, unlike {} and {}",
                   narrow, wide);
}

std::vector<LaunchStep> pool_limit_steps(const Pools& pools) {
  const int node_gpus = pools.node.gpus_per_box;
  std::map<std::pair<int, const Deployment*>, std::vector<int>> devices;
  for (const Seat& seat : pools.seats()) {
    for (int gpu = seat.first_gpu; gpu < seat.first_gpu + seat.worker->layout.gpus(); ++gpu)
      devices[{seat.node + gpu / node_gpus, seat.worker}].push_back(gpu % node_gpus);
  }
  std::vector<LaunchStep> steps;
  for (const auto& [place, gpus] : devices) {
    if (const auto command = power_limit_command(*place.second, gpus)) steps.push_back({place.first, *command});
  }
  return steps;
}

std::vector<LaunchStep> pool_launch_steps(const Pools& pools, const Constants& constants) {
  const EngineProfile& engine = engine_of(pools.decode.worker);
  const int nodes = pools.nodes();
  const auto add_role = engine.id == EngineId::vllm     ? add_vllm_role
                        : engine.id == EngineId::sglang ? add_sglang_role
                                                        : add_trtllm_role;
  std::vector<Seated> workers;
  std::vector<LaunchStep> steps;
  for (const Seat& seat : pools.seats()) {
    const Seated& seated = workers.emplace_back(Seated{&pools, seat});
    Deployment worker = seated.worker();
    // With more nodes than one, it listens beyond its own.
    worker.hardware.boxes = nodes;
    Site site{.first_box = seat.node, .port = seated.port()};
    if (worker.layout.gpus() < pools.node.gpus_per_box)
      site.environment = visible_devices(pools.node.gpu, seat.first_gpu, worker.layout.gpus());
    add_role(site, seated);
    for (LaunchStep& step : engine.server_steps(worker, constants, site)) {
      if (engine.id == EngineId::vllm && nodes > 1)
        step.command.insert(0, formatted("VLLM_NIXL_SIDE_CHANNEL_HOST={} ", address_of(step.box)));
      step.role = name_of(worker.role);
      steps.push_back(std::move(step));
    }
  }
  steps.push_back({0, router_command(engine.id, workers, nodes), "router"});
  return steps;
}

}  // namespace tokwatt::planner

#include <random>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "cli/commands.hpp"
#include "cli/interrupts.hpp"
#include "cli/output.hpp"
#include "simulator/api_server.hpp"

namespace tokwatt::cli {
namespace {

constexpr const char* gpu_metrics_route = "/gpu/metrics";

constexpr const char* simulator_help =
    R"(The server and its GPU are invented, and their figures describe no product.
  Server  Batches continuously with chunked prefill, and saturates near 50 req/s at 256 + 256 tokens.
  Cache   Follows vLLM: whole blocks of 16 tokens are reused, and the least recently used are evicted. When it is
          full, new requests wait and the newest running one is preempted.
  Tokens  A token is a word, those of `tools` too. An image has one for each 28 x 28 pixels, and two more.
  GPU     Heats, leaks, caps its power and throttles. Read it with --sensor dcgm:URL/gpu/metrics.)";

struct SimulateOptions {
  int port = 8000;
  std::optional<double> duration_s;
  bool json = false;
  simulator::GpuSpec gpu;
  simulator::EngineSpec engine;
  std::optional<int> max_model_len;
  bool no_prefix_caching = false;
  bool no_cached_tokens = false;
};

simulator::EngineSpec engine_of(const SimulateOptions& options) {
  simulator::EngineSpec engine = options.engine;
  engine.prefix_caching = !options.no_prefix_caching;
  engine.reports_cached_tokens = !options.no_cached_tokens;
  engine.max_model_len = options.max_model_len.value_or(engine.max_model_len);
  if (options.max_model_len > engine.context_tokens()) {
    throw InputError(
        formatted("a KV cache of {} tokens cannot hold one request of --max-model-len {}. Lower that, or raise "
                  "--num-gpu-blocks-override.",
                  engine.context_tokens(), engine.max_model_len));
  }
  return engine;
}

/// As dcgm-exporter would give it.
std::string gpu_metrics(const Sample& sample) {
  const std::string labels =
      formatted(R"({{gpu="0",UUID="{}",modelName="{}"}})", simulator::gpu_uuid, simulator::gpu_name);
  return formatted(
      "DCGM_FI_DEV_POWER_USAGE{0} {1:.3f}\nDCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{0} {2:.0f}\n"
      "DCGM_FI_DEV_GPU_TEMP{0} {3}\nDCGM_FI_DEV_SM_CLOCK{0} {4}\nDCGM_FI_DEV_CLOCKS_EVENT_REASONS{0} {5}\n",
      labels, *sample.power_w, 1000 * *sample.energy_j, *sample.temperature_c, *sample.sm_clock_mhz,
      *sample.clock_event_reasons);
}

Exit simulate(const SimulateOptions& options) {
  const SteadyClock clock;
  simulator::Gpu gpu(options.gpu, std::random_device()(), -1);
  Sample latest;
  const auto read_gpu = [&] {
    gpu.idle_until(clock.now_s());
    for (const Sample& sample : gpu.take_samples(clock.now_s())) latest = sample;
  };
  std::optional<net::HttpServer> http;
  simulator::ApiServer api(engine_of(options), gpu, clock,
                           [&](double time_s, std::function<void()> action) { http->at(time_s, std::move(action)); });
  http.emplace(options.port, clock, [&](const net::HttpRequest& request, const auto& response) {
    if (request.target != gpu_metrics_route) return api.handle(request, response);
    read_gpu();
    response->start(200, "text/plain");
    response->write(gpu_metrics(latest));
    response->end();
  });

  const Interrupts interrupts;
  const std::string url = formatted("http://127.0.0.1:{}", http->port());
  const std::string sensor = formatted("dcgm:{}{}", url, gpu_metrics_route);
  if (options.json) {
    print_json({{"simulated", true}, {"url", url}, {"model", simulator::model_name}, {"sensor", sensor}});
  } else {
    print_text(
        formatted("A simulated server is at {0}, until Ctrl-C. To measure it and its simulated GPU:\n"
                  "  tokwatt measure --url {0} --sensor {1} --rate 10\n",
                  url, sensor));
  }
  while (Interrupts::count() == 0 && !(options.duration_s && clock.now_s() >= *options.duration_s)) {
    http->sleep_until(clock.now_s() + 0.1);
    read_gpu();
  }
  return Exit::done;
}

}  // namespace

void add_simulate_command(Command& root) {
  auto options = std::make_shared<SimulateOptions>();
  root.subcommand("simulate", "Serve the demo's simulated model and GPU on this machine, for any client")
      .option("--port", options->port, {0, 65535}, "The port on 127.0.0.1; 0 takes a free one")
      .option("--duration", options->duration_s, {0, 1e9}, "Stop after this many seconds")
      .flag("--json", options->json, "Print its address as JSON")
      .option("--demo-power-limit", options->gpu.lowered_limit_w,
              {simulator::lowest_limit_w, simulator::highest_limit_w},
              "The simulated GPU's power limit, from 200 to 700 W (700)")
      .footer(simulator_help)
      .group("As in vllm serve")
      .option("--max-num-seqs", options->engine.max_batch, {1, 1e6}, "The largest batch")
      .option("--max-num-batched-tokens", options->engine.max_prefill_tokens, {1, 1e7}, "The prompt tokens in one step")
      .option("--max-model-len", options->max_model_len, {16, 1e7},
              "The longest prompt and answer (32768, or the KV cache if that is smaller)")
      .option("--num-gpu-blocks-override", options->engine.kv_blocks, {1, 1e7}, "The KV cache, in blocks of 16 tokens")
      .flag("--no-enable-prefix-caching", options->no_prefix_caching, "Compute every prompt whole")
      .flag("--no-enable-prompt-tokens-details", options->no_cached_tokens,
            "Leave cached tokens out of usage, so that only /metrics tells of them")
      .action([options] { return simulate(*options); });
}

}  // namespace tokwatt::cli

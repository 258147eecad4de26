#include "planner/cost/constants.hpp"

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::planner {
namespace {

std::vector<ConstantInfo> all_constants() {
  // name, unit, description, low, high, prior, spread, run_spread
  return {
      {"bandwidth_fraction", "", "Share of peak memory bandwidth that a kernel reaches", 0.01, 1, 0.85, 0.1, 0.25,
       &Constants::bandwidth_fraction},
      {"mfu", "", "Share of peak FLOPS that a dense matrix multiply reaches", 0.01, 1, 0.65, 0.2, 0.35,
       &Constants::mfu},
      {"ridge_penalty", "", "Extra time of a kernel bound by both memory and compute", 0, 1, 0.3, 0.5, 0.7,
       &Constants::ridge_penalty},
      {"fp8_compute", "", "MFU on the 8-bit tensor path, over that at 16 bits", 0.01, 2, 0.9, 0.2, 0.2,
       &Constants::fp8_compute},
      {"fp4_compute", "", "MFU on the 4-bit tensor path, over that at 16 bits", 0.01, 2, 0.75, 0.2, 0.2,
       &Constants::fp4_compute},
      {"widened_compute", "", "MFU of narrow weights widened to 16 bits, over that at 16 bits", 0.01, 2, 0.8, 0.2, 0.2,
       &Constants::widened_compute},
      {"attention_efficiency", "", "Bandwidth of reading the KV cache, over that of reading weights", 0.01, 2, 1, 0.15,
       0.3, &Constants::attention_efficiency},
      {"attention_compute", "", "MFU of attention, over that of a dense multiply", 0.01, 2, 0.7, 0.3, 0.3,
       &Constants::attention_compute},
      {"recurrent_compute", "", "MFU of linear attention and Mamba, over that of a dense multiply", 0.001, 2, 0.05, 0.7,
       0.5, &Constants::recurrent_compute},
      {"activation_passes", "", "Times that norms and residuals move a hidden state, per block", 0, 1000, 8, 0.7, 0.5,
       &Constants::activation_passes},
      {"sampling_passes", "", "Times that sampling moves a row of 32-bit logits", 0, 10000, 30, 0.7, 1,
       &Constants::sampling_passes},
      {"expert_efficiency", "", "Speed of expert kernels, over that of dense ones", 0.01, 1, 0.9, 0.15, 0.3,
       &Constants::expert_efficiency},
      {"portable_ps_per_byte", "ps/B", "Further time of expert kernels other than native FP4 ones", 0, 100, 0.1, 0.7,
       0.5, &Constants::portable_ps_per_byte},
      {"expert_compute", "", "Further factor on the MFU of expert kernels", 0.01, 2, 0.7, 0.4, 0.3,
       &Constants::expert_compute},
      {"expert_tile_rows", "rows", "Padding that an expert multiplies besides its own tokens", 0, 1024, 16, 0.7, 0.5,
       &Constants::expert_tile_rows},
      {"routing_skew", "", "Coefficient of variation of the experts' popularity", 0, 10, 0.7, 0.5, 0.5,
       &Constants::routing_skew},
      {"expert_imbalance", "", "Lead of the busiest EP rank, in sqrt(2 ln ranks) deviations", 0, 10, 0.7, 0.5, 0.3,
       &Constants::expert_imbalance},
      {"routing_passes", "", "Times that a token's state is moved for each of its experts", 0, 1000, 4, 0.7, 0.5,
       &Constants::routing_passes},
      {"routing_us", "us", "Routing time per token per MoE layer, whatever the GPU", 0, 1000, 0, 0, 0,
       &Constants::routing_us},
      {"launch_ms", "ms", "Time between one forward pass and the next", 0, 1000, 0.4, 0.7, 1, &Constants::launch_ms},
      {"draft_ms", "ms", "Further time to prepare and check each draft pass", 0, 1000, 1, 0.7, 0.7,
       &Constants::draft_ms},
      {"kernel_us", "us", "Fixed latency of each kernel in a layer", 0, 1000, 3.5, 0.3, 0.7, &Constants::kernel_us},
      {"sampling_us", "us", "Time per running request per step that the GPU waits for", 0, 10000, 2, 0.5, 1.5,
       &Constants::sampling_us},
      {"request_us", "us", "Host time per running request per step, while the GPU works", 0, 10000, 20, 0.7, 1,
       &Constants::request_us},
      {"eager_layer_us", "us", "Host time to launch a plain layer, or ten kernels, outside a CUDA graph", 0, 100000,
       400, 0.7, 0.7, &Constants::eager_layer_us},
      {"graph_tokens", "tokens", "The largest step that runs as a CUDA graph", 0, 1e6, 512, 0, 0,
       &Constants::graph_tokens},
      {"prefill_overlap", "", "1 if prompts share a pass with decoding, 0 if they get their own", 0, 1, 1, 0, 1,
       &Constants::prefill_overlap},
      {"frontend_ms", "ms", "Time of a request outside the engine", 0, 10000, 8, 0.7, 1.2, &Constants::frontend_ms},
      {"tokenize_us", "us", "Time to tokenize one prompt token", 0, 1000, 2, 0.7, 0.7, &Constants::tokenize_us},
      {"queue_steps", "steps", "Steps that pass before a busy engine takes up an arrival", 0, 100, 1.5, 0.4, 0.7,
       &Constants::queue_steps},
      {"mtp_acceptance", "", "Chance that a drafted token is accepted", 0, 1, 0.846, 0, 0.2,
       &Constants::mtp_acceptance},
      {"allreduce_us", "us", "Latency of a collective before its ring steps", 0, 10000, 6.6, 0.5, 0.5,
       &Constants::allreduce_us},
      {"link_efficiency", "", "Share of a link's rate that a collective reaches", 0.01, 1, 0.7, 0.3, 0.4,
       &Constants::link_efficiency},
      {"expert_traffic", "", "1 to charge EP for moving tokens between ranks", 0, 100, 1, 0, 0.4,
       &Constants::expert_traffic},
      {"idle_share", "", "Idle draw over TDP, where the catalog has none", 0, 1, 0.17, 0, 0, &Constants::idle_share},
      {"idle_factor", "", "Idle draw, over the catalog's or that share", 0.01, 10, 1, 0, 1, &Constants::idle_factor},
      {"busy_share", "", "Draw of staying at full clocks while serving, over TDP", 0, 1, 0.15, 0.5, 0.7,
       &Constants::busy_share},
      {"working_share", "", "Further draw while kernels work rather than wait, over TDP", 0, 1, 0.2, 0.7, 0.5,
       &Constants::working_share},
      {"memory_pj_per_byte", "pJ/B", "Energy to bring a byte from memory to the cores", 0, 10000, 120, 0.4, 0.5,
       &Constants::memory_pj_per_byte},
      {"compute_share", "", "Further draw while the tensor cores multiply, over TDP", 0, 10, 0.6, 0.5, 0.5,
       &Constants::compute_share},
      {"unified_power_share", "", "Share of the draw that a GPU with unified memory reports", 0.05, 2, 0.6, 0.4, 0.4,
       &Constants::unified_power_share},
      {"power_cap_share", "", "Highest sustained draw, over TDP", 0.05, 1.5, 0.98, 0.02, 0.1,
       &Constants::power_cap_share},
      {"limit_gain", "", "Work per joule above idle at the lowest voltage, over that at the rated power", 1, 10, 1.5, 0,
       0, &Constants::limit_gain, false},
      {"limit_sharpness", "", "How abruptly a falling power limit begins to cost speed", 1, 16, 2.5, 0, 0,
       &Constants::limit_sharpness, false},
      {"activation_copies", "", "Copies of a chunk's hidden states that are alive at the peak", 0, 1000, 2, 0.5, 0,
       &Constants::activation_copies},
      {"mlp_copies", "", "Copies of a chunk's MLP activations that are alive at the peak", 0, 1000, 3.5, 0.3, 0,
       &Constants::mlp_copies},
      {"logit_bytes", "B", "Sampler memory per vocabulary entry per sequence", 0, 1000, 12, 0.5, 0,
       &Constants::logit_bytes},
      // The logs state these two. Fitted to pools, they would absorb other errors, which matters where a pool is small.
      {"non_torch_gib", "GiB", "Memory outside PyTorch", 0, 100, 0.25, 0, 0, &Constants::non_torch_gib},
      {"collective_gib", "GiB", "Further memory outside PyTorch, for traffic between GPUs", 0, 100, 1.83, 0, 0,
       &Constants::collective_gib},
      {"cuda_graph_gib", "GiB", "Memory of CUDA graphs", 0, 100, 0.9, 0, 0, &Constants::cuda_graph_gib},
      {"host_penalty", "", "Extra time of a step whose host and GPU work are about as long", 0, 1, 0.5, 0.7, 0.7,
       &Constants::host_penalty, false},
      {"sorting_ms", "ms", "Time of a step's top-p sampling, where it sorts", 0, 1000, 0.5, 1, 0.7,
       &Constants::sorting_ms, false},
      {"stream_us", "us", "Time of an API server to stream one chunk of an answer", 0, 10000, 60, 0.4, 0.7,
       &Constants::stream_us, false},
      {"sorting_passes", "", "Further moves of a row of logits where top-p sampling sorts it", 0, 10000, 60, 0.7, 0.7,
       &Constants::sorting_passes, false},
      {"older_host", "", "Host times of vLLM 0.10, over those of 0.26", 0.1, 100, 1.5, 0.5, 0, &Constants::older_host,
       false},
      {"older_kernels", "", "Kernel latency of vLLM 0.10, over that of 0.26", 0.1, 100, 1.2, 0.3, 0,
       &Constants::older_kernels, false},
      {"flashinfer_host", "", "Host time per request where attention is FlashInfer's, as on Blackwell, over the usual",
       0.1, 100, 1, 0.5, 0, &Constants::flashinfer_host, false},
      {"dense_gpu_throttle", "", "Exponent by which MFU falls as a GPU's TFLOPS a watt pass 1.4", 0, 1, 0.2, 1, 0,
       &Constants::dense_gpu_throttle, false},
      {"vllm_minor", "", "The release that stands where --engine-version names none: 26 is 0.26", 10, 26, 26, 0, 0,
       &Constants::vllm_minor, false},
      {"graph_prompts", "", "1 if a step with prompt tokens may run as a CUDA graph", 0, 1, 1, 0, 0,
       &Constants::graph_prompts, false},
      {"mesh_step_us", "us", "A ring step over AMD's Infinity Fabric, where the catalog has none; 0 for unknown", 0,
       1000, 1, 0.7, 0.5, &Constants::mesh_step_us, false},
      {"block_fp8_padding", "", "expert_tile_rows of vLLM's kernels for block-scaled FP8, over the usual", 0.05, 20, 3,
       0.5, 0, &Constants::block_fp8_padding, false},
      {"older_experts", "", "Time that expert kernels lose in an engine's oldest release, over its newest", 0.05, 20, 1,
       0.4, 0, &Constants::older_experts, false},
      {"sglang_kernels", "", "SGLang's kernel latency, over vLLM's", 0.05, 20, 1, 0.15, 0, &Constants::sglang_kernels,
       false},
      {"trtllm_kernels", "", "TensorRT-LLM's kernel latency, over vLLM's", 0.05, 20, 1, 0.15, 0,
       &Constants::trtllm_kernels, false},
      {"trtllm_host", "", "TensorRT-LLM's host time per step and request, over vLLM's", 0.05, 20, 1, 0.4, 0,
       &Constants::trtllm_host, false},
      {"trtllm_launches", "", "TensorRT-LLM's time to launch a layer outside a CUDA graph, over vLLM's", 0.05, 20, 1,
       0.5, 0, &Constants::trtllm_launches, false},
      {"tuned_experts", "", "portable_ps_per_byte of SGLang and TensorRT-LLM, over vLLM's", 0.05, 20, 1, 0.7, 0,
       &Constants::tuned_experts, false},
      {"graphed_drafts", "", "draft_ms where drafts run inside CUDA graphs, as in those two, over vLLM's", 0.05, 20, 1,
       1, 0, &Constants::graphed_drafts, false},
      {"rocm_kernels", "", "Kernel latency on AMD GPUs, over that on NVIDIA's", 0.05, 20, 1, 0.3, 0,
       &Constants::rocm_kernels, false},
      {"rocm_launches", "", "Time to launch a layer outside a graph on AMD GPUs, over that on NVIDIA's", 0.05, 20, 1,
       0.7, 0, &Constants::rocm_launches, false},
      {"rocm_bandwidth", "", "bandwidth_fraction on AMD GPUs, over that on NVIDIA's", 0.05, 20, 1, 0.15, 0,
       &Constants::rocm_bandwidth, false},
      {"rocm_compute", "", "MFU on AMD GPUs, over that on NVIDIA's", 0.05, 20, 1, 0.3, 0, &Constants::rocm_compute,
       false},
      {"older_rocm", "",
       "Kernel latency on AMD GPUs in an engine's oldest release, over its newest, beyond older_kernels", 0.05, 20, 1,
       0.3, 0, &Constants::older_rocm, false},
  };
}

}  // namespace

const std::vector<ConstantInfo>& constant_infos() {
  static const std::vector<ConstantInfo> infos = all_constants();
  return infos;
}

const ConstantInfo* find_constant(std::string_view name) {
  for (const ConstantInfo& info : constant_infos()) {
    if (info.name == name) return &info;
  }
  return nullptr;
}

void set_constant(Constants& constants, std::string_view name, double value) {
  const ConstantInfo* info = find_constant(name);
  if (info == nullptr) {
    throw InputError(
        formatted("there is no constant '{}'. `tokwatt calibrate` lists them; a catalog value is set as ID.FIELD.",
                  printable(name)));
  }
  if (!(value >= info->low && value <= info->high)) {
    throw InputError(formatted("{} must be from {} to {}, not {}.", info->name, info->low, info->high, value));
  }
  info->in(constants) = value;
}

Constants prior_constants() {
  Constants constants;
  for (const ConstantInfo& info : constant_infos()) info.in(constants) = info.prior;
  return constants;
}

}  // namespace tokwatt::planner

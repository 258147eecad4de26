#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokwatt::planner {

/// A whole number, or the rounded mean of a distribution of them.
struct Drawn : std::optional<int> {
  Drawn() = default;
  Drawn(int value) : std::optional<int>(value) {}
  Drawn(std::optional<int> value) : std::optional<int>(value) {}
  Drawn(std::nullopt_t) {}

  std::string distribution;  ///< such as "uniform:128:384"; empty for one number
};

/// A question as the user put it: the flags of `plan`. What is absent takes its default when it is resolved.
struct Question {
  std::optional<std::string> model;
  std::optional<std::string> weights;
  bool weight_only = false;
  std::optional<std::string> kv;
  std::optional<int> mtp;

  std::optional<std::string> preset;
  std::optional<std::string> box;
  std::optional<std::string> gpu;
  std::optional<int> gpus;
  std::optional<int> boxes;
  std::optional<std::string> link;
  std::optional<std::string> nic;
  std::optional<int> nics;
  std::optional<std::string> fabric;

  std::optional<int> tp;
  std::optional<int> pp;
  std::optional<int> dp;
  bool ep = false;

  std::optional<int> max_model_len;
  std::optional<double> gpu_memory_utilization;
  std::optional<int> max_num_batched_tokens;
  std::optional<int> max_num_seqs;
  std::optional<double> cuda_graph_gib;

  std::optional<int> concurrency;
  std::optional<double> rate;
  Drawn input_len;
  Drawn output_len;
  std::optional<double> requests_per_client;

  std::optional<double> price_per_kwh;
  std::optional<double> price_per_gpu_hour;

  std::optional<std::string> constants;
  std::vector<std::string> set;      ///< NAME=VALUE: a constant, or ID.FIELD of the catalog
  std::vector<std::string> catalog;  ///< the names of files, which only the caller can read

  Drawn turns;
  std::optional<std::string> think_time;
  Drawn context_len;
  Drawn prefix_len;
  std::optional<int> prefix_count;
  std::optional<std::string> burstiness;
  std::optional<int> max_concurrency;
  std::optional<std::string> trace;  ///< a file's name
  std::optional<double> trace_speed;

  std::optional<std::string> engine_version;
  bool enable_prefix_caching = false;
  bool no_enable_prefix_caching = false;
  std::optional<int> api_server_count;
  std::optional<int> stream_interval;
  std::optional<double> top_p;

  std::optional<std::string> prefill;  ///< a pool, as "workers=2,tp=4"
  std::optional<std::string> decode;
  std::optional<double> power_limit;
  std::optional<std::string> engine;
  std::optional<int> max_cudagraph_capture_size;
};

enum class Topic { model, hardware, layout, server, workload, prices, constants, pools };

struct Flag {
  Topic topic;
  std::string_view key;    ///< in JSON; the flag has dashes for its underscores
  std::string_view alias;  ///< vLLM's flag for the same thing
  std::string_view help;
  double low = 0;
  double high = 0;

  [[nodiscard]] std::string name() const;
};

/// Calls `visit(flag, field)` for every field, so that the command line, JSON and printed commands cannot disagree.
template <typename AnyQuestion, typename Visit>
void for_each_flag(AnyQuestion& request, Visit&& visit) {
  constexpr double most_gpus = 4096;
  constexpr double most_tokens = 1 << 24;
  // clang-format off
  visit(Flag{Topic::model, "model", "", "A catalog id, org/name on Hugging Face, a config.json or its folder, or parameters=7e9,layers=32,..."}, request.model);
  visit(Flag{Topic::model, "weights", "--quantization", "bf16, fp16, fp8, nvfp4, mxfp4, int4 or int8 (default: the checkpoint's)"}, request.weights);
  visit(Flag{Topic::model, "weight_only", "", "Multiply narrow weights at 16 bits, as Marlin kernels do"}, request.weight_only);
  visit(Flag{Topic::model, "kv", "--kv-cache-dtype", "The KV cache's format (default: the checkpoint's, or bf16)"}, request.kv);
  visit(Flag{Topic::model, "mtp", "", "Tokens that the model's MTP layer drafts each step", 0, 16}, request.mtp);

  visit(Flag{Topic::hardware, "preset", "", "Hardware by its id in the catalog"}, request.preset);
  visit(Flag{Topic::hardware, "box", "--node", "A node from the catalog"}, request.box);
  visit(Flag{Topic::hardware, "gpu", "", "A GPU's id; several, with commas, for mixed GPUs"}, request.gpu);
  visit(Flag{Topic::hardware, "gpus", "--gpus-per-node", "GPUs in each node (default: as many as the layout takes)", 1, most_gpus}, request.gpus);
  visit(Flag{Topic::hardware, "boxes", "--nodes,--nnodes", "How many nodes (default: 1)", 1, most_gpus}, request.boxes);
  visit(Flag{Topic::hardware, "link", "", "The link between the GPUs of a node (default: the GPU's usual one)"}, request.link);
  visit(Flag{Topic::hardware, "nic", "", "The NIC of each node"}, request.nic);
  visit(Flag{Topic::hardware, "nics", "", "NICs in each node", 1, most_gpus}, request.nics);
  visit(Flag{Topic::hardware, "fabric", "", "The fabric between nodes"}, request.fabric);
  visit(Flag{Topic::hardware, "power_limit", "", "Watts for each GPU, as `nvidia-smi --power-limit` sets them (default: its rating)", 1, 1e5}, request.power_limit);

  visit(Flag{Topic::layout, "tp", "--tensor-parallel-size", "Tensor-parallel ranks (default: the GPUs of a node)", 1, most_gpus}, request.tp);
  visit(Flag{Topic::layout, "pp", "--pipeline-parallel-size", "Pipeline stages (default: the nodes, or 1 if --tp is given)", 1, most_gpus}, request.pp);
  visit(Flag{Topic::layout, "dp", "--data-parallel-size", "Replicas (default: as many as the GPUs hold)", 1, most_gpus}, request.dp);
  visit(Flag{Topic::layout, "ep", "--enable-expert-parallel", "Deal the experts out over the TP x DP ranks"}, request.ep);

  visit(Flag{Topic::pools, "prefill", "", "Workers that only read prompts, such as workers=2,tp=4. Each takes tp, pp, dp, ep and its own server flags"}, request.prefill);
  visit(Flag{Topic::pools, "decode", "", "Workers that only write answers, such as workers=1,dp=16,ep,max_num_seqs=256"}, request.decode);

  visit(Flag{Topic::server, "engine", "", "vllm (default), sglang or trtllm; its flags go by vLLM's names here"}, request.engine);
  visit(Flag{Topic::server, "max_model_len", "", "The longest request (default: the model's, or the longest that fits)", 2, most_tokens}, request.max_model_len);
  visit(Flag{Topic::server, "gpu_memory_utilization", "", "The share of memory for weights, activations and KV cache (default: 0.9; less for SGLang)", 0.01, 1}, request.gpu_memory_utilization);
  visit(Flag{Topic::server, "max_num_batched_tokens", "", "Tokens in a step (default: the engine's for the GPU)", 1, most_tokens}, request.max_num_batched_tokens);
  visit(Flag{Topic::server, "max_num_seqs", "", "Requests in a step (default: the engine's for the GPU)", 1, 65536}, request.max_num_seqs);
  visit(Flag{Topic::server, "cuda_graph_gib", "", "CUDA-graph memory to take out of the KV pool, from vLLM's log", 0, 1000}, request.cuda_graph_gib);
  visit(Flag{Topic::server, "max_cudagraph_capture_size", "", "Tokens in the largest step that vLLM runs as a CUDA graph (default: 512)", 1, most_tokens}, request.max_cudagraph_capture_size);
  visit(Flag{Topic::server, "engine_version", "--vllm-version", "The engine's release; the nearest known one stands for it (default: vLLM 0.26, SGLang 1.0, TensorRT-LLM 1.3)"}, request.engine_version);
  visit(Flag{Topic::server, "enable_prefix_caching", "", "Cache prefixes for a model with recurrent layers too"}, request.enable_prefix_caching);
  visit(Flag{Topic::server, "no_enable_prefix_caching", "", "Read every prompt from its start"}, request.no_enable_prefix_caching);
  visit(Flag{Topic::server, "api_server_count", "", "Processes that stream each replica's answers (default: 1)", 1, 1024}, request.api_server_count);
  visit(Flag{Topic::server, "stream_interval", "", "Tokens in each streamed chunk (default: 1)", 1, 65536}, request.stream_interval);
  visit(Flag{Topic::server, "top_p", "", "The requests' top-p; below 1, older releases sort the logits", 0, 1}, request.top_p);

  visit(Flag{Topic::workload, "concurrency", "", "Clients that each wait for their answer, or conversations open at once (default: 1; 64 for compare)", 1, 1e6}, request.concurrency);
  visit(Flag{Topic::workload, "rate", "--request-rate", "Requests or conversations a second, arriving at random, in place of --concurrency", 1e-6, 1e6}, request.rate);
  visit(Flag{Topic::workload, "max_concurrency", "", "A cap beside --rate; alone, the same as --concurrency", 1, 1e6}, request.max_concurrency);
  visit(Flag{Topic::workload, "input_len", "--random-input-len", "New tokens in a prompt: N (default: 256), uniform:LOW:HIGH, normal:MEAN:SD, lognormal:MEAN:SD or exponential:MEAN", 1, most_tokens}, request.input_len);
  visit(Flag{Topic::workload, "output_len", "--random-output-len", "Tokens in an answer, in the same forms (default: 256)", 1, most_tokens}, request.output_len);
  visit(Flag{Topic::workload, "turns", "", "Turns in a conversation, in the same forms (default: 1)", 1, 1e4}, request.turns);
  visit(Flag{Topic::workload, "think_time", "", "Seconds from the end of an answer to the next turn, in the same forms (default: 0)"}, request.think_time);
  visit(Flag{Topic::workload, "context_len", "", "Tokens of a conversation's own, in front of its first turn (default: 0)", 0, most_tokens}, request.context_len);
  visit(Flag{Topic::workload, "prefix_len", "--random-prefix-len", "Tokens of shared prefix in front of each conversation (default: 0)", 0, most_tokens}, request.prefix_len);
  visit(Flag{Topic::workload, "prefix_count", "", "How many different shared prefixes (default: 1)", 1, 1e6}, request.prefix_count);
  visit(Flag{Topic::workload, "burstiness", "", "Gamma shape of the gaps: 1 is Poisson (default), less is burstier, inf is constant"}, request.burstiness);
  visit(Flag{Topic::workload, "trace", "", "A Mooncake, Azure or BurstGPT trace, in place of the lengths and arrivals"}, request.trace);
  visit(Flag{Topic::workload, "trace_speed", "", "How many times faster than it was recorded (default: 1)", 1e-6, 1e9}, request.trace_speed);
  visit(Flag{Topic::workload, "requests_per_client", "", "Spreads a closed loop's opening burst over mean TTFT (default: 10)", 1, 1e9}, request.requests_per_client);

  visit(Flag{Topic::prices, "price_per_kwh", "", "The price of energy, in any currency", 0, 1e9}, request.price_per_kwh);
  visit(Flag{Topic::prices, "price_per_gpu_hour", "", "The price of one GPU for an hour", 0, 1e9}, request.price_per_gpu_hour);

  visit(Flag{Topic::constants, "constants", "", "default, reference, or a file that `calibrate --out` wrote"}, request.constants);
  visit(Flag{Topic::constants, "set", "", "NAME=VALUE for a constant, or ID.FIELD=VALUE for the catalog"}, request.set);
  visit(Flag{Topic::constants, "catalog", "", "A file that adds to the catalog or overrides it"}, request.catalog);
  // clang-format on
}

/// Sets one field from its text; a list gains an item. Throws InputError for an unknown key or a bad value.
void set_field(Question& request, std::string_view key, std::string_view text);

/// The flags that were given, as words for a command line.
std::vector<std::string> words_of(const Question& request);

/// `base`, with every field that `changes` gives.
Question overlaid(Question base, const Question& changes);

}  // namespace tokwatt::planner

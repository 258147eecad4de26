#include "catalog/fields.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

constexpr FieldType number = FieldType::number;
constexpr FieldType count = FieldType::count;
constexpr FieldType flag = FieldType::flag;
constexpr FieldType text = FieldType::text;

constexpr Field common[]{
    {"name", text, "what people call it"},
    {"aliases", text, "other names that select it, comma-separated"},
    {"like", text, "in a catalog file: the entry whose fields it starts from"},
    {"source", text, "URLs of its figures, space-separated"},
    {"note", text, "how each figure was read"},
};

constexpr Field model[]{
    {"repository", text, "what vllm serve takes"},
    {"caution", text, "a warning that every plan for it carries"},
    {"not_understood", text, "what its config.json holds that may change its size; a warning too"},
    {"parameters", number, "total; the MLP or expert widths are then solved from it", 1e3, 1e14},
    {"active_parameters", number, "used by one token; with parameters, for a mixture of experts", 1e3, 1e14},
    {"nominal_parameters", number, "the card's round total", 1e3, 1e14},
    {"nominal_active_parameters", number, "the card's round active count", 1e3, 1e14},
    {"layers", count, "decoder layers", 1, max_layers},
    {"hidden", count, "hidden size", 1, 1e6},
    {"vocab", count, "vocabulary size"},
    {"max_context", count, "longest request, in tokens", 1, 1e9},
    {"stated_context", count, "config.json's own length, where YaRN stretches it to max_context", 1, 1e9},
    {"config_section", text, "the key of config.json under which that length stands, if any"},
    {"tied_embeddings", flag, "lm_head is the embedding"},
    {"mixers", text,
     "a letter per layer, repeated: F full, S sliding, C chunked, A latent (MLA), L linear, M Mamba, - none; "
     "DeepSeek-V4's W window, Q 4:1, H 128:1 (default F)"},
    {"heads", count, "query heads", 1, 1e4},
    {"kv_heads", count, "key-value heads", 1, 1e4},
    {"head_dim", count, "size of a head; under MLA, without its rotary part", 1, 1e5},
    {"window", count, "tokens that a sliding or chunked layer keeps", 1, 1e9},
    {"qkv_bias", flag, "Q, K and V have biases"},
    {"qk_norm", flag, "Q and K are normalised"},
    {"gated_attention", flag, "an output gate doubles the Q projection"},
    {"full_head_dim", count, "head_dim of the F layers, if it differs", 1, 1e5},
    {"full_kv_heads", count, "kv_heads of the F layers, if it differs", 1, 1e4},
    {"full_k_is_v", flag, "F layers project K and V with one matrix"},
    {"kv_rank", count, "MLA: size of the cached latent"},
    {"q_rank", count, "size of the query's low-rank step, if it has one"},
    {"rope_dim", count, "MLA: rotary part of a head", 0, 1e5},
    {"value_dim", count, "MLA: size of a value head", 1, 1e5},
    {"output_rank", count, "DeepSeek-V4: low-rank size of each output group"},
    {"output_groups", count, "DeepSeek-V4: output groups", 1, 1e4},
    {"index_top_k", count, "sparse attention: cache entries that a query reads"},
    {"index_heads", count, "sparse attention: indexer heads", 1, 1e4},
    {"index_dim", count, "sparse attention: size of an indexer head", 1, 1e5},
    {"index_compression", count, "sparse attention: tokens per indexer key (default 1)", 1, 1e4},
    {"indexers", text, "MLA: a letter per layer, repeated: F has an indexer, S shares an earlier one (default F)"},
    {"state_heads", count, "linear attention or Mamba: value heads", 1, 1e4},
    {"state_head_dim", count, "size of one of them", 1, 1e5},
    {"state_key_heads", count, "key heads, or Mamba's groups", 1, 1e4},
    {"state_key_dim", count, "size of a key head, or Mamba's state size", 1, 1e5},
    {"state_conv_kernel", count, "width of the causal convolution", 1, 1e3},
    {"state_fp32", flag, "the state is kept in 32 bits, not 16"},
    {"ffns", text, "a letter per layer, repeated: D dense, E experts, - none (default E with experts, else D)"},
    {"dense_layers", count, "leading layers that are dense whatever ffns says", 0, max_layers},
    {"ffn_width", count, "inner size of a dense MLP"},
    {"ungated_ffn", flag, "an MLP has two matrices, not three"},
    {"experts", count, "routed experts in a layer", 1, 1e5},
    {"experts_per_token", count, "routed experts that a token uses", 1, 1e5},
    {"expert_width", count, "inner size of a routed expert"},
    {"expert_input_width", count, "latent size that routed experts work in (default hidden)"},
    {"shared_width", count, "inner size of all shared experts together", 0},
    {"residual_parameters", number, "per layer: what mixes several residual streams", 0, 1e12},
    {"mtp", flag, "it has a multi-token prediction module"},
    {"vision_parameters", number, "of the image encoder", 0, 1e13},
    {"audio_parameters", number, "of the audio encoder", 0, 1e13},
    {"other_parameters", number, "of whatever else is loaded, and not read for text", 0, 1e13},
    {"table_parameters", number, "of n-gram lookup tables", 0, 1e14},
    {"tables_on_gpu", flag, "the lookup tables are kept in GPU memory, not offloaded"},
    {"format", text, "the checkpoint's main weight format (default bf16); /a16 after it means weight-only"},
    {"bytes_per_parameter", number, "of that format in this checkpoint, scales included", 0.05, 8},
    {"checkpoint_bytes", number, "of all its tensors; a count that is far from it gives a warning", 1, 1e15},
    {"weight_block", count, "rows that share a scale, in a block-wise FP8 checkpoint", 1, 4096},
    {"attention_format", text,
     "of the Q, K, V or state projections, if it differs; or a list, one per layer, repeated. Any format may end in "
     "@ and its bytes per parameter"},
    {"output_format", text, "of attention's output projection (default attention_format)"},
    {"mlp_format", text, "of dense MLPs"},
    {"shared_format", text, "of shared experts"},
    {"expert_format", text, "of routed experts"},
    {"lm_head_format", text, "of lm_head (default 16-bit)"},
    {"embedding_format", text, "of the embedding (default 16-bit)"},
    {"mtp_format", text, "of the MTP module (default the last layer's); or a list for the five parts above"},
    {"kv_format", text, "the KV cache format that the checkpoint asks for"},
    {"fp4_experts_only", flag, "its published FP4 builds leave all but the routed experts at 16 bits"},
    {"remote_code", flag, "its tokenizer or config is code in its repository"},
    {"needs_bf16", flag, "it overflows in fp16"},
    {"whole_item_tokens", count, "of the largest image or video, where a step must read one whole", 0},
};

constexpr Field gpu[]{
    {"vendor", text, "who makes it"},
    {"generation", text, "its architecture, which selects the fitted constants"},
    {"not_modelled", text, "why the planner refuses it"},
    {"device_names", text, "what drivers call it, comma-separated"},
    {"memory_gb", number, "nameplate memory", 0.1, 1e5},
    {"usable_gib", number, "memory that the software sees, GiB", 0.1, 1e5},
    {"unified_memory", flag, "its memory is shared with the CPU"},
    {"bandwidth_gb_per_s", number, "memory bandwidth, GB/s", 0.1},
    {"bf16_tflops", number, "dense 16-bit TFLOPS", 0.01},
    {"fp8_tflops", number, "dense FP8 TFLOPS; left out if there is no such path", 0.01},
    {"fp4_tflops", number, "dense FP4 TFLOPS; left out if there is no such path", 0.01},
    {"int8_tflops", number, "dense INT8 TOPS; left out if there is no such path", 0.01},
    {"tdp_w", number, "power limit, W", 1, 1e5},
    {"idle_w", number, "draw between requests, W", 0, 1e5},
    {"power_caution", text, "why its watts are not like other GPUs': a warning that its plans carry"},
    {"link", text, "its usual link to the other GPUs of a node"},
    {"max_per_box", count, "the most that one node can hold", 1, 1024},
    {"box", text, "its usual node, which gives NICs and whole-node watts"},
    {"nic", text, "its usual NIC: one in a node, unless its usual node has more"},
};

constexpr Field preset[]{
    // A preset's first two fields are its own; the rest it has in common with a box.
    {"box", text, "the node that it is made of"},
    {"boxes", count, "how many nodes (default 1)", 1, 1024},
    {"gpu", text, "the GPU, or several, comma-separated, for a mix"},
    {"gpus", count, "GPUs in a node", 1, 1024},
    {"link", text, "the link between them (default the GPU's)"},
    {"nic", text, "the NIC to other nodes"},
    {"nics", count, "NICs in a node (default 1)", 1, 1024},
    {"fabric", text, "the fabric between nodes (default the NIC's)"},
    {"power_w", number, "the most that one whole node draws, W"},
    {"rack_gpus", count, "GPUs that its link joins across the nodes of a rack", 1, 1024},
};

constexpr Field bandwidth{"bandwidth_gb_per_s", number, "GB/s in one direction", 0.001};
constexpr Field latency{"latency_us", number, "per step of an all-reduce ring, microseconds", 0, 1e6};

constexpr Field in_box_link[]{
    bandwidth,
    latency,
    {"mesh", flag, "one link to each peer; the bandwidth is per peer"},
    {"max_gpus", count, "the most GPUs that it joins", 2, 1024},
    {"beyond", text, "the link that a larger node uses"},
};

constexpr Field nic[]{bandwidth, {"fabric", text, "its usual fabric"}};

constexpr Field fabric[]{
    bandwidth,
    latency,
    {"lone_gpu_latency_us", number, "per step with one GPU in each node, microseconds", 0, 1e6},
};

constexpr Field format[]{{"bytes_per_parameter", number, "scales included", 0.05, 8}};

constexpr std::size_t max_text_bytes = 20'000;

bool suits(const Field& field, const Value& value) {
  if (std::holds_alternative<Unknown>(value)) return true;
  if (const auto* words = std::get_if<std::string>(&value))
    return field.type == text && words->size() <= max_text_bytes;
  if (std::holds_alternative<bool>(value)) return field.type == flag;
  const double amount = std::get<double>(value);
  return (field.type == number || (field.type == count && amount == std::floor(amount))) && amount >= field.low &&
         amount <= field.high;
}

std::string expectation(const Field& field) {
  if (field.type == text) return formatted("text of at most {} bytes", max_text_bytes);
  if (field.type == flag) return "true or false";
  return formatted("a {}number from {:g} to {:g}", field.type == count ? "whole " : "", field.low, field.high);
}

}  // namespace

std::span<const Field> common_fields() { return common; }

std::span<const Field> fields_of(Kind kind) {
  const std::array<std::span<const Field>, all_kinds.size()> by_kind{
      model, gpu, std::span<const Field>(preset).subspan(2), in_box_link, nic, fabric, format, preset};
  return by_kind[static_cast<std::size_t>(kind)];
}

const Field& field_named(const Entry& entry, std::string_view name) {
  for (const std::span<const Field> fields : {fields_of(entry.kind), common_fields()}) {
    for (const Field& field : fields) {
      if (field.name == name) return field;
    }
  }
  std::vector<std::string> names;
  for (const Field& field : fields_of(entry.kind)) names.emplace_back(field.name);
  throw InputError(
      formatted("{} has no field \"{}\". The nearest are {}; `tokwatt catalog {} --fields` lists them all.", entry.id,
                printable(name, 60), joined(nearest(name, names), ", "), plural_of(entry.kind)));
}

void assign(Entry& entry, std::string_view name, Value value) {
  const Field& field = field_named(entry, name);
  if (!suits(field, value)) {
    throw InputError(formatted("{}.{} ({}) must be {}.", entry.id, name, field.help, expectation(field)));
  }
  if (auto* words = std::get_if<std::string>(&value)) *words = printable(*words, max_text_bytes);
  if (field.type == text && std::holds_alternative<Unknown>(value) && name != "format") {
    entry.fields.insert_or_assign(std::string(name), std::string());  // A null clears a text.
  } else {
    entry.fields.insert_or_assign(std::string(name), std::move(value));
  }
}

void assign_typed(Entry& entry, std::string_view name, std::string_view typed) {
  const FieldType type = field_named(entry, name).type;
  const std::optional<double> amount = parse_number(typed);
  Value value = std::string(typed);
  if (type == flag && (typed == "true" || typed == "false")) value = typed == "true";
  if ((type == number || type == count) && amount) value = *amount;
  assign(entry, name, std::move(value));
}

}  // namespace tokwatt::catalog

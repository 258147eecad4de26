#include "catalog/module_names.hpp"

#include "base/format.hpp"
#include "catalog/words.hpp"

namespace tokwatt::catalog {
namespace {

using Matrices = std::vector<NamedMatrix>;

/// Each of `leaves` under each of `parents`; both are comma-separated.
NamedMatrix matrix(std::string_view parents, std::string_view leaves, double parameters = 1) {
  NamedMatrix named{.parameters = parameters};
  for (const std::string& parent : split(parents, ',')) {
    for (const std::string& leaf : split(leaves, ',')) named.spellings.push_back(formatted("{}.{}", parent, leaf));
  }
  return named;
}

bool is_compressed(char mixer) { return mixer == 'W' || mixer == 'Q' || mixer == 'H'; }

std::string_view mixer_module(char mixer, const Family& family) {
  if (family.mlp == "mixer") return "mixer";
  if (is_compressed(mixer)) return "attn,self_attn";
  return mixer == 'L' ? "linear_attn" : "self_attn";
}

Matrices input_projections(char mixer, const Entry& model, const Family& family) {
  // A size that is missing is reported when the model is counted.
  const auto size = [&](const char* field) { return model.figure(field).value.value_or(1); };
  const std::string_view parent = mixer_module(mixer, family);
  const double hidden = size("hidden");
  const double heads = size("heads");
  if (mixer == 'M') return {matrix(parent, "in_proj")};
  if (mixer == 'L') {
    const double values = size("state_heads") * size("state_head_dim");
    return {matrix(parent, "in_proj_qkv,in_proj_qkvz", values + 2 * size("state_key_heads") * size("state_key_dim")),
            matrix(parent, "in_proj_z,in_proj_qkvz", values)};
  }
  if (is_compressed(mixer)) {
    return {matrix(parent, "wq_a,q_a_proj,fused_wqa_wkv", hidden * size("q_rank")),
            matrix(parent, "wkv,kv_proj,fused_wqa_wkv", hidden * size("head_dim")),
            matrix(parent, "wq_b,q_b_proj", size("q_rank") * heads * size("head_dim"))};
  }
  if (mixer != 'A') {
    return {matrix(parent, "q_proj,qkv_proj", heads * (model.flag("gated_attention") ? 2 : 1)),
            matrix(parent, "k_proj,qkv_proj", size("kv_heads")), matrix(parent, "v_proj,qkv_proj", size("kv_heads"))};
  }
  const double query_inputs = model.has("q_rank") ? size("q_rank") : hidden;
  Matrices latent{matrix(parent, model.has("q_rank") ? "q_b_proj" : "q_proj",
                         query_inputs * heads * (size("head_dim") + size("rope_dim"))),
                  matrix(parent, "kv_a_proj_with_mqa,fused_qkv_a_proj", hidden * (size("kv_rank") + size("rope_dim"))),
                  matrix(parent, "kv_b_proj", size("kv_rank") * heads * (size("head_dim") + size("value_dim")))};
  if (model.has("q_rank")) latent.push_back(matrix(parent, "q_a_proj,fused_qkv_a_proj", hidden * size("q_rank")));
  if (model.has("index_top_k")) {
    latent.push_back(matrix(parent, "indexer.wq_b", query_inputs * size("index_heads") * size("index_dim")));
    latent.push_back(matrix(parent, "indexer.wk", hidden * size("index_dim")));
  }
  return latent;
}

Matrices output_projections(char mixer, const Family& family) {
  const std::string_view parent = mixer_module(mixer, family);
  if (is_compressed(mixer)) return {matrix(parent, "wo_a,o_a_proj"), matrix(parent, "wo_b,o_b_proj")};
  return {matrix(parent, mixer == 'L' || mixer == 'M' ? "out_proj" : "o_proj,dense")};
}

Matrices mlp_matrices(const std::string& parents, const Entry& model, const Family& family) {
  if (model.flag("ungated_ffn")) return {matrix(parents, "up_proj,fc1,c_fc"), matrix(parents, "down_proj,fc2,c_proj")};
  const bool numbered = family.mlp == "block_sparse_moe" || family.mlp == "ffn";
  return {matrix(parents, numbered ? "gate_proj,gate_up_proj,w1" : "gate_proj,gate_up_proj"),
          matrix(parents, numbered ? "up_proj,gate_up_proj,w3" : "up_proj,gate_up_proj"),
          matrix(parents, numbered ? "down_proj,w2" : "down_proj")};
}

/// Experts are named one by one, as one tensor for each projection, or by the module that holds them.
Matrices expert_matrices(int expert, const Entry& model, const Family& family) {
  const std::vector<std::string> holders =
      family.mlp.empty() ? split("experts,moe.experts,moe", ',') : std::vector{formatted("{}.experts", family.mlp)};
  std::vector<std::string> parents = holders;
  for (const std::string& holder : holders) parents.push_back(formatted("{}.{}", holder, expert));
  Matrices matrices = mlp_matrices(joined(parents, ","), model, family);
  for (NamedMatrix& named : matrices) named.spellings.insert(named.spellings.end(), holders.begin(), holders.end());
  return matrices;
}

}  // namespace

std::vector<NamedMatrix> matrices_of(Part part, char mixer, char ffn, int expert, const Entry& model,
                                     const Family& family) {
  const std::string mlp(family.mlp.empty() ? "mlp" : family.mlp);
  if (part == Part::attention && mixer != '-') return input_projections(mixer, model, family);
  if (part == Part::output && mixer != '-') return output_projections(mixer, family);
  if (part == Part::mlp && ffn == 'D') return mlp_matrices(mlp, model, family);
  if (part == Part::expert && ffn == 'E') return expert_matrices(expert, model, family);
  if (part == Part::shared && ffn == 'E' && model.has("shared_width")) {
    return mlp_matrices(family.mlp.empty() ? mlp : formatted("{0}.shared_expert,{0}.shared_experts", mlp), model,
                        family);
  }
  return {};
}

}  // namespace tokwatt::catalog

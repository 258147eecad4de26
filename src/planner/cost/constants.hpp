#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tokwatt::planner {

/// How far a real engine falls short of the hardware. As initialised here it loses nothing; constants.cpp says what
/// each one means.
struct Constants {
  double bandwidth_fraction = 1;
  double mfu = 1;
  double ridge_penalty = 0;
  double fp8_compute = 1;
  double fp4_compute = 1;
  double widened_compute = 1;
  double attention_efficiency = 1;
  double attention_compute = 1;
  double recurrent_compute = 1;
  double activation_passes = 0;
  double sampling_passes = 0;

  double expert_efficiency = 1;
  double portable_ps_per_byte = 0;
  double expert_compute = 1;
  double expert_tile_rows = 0;
  double routing_skew = 0;
  double expert_imbalance = 0;
  double routing_passes = 0;
  double routing_us = 0;

  double launch_ms = 0;
  double draft_ms = 0;
  double kernel_us = 0;
  double sampling_us = 0;
  double request_us = 0;
  double eager_layer_us = 0;
  double graph_tokens = 512;
  double prefill_overlap = 1;
  double frontend_ms = 0;
  double tokenize_us = 0;
  double queue_steps = 0;
  double mtp_acceptance = 0.846;

  double allreduce_us = 0;
  double link_efficiency = 1;
  double expert_traffic = 1;

  double idle_share = 0.17;
  double idle_factor = 1;
  double busy_share = 0;
  double working_share = 0;
  double memory_pj_per_byte = 0;
  double compute_share = 0;
  double unified_power_share = 1;
  double power_cap_share = 1;

  double activation_copies = 0;
  double mlp_copies = 0;
  double logit_bytes = 0;
  double non_torch_gib = 0;
  double collective_gib = 0;
  double cuda_graph_gib = 0;

  double host_penalty = 0;
  double stream_us = 0;
  double sorting_ms = 0;
  double sorting_passes = 0;
  double older_host = 1;
  double older_kernels = 1;
  double vllm_minor = 26;
  double flashinfer_host = 1;
  double dense_gpu_throttle = 0;
  double limit_gain = 1.5;
  double limit_sharpness = 2.5;
  double graph_prompts = 1;
  double mesh_step_us = 0;
  double block_fp8_padding = 1;
  double older_experts = 1;
  double sglang_kernels = 1;
  double trtllm_kernels = 1;
  double trtllm_host = 1;
  double trtllm_launches = 1;
  double tuned_experts = 1;
  double graphed_drafts = 1;
  double rocm_kernels = 1;
  double rocm_launches = 1;
  double rocm_bandwidth = 1;
  double rocm_compute = 1;
  double older_rocm = 1;
};

/// What a constant means, and what is believed of it before any measurement.
struct ConstantInfo {
  std::string name;
  std::string_view unit;
  std::string_view description;
  double low = 0;  ///< the values that make physical sense
  double high = 0;
  double prior = 0;
  double spread = 0;      ///< of its logarithm about the prior; 0 for one that public measurements do not move
  double run_spread = 0;  ///< about the shipped value, when a user's own runs are fitted

  double Constants::* member = nullptr;
  bool in_first_release = true;  ///< a constants file may lack any other, which then changes nothing

  [[nodiscard]] double& in(Constants& constants) const { return constants.*member; }
  [[nodiscard]] double in(const Constants& constants) const { return constants.*member; }
};

const std::vector<ConstantInfo>& constant_infos();

/// Null if no constant has that name.
const ConstantInfo* find_constant(std::string_view name);

/// Throws InputError for an unknown name, or a value that makes no physical sense.
void set_constant(Constants& constants, std::string_view name, double value);

/// Every constant at its prior: where the fit to public measurements starts.
Constants prior_constants();

}  // namespace tokwatt::planner

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tokwatt::run {

/// What one layer (a protocol, one of its servers, a command line) says about a run. Whatever is absent is left to the
/// layers under it, so `false` can override. run/fields.cpp names and explains each field.
struct RunPatch {
  using Switch = std::optional<bool>;
  using Text = std::optional<std::string>;
  using Number = std::optional<double>;
  using Whole = std::optional<int>;
  using List = std::optional<std::vector<std::string>>;

  Switch demo;
  Text demo_gpu, url, host, route, model, served_model_name, api, extra_body;
  Whole port, threads, demo_kv_tokens, demo_max_num_seqs, demo_max_batched_tokens;
  List headers, sensors, gpus;
  Number stall_timeout_s, ready_timeout_s, demo_power_limit_w;
  Switch running_usage, max_completion_tokens;

  Text input_len, output_len, burstiness, dataset_name, dataset_path, trace_path, ramp_up_strategy;
  Text turns, think_time, context_len, prefix_len;
  Switch allow_eos, ignore_eos, verbatim;
  Text trace_time_unit, trace_lengths, image_size;
  Whole prefix_count, top_k, trace_block_tokens, images;
  Number trace_max_pause_s;
  Number trace_speed, range_ratio, temperature, top_p, min_p, frequency_penalty, presence_penalty, repetition_penalty;

  Text rates, concurrencies;
  Whole max_concurrency, request_count, warmup_requests, sweep_levels;
  Switch probe;
  Number search_from, search_window_s;

  Text warmup, precision, defaults_file;
  Number idle_s, warmup_timeout_s, ramp_s, window_s, min_time_s, max_time_s, drain_s;
  Whole windows;
  Switch quick;

  List goodput, deployment;
  Text attainment, note;
  Number price_per_kwh, co2_g_per_kwh;
  std::optional<std::uint64_t> seed;

  // Flags of vllm bench serve that are taken and change nothing.
  Text tokenizer, tokenizer_mode;
  Switch trust_remote_code, skip_tokenizer_init, skip_chat_template, disable_tqdm;

  std::vector<std::string> cleared;  ///< the flags whose values in the layers under this one no longer count
};

/// The layers as one. A later layer outranks an earlier.
RunPatch overlaid(std::span<const RunPatch> layers);
RunPatch overlaid(RunPatch under, const RunPatch& over);

/// A value of --sensor without the password and the query of its URL.
std::string sensor_without_secrets(const std::string& value);

/// The patch as a recording holds it: {"--rate": ["2,10"], "--demo": []}. A value that can hold a secret is null, and
/// URLs have lost theirs.
std::string stored_patch(const RunPatch& patch);

/// The patch that a run recorded, under the one typed now. Throws InputError for a secret that is not typed again.
RunPatch resumed_patch(const std::string& stored_json, const RunPatch& typed);

}  // namespace tokwatt::run

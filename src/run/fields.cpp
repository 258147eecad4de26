#include "run/fields.hpp"

#include "simulator/gpu.hpp"

namespace tokwatt::run {
namespace {

using P = RunPatch;

constexpr Range duration{0, 7 * 86400};
constexpr Range measured_duration{0.1, duration.high};
constexpr const char* sent = "Sent with every request";
constexpr const char* no_tokenizer = "Not needed: the server counts the tokens";

std::vector<Field> field_table() {
  std::vector<Field> table;
  const auto group = [&table](const char* heading, std::initializer_list<Field> rows) {
    for (const Field& row : rows) table.emplace_back(row).group = heading;
  };
  // clang-format off
  // Flags, member, help, range, default, place in the recorded method, traits.
  group("Options", {
    {"--demo", &P::demo, "Measure a simulated server and GPU, in virtual time", {}, "false", "", site | whole_study},
    {"--demo-gpu", &P::demo_gpu, "How the simulated GPU behaves", {}, "normal", "", site, {"normal", "capped", "hot", "drifting"}},
    {"--demo-power-limit", &P::demo_power_limit_w, "The simulated GPU's power limit, from 200 to 700 W (700)", {simulator::lowest_limit_w, simulator::highest_limit_w}, "", "", site},
    {"--demo-max-num-seqs", &P::demo_max_num_seqs, "The simulated server's largest batch (256)", {1, 1e6}, "", "", site},
    {"--demo-max-num-batched-tokens", &P::demo_max_batched_tokens, "The prompt tokens that it takes in one step (2048)", {1, 1e7}, "", "", site},
    {"--demo-kv-tokens", &P::demo_kv_tokens, "The simulated server's KV cache, which is also its prefix cache (960000)", {16, 1e8}, "", "", site}});
  group("Server", {
    {"--url,--base-url", &P::url, "The server, with or without /v1. A key comes from OPENAI_API_KEY", {}, "", "", site},
    {"--model", &P::model, "The model to ask for (default: the server's only one)"},
    {"--api,--backend", &P::api, "completions (the default), chat or embeddings"},
    {"--header", &P::headers, "NAME=VALUE to send with every request; the value is never stored", {}, "", "", site | secret | several_words},
    {"--extra-body", &P::extra_body, "A JSON object to merge into every request", {}, "{}", "", secret},
    {"--stall-timeout", &P::stall_timeout_s, "Fail a request after this many seconds without a token", {0.01, 1e6}, "", "", site},
    {"--wait-for-server,--ready-check-timeout-sec", &P::ready_timeout_s, "Seconds to wait for a server that is still starting", {0, 1e6}, "0", "", site},
    {"--running-usage", &P::running_usage, "Ask for usage in every chunk (vLLM, SGLang, TensorRT-LLM)", {}, "false", "/load/running_usage"},
    {"--max-completion-tokens", &P::max_completion_tokens, "Send that field in place of max_tokens", {}, "false", "/load/max_completion_tokens"},
    {"--threads", &P::threads, "Threads that send requests and read answers", {1, 256}, "1", "", site}});
  group("Workload", {
    {"--input-len,--random-input-len", &P::input_len, "Prompt tokens: N (default 256), uniform:LOW:HIGH, normal:MEAN:SD, lognormal:MEAN:SD or exponential:MEAN", {}, "", "/load/input_len"},
    {"--output-len,--random-output-len,--sharegpt-output-len,--custom-output-len", &P::output_len, "Answer tokens, in the same forms (default 256)", {}, "", "/load/output_len"},
    {"--allow-eos", &P::allow_eos, "Let answers end early: do not send ignore_eos"},
    {"--burstiness", &P::burstiness, "Gamma shape of the gaps: 1 is Poisson, less is burstier, inf is constant", {}, "1", "/load/burstiness"},
    {"--prefix-len,--random-prefix-len", &P::prefix_len, "Tokens of shared prefix in front of each prompt", {}, "0"},
    {"--prefix-count", &P::prefix_count, "How many different shared prefixes", {1, 1e6}, "1", "/load/prefix_count"},
    {"--dataset-path,--dataset", &P::dataset_path, "A file of prompts, logged requests or conversations", {}, "", "/load/dataset_path"},
    {"--verbatim", &P::verbatim, "Send its prompts without the tag that keeps them out of a prefix cache", {}, "false", "/load/verbatim"},
    {"--trace", &P::trace_path, "A trace, or a folder of them, to replay at its own times", {}, "", "/load/trace", chooses_levels},
    {"--trace-speed", &P::trace_speed, "How many times faster than it was recorded", {1e-6, 1e9}, "1", "/load/trace_speed"},
    {"--trace-time-unit", &P::trace_time_unit, "Of its times, if not its format's own", {}, "", "/load/trace_time_unit", {}, {"s", "ms", "us", "ns"}},
    {"--trace-block-size", &P::trace_block_tokens, "The tokens that one of its hash_ids stands for, if not its format's own", {1, 2e6}, "", "/load/trace_block_size"},
    {"--trace-lengths", &P::trace_lengths, "Whether a later turn's length counts its whole prompt, or its new tokens", {}, "", "/load/trace_lengths", {}, {"whole", "new"}},
    {"--trace-max-pause", &P::trace_max_pause_s, "The longest wait between two turns of its conversations, in seconds", duration, "", "/load/trace_max_pause_s"},
    {"--images", &P::images, "Made-up images in each request, on top of --input-len", {0, 256}, "", "/load/images"},
    {"--image-size", &P::image_size, "Their WIDTHxHEIGHT in pixels (512x512)", {}, "", "/load/image_size"}});
  group("Conversations (each takes a distribution, as --input-len does)", {
    {"--turns", &P::turns, "Turns in a conversation (1). --rate and --concurrency then count conversations", {}, "", "/load/turns"},
    {"--think-time", &P::think_time, "Seconds from the end of an answer to the next turn (0)", {}, "", "/load/think_time"},
    {"--context-len", &P::context_len, "Tokens of a conversation's own, in front of its first turn (0)", {}, "", "/load/context_len"}});
  group("As in vllm bench serve", {
    {"--host", &P::host, "With --port, in place of --url", {}, "", "", site},
    {"--port", &P::port, "With --host, in place of --url", {1, 65535}, "", "", site},
    {"--endpoint", &P::route, "The route, if not the API's usual one", {}, "", "/load/endpoint"},
    {"--served-model-name", &P::served_model_name, "The name to send, if not --model"},
    {"--dataset-name", &P::dataset_name, "random, sharegpt (first questions alone, of 4 to 1024 tokens, as in vLLM), custom or burstgpt"},
    {"--random-range-ratio", &P::range_ratio, "Draw lengths evenly within this share of each side", {0, 0.999}, "0", "/load/range_ratio"},
    {"--ramp-up-strategy", &P::ramp_up_strategy, "Refused: give a list of rates with --rate"},
    {"--temperature", &P::temperature, sent, {0, 100}},
    {"--top-p", &P::top_p, sent, {0, 1}},
    {"--top-k", &P::top_k, sent, {-1, 1e9}},
    {"--min-p", &P::min_p, sent, {0, 1}},
    {"--frequency-penalty", &P::frequency_penalty, sent, {-2, 2}},
    {"--presence-penalty", &P::presence_penalty, sent, {-2, 2}},
    {"--repetition-penalty", &P::repetition_penalty, sent, {0, 100}},
    {"--ignore-eos", &P::ignore_eos, "Already the default"},
    {"--tokenizer", &P::tokenizer, no_tokenizer},
    {"--tokenizer-mode", &P::tokenizer_mode, no_tokenizer},
    {"--trust-remote-code", &P::trust_remote_code, no_tokenizer},
    {"--skip-tokenizer-init", &P::skip_tokenizer_init, no_tokenizer},
    {"--skip-chat-template", &P::skip_chat_template, "Not needed: only the server applies one"},
    {"--disable-tqdm", &P::disable_tqdm, "Not needed: progress is plain lines away from a terminal"}});
  group("Levels", {
    {"--rate,--request-rate", &P::rates, "Open loop: requests a second, comma-separated; auto finds the highest that is sustained", {}, "", "/rates", chooses_levels},
    {"--concurrency", &P::concurrencies, "Closed loop: requests in flight, comma-separated", {}, "", "/concurrencies", chooses_levels},
    {"--max-concurrency", &P::max_concurrency, "A cap beside --rate; alone, a closed loop", {1, 1e6}, "", "/max_concurrency"},
    {"--num-prompts", &P::request_count, "End each level after this many requests; by default with no warm-up or ramp", {1, 1e9}, "", "/request_count", chooses_levels},
    {"--num-warmups", &P::warmup_requests, "Accepted for vllm bench serve's sake; see --warmup", {0, 1e9}},
    {"--probe", &P::probe, "The few short levels that `tokwatt calibrate` learns most from", {}, "false", "/probe", chooses_levels},
    {"--search-from", &P::search_from, "The first rate that --rate auto tries", {0.02, 1e6}, "2"},
    {"--search-window", &P::search_window_s, "Seconds for each trial of --rate auto", {1, 3600}, "20"},
    {"--sweep-levels", &P::sweep_levels, "Levels up to the rate that auto found", {1, 50}, "4"}});
  group("Protocol (times in seconds)", {
    {"--quick", &P::quick, "A minute a level, with the warm J/token projected from it", {}, "false"},
    {"--idle", &P::idle_s, "Time to read idle power before any traffic; skipped with --sensor none", duration, "10", "/idle_s"},
    {"--warmup", &P::warmup, "gate (wait until power and temperature settle; the default), published (the same, with no allowance for uneven load), fixed (300 s), none, or a time"},
    {"--warmup-timeout", &P::warmup_timeout_s, "Give up waiting for the GPU to settle after this long (900)", measured_duration},
    {"--ramp", &P::ramp_s, "Left out before the windows (30; 0 with --precision and --warmup gate)", duration},
    {"--window", &P::window_s, "The length of a window (240)", measured_duration},
    {"--windows", &P::windows, "How many windows (3)", {1, 10000}},
    {"--precision", &P::precision, "Stop each level when its 95 % interval is this narrow, as in 2%"},
    {"--min-time", &P::min_time_s, "The shortest time for --precision (30)", measured_duration},
    {"--max-time", &P::max_time_s, "The longest time for --precision (720)", measured_duration},
    {"--drain", &P::drain_s, "The wait for open requests (15 + twice the slowest, at most 600)", duration},
    {"--defaults", &P::defaults_file, "A file of defaults that a study derived"}});
  group("Sensors", {
    {"--sensor", &P::sensors, "nvml (the default), amd, rapl, dcgm:URL, prometheus:URL or none; repeatable", {}, "", "", site | whole_study},
    {"--gpu", &P::gpus, "The GPUs that the server uses: UUIDs or indices, comma-separated, or all", {}, "", "", site | whole_study}});
  group("Targets and prices", {
    {"--goodput", &P::goodput, "Limits for each request, in ms: ttft:500 tpot:50 e2el:10000", {}, "", "", whole_study | several_words},
    {"--attainment", &P::attainment, "The share of requests that must meet them", {}, "99%", "", whole_study},
    {"--price-per-kwh", &P::price_per_kwh, "Gives cost per million tokens, in its currency", {0, 1e9}, "", "", whole_study},
    {"--co2-g-per-kwh", &P::co2_g_per_kwh, "Gives CO2 per million tokens", {0, 1e5}, "", "", whole_study}});
  group("The run", {
    {"--seed", &P::seed, "Fixes the schedule and the lengths (a new one, recorded)", {}, "", "", whole_study},
    {"--note", &P::note, "Free text, kept with the run", {}, "", "", site},
    {"--deployment", &P::deployment, "What serves, in the terms of `plan`: model=ID,gpu=ID,tp=2", {}, "", "", site}});
  // clang-format on
  return table;
}

}  // namespace

std::span<const Field> fields() {
  static const std::vector<Field> table = field_table();
  return table;
}

}  // namespace tokwatt::run

#include "cli/load_options.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <istream>
#include <random>

#include "base/format.hpp"
#include "base/json.hpp"
#include "load/traffic.hpp"
#include "load/workload_files.hpp"
#include "recording/text_file.hpp"
#include "workload/schedule.hpp"

namespace tokwatt::cli {
namespace {

constexpr int default_tokens = 256;

std::pair<std::string, std::string> header_from(const std::string& text) {
  const std::size_t end = text.find_first_of(":=");
  const std::string name = text.substr(0, end);
  const auto fits_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (end == std::string::npos || name.empty() || !std::all_of(name.begin(), name.end(), fits_name) ||
      printable(text, text.size()) != text) {
    throw InputError("--header takes NAME=VALUE or 'NAME: VALUE', on one line.");
  }
  for (const char* own : {"Content-Length", "Transfer-Encoding"}) {
    if (strcasecmp(own, name.c_str()) == 0) throw InputError(formatted("--header cannot set {}.", own));
  }
  return {name, text.substr(std::min(text.find_first_not_of(' ', end + 1), text.size()))};
}

Json extra_body_from(const LoadOptions& options) {
  Json body;
  try {
    body = parse_json(options.extra_body, "--extra-body");
  } catch (const InputError&) {
    // The parser's own message would repeat the text, which may hold a secret.
    body = nullptr;
  }
  if (!body.is_object()) throw InputError(R"(--extra-body takes a JSON object, such as '{"temperature": 0}'.)");
  for (const char* own : {"model", "prompt", "messages", "stream", "max_tokens", "max_completion_tokens"}) {
    if (body.contains(own))
      throw InputError(formatted("--extra-body cannot set `{}`, which tokwatt's own flags decide.", own));
  }
  if (body.contains("n") && body["n"] != 1)
    throw InputError("--extra-body cannot set `n`: a request is measured as one answer.");
  for (const auto& [field, value] : options.sampling) {
    if (value) body[field] = *value;
  }
  if (options.top_k) body["top_k"] = *options.top_k;
  return body;
}

/// Replaces each text under a name such as api_key, and adds it to `secrets`.
void hide_secrets(Json& json, std::vector<std::string>& secrets, bool secret = false) {
  if (secret && json.is_string()) secrets.push_back(std::exchange(json, "[hidden]"));
  if (!json.is_structured()) return;
  for (const auto& item : json.items()) {
    const auto is_in_name = [&](const char* word) { return strcasestr(item.key().c_str(), word) != nullptr; };
    const auto words = {"key", "secret", "passw", "token", "auth", "credential"};
    hide_secrets(item.value(), secrets, secret || std::any_of(words.begin(), words.end(), is_in_name));
  }
}

load::Api api_from(const LoadOptions& options) {
  if (!options.api) {
    const std::string path = options.route.value_or(options.url ? net::parse_url(*options.url).path : "");
    return path.ends_with("/chat/completions") ? load::Api::chat : load::Api::completions;
  }
  if (options.api == "chat" || options.api == "openai-chat") return load::Api::chat;
  if (options.api == "completions" || options.api == "openai" || options.api == "vllm") return load::Api::completions;
  throw InputError(formatted("--api takes completions or chat, not '{}'.", printable(*options.api)));
}

workload::Lengths lengths_from(const std::optional<std::string>& text, const std::string& flag, double range_ratio) {
  workload::Lengths lengths = text ? workload::parse_lengths(*text, flag) : workload::Lengths::fixed(default_tokens);
  if (range_ratio == 0) return lengths;
  if (lengths.high() != lengths.low)
    throw InputError(formatted("--random-range-ratio needs a plain number in {}.", flag));
  return workload::Lengths::uniform(std::max(1, static_cast<int>(std::floor(lengths.low * (1 - range_ratio)))),
                                    static_cast<int>(std::ceil(lengths.low * (1 + range_ratio))));
}

void read_files(const LoadOptions& options, load::Workload& workload, std::vector<Warning>& warnings) {
  const std::string name = options.dataset_name.value_or(options.dataset_path ? "custom" : "random");
  if (name != "random" && name != "sharegpt" && name != "custom" && name != "burstgpt") {
    throw InputError(
        formatted("--dataset-name takes random, sharegpt, custom or burstgpt, not '{}'.", printable(name)));
  }
  if ((name == "random") == options.dataset_path.has_value()) {
    throw InputError(formatted("--dataset-name {} {} --dataset-path.", name, name == "random" ? "takes no" : "needs"));
  }
  if (options.dataset_path && options.trace_path)
    throw InputError("--dataset-path and --trace cannot be used together.");
  const std::optional<std::string> path = options.trace_path ? options.trace_path : options.dataset_path;
  if (!path) return;
  if (options.input_len)
    throw InputError(formatted("--input-len cannot be used with {}, which sets the prompts.", printable(*path)));

  if (options.trace_path || name == "burstgpt") {
    workload.spec.trace = load::read_trace(recording::open_text_file(*path), *path, warnings);
  } else {
    workload.spec.dataset = load::read_dataset(*recording::open_text_file(*path), *path, warnings);
  }
  for (workload::DatasetPrompt& prompt : workload.spec.dataset) {
    if (!prompt.messages.empty() && workload.api != load::Api::chat) {
      throw InputError(formatted("{} holds conversations of several messages. Pass --api chat.", printable(*path)));
    }
    if (options.output_len) prompt = {std::move(prompt.text), std::move(prompt.role), std::move(prompt.messages)};
  }
  if (!options.output_len || workload.spec.trace.empty()) return;
  if (workload.spec.output.high() != workload.spec.output.low)
    throw InputError("with a trace, --output-len takes a plain number.");
  for (workload::TraceEntry& entry : workload.spec.trace) entry.output_tokens = workload.spec.output.low;
}

}  // namespace

void add_load_options(Command& command, LoadOptions& options) {
  const Range tokens = {0, workload::max_length_tokens};
  const char* sent = "Sent with every request";
  const char* no_tokenizer = "Not needed: the server counts the tokens";
  command.group("Server")
      .option("--url,--base-url", options.url, "The server, with or without /v1. A key comes from OPENAI_API_KEY")
      .option("--model", options.model, "The model to ask for (default: the server's only one)")
      .option("--api,--backend", options.api, "completions (the default) or chat")
      .option("--header", options.headers, "NAME=VALUE to send with every request; the value is never stored")
      .option("--extra-body", options.extra_body, "A JSON object to merge into every request")
      .option("--stall-timeout", options.stall_timeout_s, {0.01, 1e6},
              "Fail a request after this many seconds without a token")
      .option("--wait-for-server,--ready-check-timeout-sec", options.ready_timeout_s, {0, 1e6},
              "Seconds to wait for a server that is still starting")
      .flag("--running-usage", options.running_usage, "Ask for usage in every chunk (vLLM, SGLang, TensorRT-LLM)")
      .flag("--max-completion-tokens", options.max_completion_tokens, "Send that field in place of max_tokens")
      .option("--threads", options.threads, {1, 256}, "Threads that send requests and read answers");
  command.group("Workload")
      .option("--input-len,--random-input-len", options.input_len,
              "Prompt tokens: N (default 256), uniform:LOW:HIGH, normal:MEAN:SD, lognormal:MEAN:SD or exponential:MEAN")
      .option("--output-len,--random-output-len,--sharegpt-output-len,--custom-output-len", options.output_len,
              "Answer tokens, in the same forms (default 256)")
      .flag("--allow-eos", options.allow_eos, "Let answers end early: do not send ignore_eos")
      .option("--burstiness", options.burstiness,
              "Gamma shape of the gaps: 1 is Poisson, less is burstier, inf is constant")
      .option("--prefix-len,--random-prefix-len", options.prefix_len, tokens,
              "Tokens of shared prefix in front of each prompt")
      .option("--prefix-count", options.prefix_count, {1, 1e6}, "How many different shared prefixes")
      .option("--dataset-path,--dataset", options.dataset_path, "A ShareGPT or JSONL file of prompts")
      .flag("--verbatim", options.verbatim, "Send its prompts without the tag that keeps them out of a prefix cache")
      .option("--trace", options.trace_path, "A Mooncake, Azure or BurstGPT trace to replay")
      .option("--trace-speed", options.trace_speed, {1e-6, 1e9}, "How many times faster than it was recorded");
  command.group("As in vllm bench serve")
      .option("--host", options.host, "With --port, in place of --url")
      .option("--port", options.port, {1, 65535}, "With --host, in place of --url")
      .option("--endpoint", options.route, "The route, if not /v1/completions or /v1/chat/completions")
      .option("--served-model-name", options.served_model_name, "The name to send, if not --model")
      .option("--dataset-name", options.dataset_name, "random, sharegpt, custom or burstgpt")
      .option("--random-range-ratio", options.range_ratio, {0, 0.999},
              "Draw lengths evenly within this share of each side")
      .option("--ramp-up-strategy", options.ramp_up_strategy, "Refused: give a list of rates with --rate")
      .option("--temperature", options.sampling["temperature"], {0, 100}, sent)
      .option("--top-p", options.sampling["top_p"], {0, 1}, sent)
      .option("--top-k", options.top_k, {-1, 1e9}, sent)
      .option("--min-p", options.sampling["min_p"], {0, 1}, sent)
      .option("--frequency-penalty", options.sampling["frequency_penalty"], {-2, 2}, sent)
      .option("--presence-penalty", options.sampling["presence_penalty"], {-2, 2}, sent)
      .option("--repetition-penalty", options.sampling["repetition_penalty"], {0, 100}, sent)
      .flag("--ignore-eos", options.ignore_eos, "Already the default")
      .option("--tokenizer", options.unneeded_value, no_tokenizer)
      .option("--tokenizer-mode", options.unneeded_value, no_tokenizer)
      .flag("--trust-remote-code", options.unneeded_switch, no_tokenizer)
      .flag("--skip-tokenizer-init", options.unneeded_switch, no_tokenizer)
      .flag("--skip-chat-template", options.unneeded_switch, "Not needed: only the server applies one")
      .flag("--disable-tqdm", options.unneeded_switch, "Not needed: progress is plain lines away from a terminal");
}

load::Endpoint endpoint_from(const LoadOptions& options) {
  if (!options.names_server()) throw InputError("name a server with --url, such as --url http://127.0.0.1:8000.");
  if (options.url && (options.host || options.port)) throw InputError("pass either --url, or --host and --port.");
  const net::Url parts{.host = options.host.value_or("127.0.0.1"), .port = options.port.value_or(8000)};
  load::Endpoint endpoint = load::endpoint_at(options.url.value_or(parts.shown()));
  if (options.route) {
    endpoint.route =
        net::parse_url("host/" + options.route->substr(options.route->starts_with('/') ? 1 : 0), "--endpoint").path;
    if (options.route->find('?') != std::string::npos)
      throw InputError("--endpoint takes no query. Put that in --url.");
  }
  for (const std::string& text : options.headers) {
    const auto header = header_from(text);
    std::erase_if(endpoint.headers,
                  [&](const auto& set) { return strcasecmp(set.first.c_str(), header.first.c_str()) == 0; });
    endpoint.headers.push_back(header);
  }
  Json body = extra_body_from(options);
  hide_secrets(body, endpoint.other_secrets);
  return endpoint;
}

load::Workload workload_from(const LoadOptions& options, std::uint64_t seed, std::vector<Warning>& warnings) {
  if (options.ignore_eos && options.allow_eos)
    throw InputError("--ignore-eos and --allow-eos cannot be used together.");
  if (options.ramp_up_strategy) {
    throw InputError("--ramp-up-strategy would leave no steady state to measure. Give steps, as in --rate 2,4,8.");
  }
  const bool constant = options.burstiness == "inf" || options.burstiness == "constant";
  const Json extra_body = extra_body_from(options);
  std::random_device entropy;
  load::Workload workload{
      .spec = {.input = lengths_from(options.input_len, "--input-len", options.range_ratio),
               .output = lengths_from(options.output_len, "--output-len", options.range_ratio),
               .prefix_tokens = options.prefix_len,
               .prefix_count = options.prefix_count,
               .verbatim = options.verbatim,
               .trace_speed = options.trace_speed,
               .burstiness = constant ? std::nullopt
                                      : std::optional(number_for("--burstiness", options.burstiness, {0.001, 1e6})),
               .seed = seed},
      .api = api_from(options),
      .model = options.served_model_name.value_or(options.model.value_or("")),
      .ignore_eos = !options.allow_eos && (!extra_body.contains("ignore_eos") || extra_body["ignore_eos"] == true),
      .running_usage = options.running_usage,
      .max_completion_tokens = options.max_completion_tokens,
      .extra_body_json = json_text(extra_body, -1),
      .stall_timeout_s = options.stall_timeout_s,
      .salt = std::uint64_t{entropy()} << 32 | entropy()};
  read_files(options, workload, warnings);
  return workload;
}

Json load_settings(const LoadOptions& options) {
  std::vector<std::string> header_names;
  header_names.reserve(options.headers.size());
  for (const std::string& text : options.headers) header_names.push_back(header_from(text).first);
  Json extra_body = extra_body_from(options);
  std::vector<std::string> secrets;
  hide_secrets(extra_body, secrets);
  Json settings;
  settings["url"] = options.names_server() ? Json(endpoint_from(options).url.shown()) : Json();
  settings["endpoint"] = options.route;
  settings["model"] = options.served_model_name ? options.served_model_name : options.model;
  settings["api"] = api_from(options) == load::Api::chat ? "chat" : "completions";
  settings["headers"] = header_names;
  settings["extra_body"] = extra_body;
  settings["stall_timeout_s"] = options.stall_timeout_s;
  settings["running_usage"] = options.running_usage;
  settings["max_completion_tokens"] = options.max_completion_tokens;
  settings["threads"] = options.threads;
  settings["input_len"] = options.input_len;
  settings["output_len"] = options.output_len;
  settings["range_ratio"] = options.range_ratio;
  settings["allow_eos"] = options.allow_eos;
  settings["burstiness"] = options.burstiness;
  settings["prefix_len"] = options.prefix_len;
  settings["prefix_count"] = options.prefix_count;
  settings["dataset_path"] = options.dataset_path;
  settings["verbatim"] = options.verbatim;
  settings["trace"] = options.trace_path;
  settings["trace_speed"] = options.trace_speed;
  return settings;
}

Json workload_in_force(const load::Workload& workload) {
  const Traffic traffic = load::traffic_of(workload, {.concurrency = 1});
  Json in_force;
  in_force["model"] = workload.model;
  in_force["api"] = workload.api == load::Api::chat ? "chat" : "completions";
  in_force["mean_input_tokens"] = traffic.mean_input_tokens;
  in_force["mean_output_tokens"] = traffic.mean_output_tokens;
  in_force["ignore_eos"] = workload.ignore_eos;
  in_force["dataset_prompts"] = workload.spec.dataset.size();
  in_force["trace_requests"] = workload.spec.trace.size();
  in_force["prompt_fixed_tokens"] = workload.scale.fixed_tokens;
  in_force["prompt_tokens_per_word"] = workload.scale.tokens_per_word;
  return in_force;
}

}  // namespace tokwatt::cli

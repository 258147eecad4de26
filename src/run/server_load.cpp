#include "run/server_load.hpp"

#include <strings.h>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <random>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "load/images.hpp"
#include "run/fields.hpp"
#include "run/targets.hpp"

namespace tokwatt::run {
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

Json extra_body_from(const RunPatch& patch) {
  Json body;
  try {
    body = parse_json(*patch.extra_body, "--extra-body");
  } catch (const InputError&) {
    // The parser's own message would repeat the text, which may hold a secret.
    body = nullptr;
  }
  if (!body.is_object()) throw InputError(R"(--extra-body takes a JSON object, such as '{"temperature": 0}'.)");
  for (const char* own : {"model", "prompt", "messages", "input", "stream", "max_tokens", "max_completion_tokens"}) {
    if (body.contains(own))
      throw InputError(formatted("--extra-body cannot set `{}`, which tokwatt's own flags decide.", own));
  }
  if (body.contains("n") && body["n"] != 1)
    throw InputError("--extra-body cannot set `n`: a request is measured as one answer.");
  for (const auto& [field, value] : {std::pair{"frequency_penalty", patch.frequency_penalty},
                                     {"min_p", patch.min_p},
                                     {"presence_penalty", patch.presence_penalty},
                                     {"repetition_penalty", patch.repetition_penalty},
                                     {"temperature", patch.temperature},
                                     {"top_p", patch.top_p}}) {
    if (value) body[field] = *value;
  }
  if (patch.top_k) body["top_k"] = *patch.top_k;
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

load::Images images_from(const RunPatch& patch) {
  load::Images images{.count = patch.images.value_or(patch.image_size ? 1 : 0)};
  if (!patch.image_size) return images;
  const std::string size = lower_case(*patch.image_size);
  const std::size_t by = size.find('x');
  if (by == std::string::npos)
    throw InputError(formatted("--image-size takes WIDTHxHEIGHT, as in 1024x768, not '{}'.", printable(size)));
  const Range side{load::smallest_image_side, load::largest_image_side};
  images.width = whole_number_for("the width in --image-size", size.substr(0, by), side);
  images.height = whole_number_for("the height in --image-size", size.substr(by + 1), side);
  return images;
}

load::Api api_from(const RunPatch& patch) {
  const bool has_images = images_from(patch).count > 0;
  const std::string path = patch.route.value_or(patch.url ? net::parse_url(*patch.url).path : "");
  const load::Api api = patch.api ? load::api_named(*patch.api)
                                  : load::api_at(path).value_or(has_images ? load::Api::chat : load::Api::completions);
  if (has_images && api != load::Api::chat) throw InputError("--images and --image-size need --api chat.");
  return api;
}

/// An embedding has no answer, so whatever shapes or times one is a mistake.
void check_flags_for_embeddings(const RunPatch& patch) {
  for (const char* flag : {"--output-len", "--turns", "--think-time", "--context-len", "--temperature", "--top-p",
                           "--top-k", "--min-p", "--frequency-penalty", "--presence-penalty", "--repetition-penalty"}) {
    if (field_named(flag)->given(patch))
      throw InputError(formatted("{} does not go with --api embeddings, which has no answer.", flag));
  }
  if (*patch.probe) throw InputError("--probe does not go with --api embeddings: the planner models only answers.");
  const Targets targets = targets_from(patch.goodput.value_or(std::vector<std::string>()), *patch.attainment);
  if (targets.ttft_ms || targets.tpot_ms)
    throw InputError("with --api embeddings, --goodput takes only e2el: there is no first or later token to time.");
}

workload::Lengths lengths_from(const std::optional<std::string>& text, const std::string& flag, double range_ratio) {
  workload::Lengths lengths = text ? workload::parse_lengths(*text, flag) : workload::Lengths::fixed(default_tokens);
  if (range_ratio == 0) return lengths;
  if (lengths.high() != lengths.low)
    throw InputError(formatted("--random-range-ratio needs a plain number in {}.", flag));
  return workload::Lengths::uniform(std::max(1, static_cast<int>(std::floor(lengths.low * (1 - range_ratio)))),
                                    static_cast<int>(std::ceil(lengths.low * (1 + range_ratio))));
}

void add_conversations(workload::Spec& spec, const RunPatch& patch) {
  workload::Lengths prefix = parse_lengths(*patch.prefix_len, "--prefix-len", workload::counted_optional_tokens);
  if (prefix.high() != prefix.low) spec.prefix_lengths = prefix;
  spec.prefix_tokens = spec.prefix_lengths ? spec.tokens_of_prefix(spec.prefix_count - 1) : prefix.low;
  if (patch.turns) spec.turns = parse_lengths(*patch.turns, "--turns", workload::counted_turns);
  if (patch.think_time) spec.think = workload::parse_durations(*patch.think_time, "--think-time");
  if (patch.context_len)
    spec.context = parse_lengths(*patch.context_len, "--context-len", workload::counted_optional_tokens);
}

}  // namespace

std::optional<load::Endpoint> endpoint_from(const RunPatch& patch) {
  if (!patch.url && !patch.host && !patch.port) return std::nullopt;
  if (patch.url && (patch.host || patch.port)) throw InputError("pass either --url, or --host and --port.");
  const net::Url parts{.host = patch.host.value_or("127.0.0.1"), .port = patch.port.value_or(8000)};
  load::Endpoint endpoint = load::endpoint_at(patch.url.value_or(parts.shown()));
  if (patch.route) {
    endpoint.route =
        net::parse_url("host/" + patch.route->substr(patch.route->starts_with('/') ? 1 : 0), "--endpoint").path;
    if (patch.route->find('?') != std::string::npos) throw InputError("--endpoint takes no query. Put that in --url.");
  }
  for (const std::string& text : patch.headers.value_or(std::vector<std::string>())) {
    const auto header = header_from(text);
    std::erase_if(endpoint.headers,
                  [&](const auto& set) { return strcasecmp(set.first.c_str(), header.first.c_str()) == 0; });
    endpoint.headers.push_back(header);
  }
  Json body = extra_body_from(patch);
  hide_secrets(body, endpoint.other_secrets);
  return endpoint;
}

bool allows_eos(const RunPatch& patch) {
  if (patch.ignore_eos == true && patch.allow_eos == true)
    throw InputError("--ignore-eos and --allow-eos cannot be used together.");
  return patch.allow_eos.value_or(patch.ignore_eos == false);
}

Work work_from(const RunPatch& patch) {
  if (patch.ramp_up_strategy) {
    throw InputError("--ramp-up-strategy would leave no steady state to measure. Give steps, as in --rate 2,4,8.");
  }
  workload::Spec spec{.input = lengths_from(patch.input_len, "--input-len", *patch.range_ratio),
                      .output = lengths_from(patch.output_len, "--output-len", *patch.range_ratio),
                      .prefix_count = *patch.prefix_count,
                      .verbatim = *patch.verbatim,
                      .trace_speed = *patch.trace_speed,
                      .burstiness = std::nullopt};
  add_conversations(spec, patch);
  if (patch.burstiness != "inf" && patch.burstiness != "constant")
    spec.burstiness = number_for("--burstiness", *patch.burstiness, {0.001, 1e6});
  const Json extra_body = extra_body_from(patch);
  if (api_from(patch) == load::Api::embeddings) {
    check_flags_for_embeddings(patch);
    spec.output = workload::Lengths::fixed(0);
  }
  // In two steps, because GCC 12 destroys a nested initialiser twice if a later one throws.
  load::Workload workload{.spec = std::move(spec),
                          .api = api_from(patch),
                          .model = patch.served_model_name.value_or(patch.model.value_or("")),
                          .ignore_eos = !allows_eos(patch) && extra_body.value("ignore_eos", Json(true)) == true,
                          .running_usage = *patch.running_usage,
                          .max_completion_tokens = *patch.max_completion_tokens,
                          .extra_body_json = json_text(extra_body, -1),
                          .stall_timeout_s = patch.stall_timeout_s,
                          .images = images_from(patch)};
  std::optional<WorkloadFile> file = file_from(patch, workload);
  return {std::move(workload), std::move(file)};
}

Json shown_extra_body(const RunPatch& patch) {
  Json body = extra_body_from(patch);
  std::vector<std::string> secrets;
  hide_secrets(body, secrets);
  return body;
}

load::Workload read_workload(const Work& work, std::uint64_t seed, std::vector<Warning>& warnings) {
  load::Workload workload = work.workload;
  std::random_device entropy;
  workload.spec.seed = seed;
  workload.salt = std::uint64_t{entropy()} << 32 | entropy();
  if (work.file) read_file_into(workload, *work.file, warnings);
  if (workload.spec.think.mean_s() > 0 && workload.spec.turns.high() == 1)
    warnings.push_back({"think_time_unused", "--think-time comes between turns, so with one turn it changes nothing."});
  return workload;
}

}  // namespace tokwatt::run

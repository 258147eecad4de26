#include "replay/request_fields.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tokwatt::replay {
namespace {

// Each list is names between spaces. A record's other members may be a dataset's own notes, which a server may refuse.
constexpr std::string_view sampling_fields =
    " temperature top_p top_k min_p typical_p seed frequency_penalty presence_penalty repetition_penalty repeat_penalty"
    " length_penalty logit_bias logprobs top_logprobs prompt_logprobs stop stop_token_ids min_tokens bad_words"
    " allowed_token_ids include_stop_str_in_output skip_special_tokens spaces_between_special_tokens suffix"
    " add_special_tokens truncate_prompt_tokens cache_salt cache_prompt prompt_cache_key service_tier response_format"
    " guided_decoding_backend lora_path user ";
constexpr std::string_view grammar_fields =
    " guided_json guided_regex guided_choice guided_grammar structured_outputs structural_tag json_schema grammar regex"
    " ebnf ";
constexpr std::string_view chat_fields =
    " tools tool_choice parallel_tool_calls functions function_call reasoning_effort verbosity include_reasoning"
    " chat_template chat_template_kwargs add_generation_prompt continue_final_message mm_processor_kwargs ";
constexpr std::string_view embedding_fields =
    " encoding_format dimensions input_type truncate_prompt_tokens add_special_tokens normalize user ";
constexpr std::string_view own_fields = " stream stream_options ignore_eos n best_of echo ";
constexpr std::string_view access_fields =
    " api_key api-key apikey authorization headers extra_headers access_token password api_base base_url ";
constexpr std::string_view prompt_fields = " prompt messages input text text_input ";
constexpr std::string_view timing_fields = " timestamp timestamp_s timestamp_ms hash_ids ";

bool is_among(std::string_view name, std::string_view list) {
  return name.find(' ') == std::string_view::npos && list.find(" " + std::string(name) + " ") != std::string_view::npos;
}

/// Whether tokwatt's own value of the field is the record's too.
bool agrees_with_ours(std::string_view name, const Json& value) {
  if (name == "stream_options") return value == Json{{"include_usage", true}};
  if (name == "n" || name == "best_of") return value == 1;
  return value == (name != "echo");
}

bool constrains(std::string_view name, const JsonNode& value) {
  if (name == "response_format") return value["type"].text() != "text";
  if (name == "tool_choice" || name == "function_call") return value.is_object() || value.text() == "required";
  return is_among(name, grammar_fields);
}

std::optional<Unsent> why_unsent(const Record::Member& member, const Options& options) {
  const std::string_view name = member.value.key();
  if (is_among(lower_case(name), access_fields)) return Unsent::access;
  if (is_among(name, own_fields)) return Unsent::own;
  if (is_among(name, prompt_fields) || std::ranges::find(options.fields_set, name) != options.fields_set.end())
    return Unsent::outranked;
  if (is_among(name, chat_fields) && options.api != load::Api::chat) return Unsent::needs_chat;
  const bool known =
      options.api == load::Api::embeddings
          ? is_among(name, embedding_fields)
          : is_among(name, sampling_fields) || is_among(name, grammar_fields) || is_among(name, chat_fields);
  if (known || member.in_body) return std::nullopt;
  return is_among(name, timing_fields) ? Unsent::needs_trace : Unsent::unknown;
}

/// Datasets keep their tools as text, and as bare functions.
Json tools_in(const JsonNode& given, Record& record) {
  if (given.string() == "") return Json::array();
  Json tools = Json::array();
  for (const JsonNode& tool : record.unquoted(given).items()) {
    const bool bare = tool["name"] && !tool["type"] && !tool["input_schema"];
    tools.push_back(bare ? Json{{"type", "function"}, {"function", *tool.json()}} : *tool.json());
  }
  return tools;
}

}  // namespace

std::optional<int> take_output_tokens(Record& record, Reading& reading) {
  const JsonNode usage =
      record.peek({"usage"}) ? record.take({"usage"}) : record.peek({"response"}).first_of({"usage"});
  std::optional<int> tokens;
  const auto weigh = [&](const JsonNode& count) {
    if (reading.options.api == load::Api::embeddings) return reading.note_unsent(count.key(), Unsent::no_answer);
    if (!tokens) tokens = tokens_in(count);
    if (tokens != tokens_in(count)) reading.note_unsent(count.key(), Unsent::outranked);
  };
  while (const JsonNode length = record.take({"output_tokens", "output_len", "output_length", "output_tokens_count",
                                              "expected_output_len", "completion_tokens"})) {
    weigh(length);
  }
  if (const JsonNode length = usage.first_of({"completion_tokens", "output_tokens"})) weigh(length);
  while (const JsonNode limit = record.take({"max_completion_tokens", "max_tokens", "max_output_tokens",
                                             "max_new_tokens", "n_predict", "num_predict"})) {
    // To llama.cpp and Ollama, a negative limit is none.
    if (!limit.key().ends_with("_predict") || limit.number().value_or(0) >= 0) weigh(limit);
  }
  return tokens;
}

void take_request_fields(workload::DatasetPrompt& prompt, Record& record, Reading& reading) {
  while (const JsonNode model = record.take({"model"})) reading.note_model(model.text());
  std::vector<std::string_view> sent;
  for (const Record::Member& member : record.take_rest()) {
    const std::string_view name = member.value.key();
    std::optional<Unsent> why = why_unsent(member, reading.options);
    if (std::ranges::find(sent, name) != sent.end()) why = Unsent::outranked;
    if (why) {
      const bool harmless = is_label(name) || (why == Unsent::own && agrees_with_ours(name, *member.value.json()));
      if (!harmless) reading.note_unsent(name, *why);
      continue;
    }
    const std::string value = json_text(name == "tools" ? tools_in(member.value, record) : *member.value.json(), -1);
    if (name == "tools" && value == "[]") continue;
    sent.push_back(name);
    prompt.fields += ",\"" + escaped(name) + "\":" + value;
    if (name == "tools" || name == "functions") prompt.other_bytes += static_cast<int>(value.size());
    prompt.constrained = prompt.constrained || constrains(name, member.value);
    const bool stops = (name == "stop" || name == "stop_token_ids") && !member.value.json()->empty();
    if (stops || prompt.constrained) reading.contents.some_answers_end_early = true;
  }
  reading.constrained += prompt.constrained ? 1 : 0;
}

}  // namespace tokwatt::replay

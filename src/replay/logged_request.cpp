#include "replay/logged_request.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "replay/image_files.hpp"
#include "replay/messages.hpp"
#include "replay/request_fields.hpp"

namespace tokwatt::replay {
namespace {

using workload::DatasetPrompt;

const Record::Names text_names = {"prompt", "text", "text_input", "texts"};

void check_route(const JsonNode& url, load::Api api) {
  const std::string route = url.text().substr(0, url.text().find('?'));
  const std::optional<load::Api> meant = load::api_at(route);
  if (!meant) {
    url.refuse(formatted("tokwatt sends completions, chat completions and embeddings, but this request is for {}.",
                         printable(route.substr(std::min(route.rfind('/'), route.size())), 60)));
  }
  if (meant != api) {
    url.refuse(formatted("this request is for {}. Pass --api {}, with a file that holds only such requests.",
                         load::route_of(*meant), load::api_name(*meant)));
  }
}

bool is_token_list(const JsonNode& list) {
  const auto is_id = [](const Json& id) { return id.is_number_unsigned(); };
  return list.is_list() && !list.json()->empty() && std::ranges::all_of(*list.json(), is_id);
}

/// Token ids go as they are, since no tag can be put in front of them.
DatasetPrompt from_tokens(const JsonNode& ids) {
  return {.json = json_text(*ids.json(), -1),
          .other_bytes = static_cast<int>(workload::usual_bytes_per_token * static_cast<double>(ids.json()->size())),
          .holds_history = true};
}

/// One text, or a batch of them.
DatasetPrompt to_embed(const JsonNode& input) {
  if (is_token_list(input)) return from_tokens(input);
  if (input.string()) return {.text = escaped(input.text())};
  DatasetPrompt prompt;
  std::vector<std::string> inputs;
  double longest_bytes = 0;
  for (const JsonNode& item : input.items()) {
    if (!item.string() && !is_token_list(item)) item.refuse("what is embedded is a text, or a list of token ids.");
    const DatasetPrompt one = to_embed(item);
    inputs.push_back(item.string() ? formatted("\"{}{}\"", workload::tag_in_text, one.text) : one.json);
    count_text(prompt, item.text());
    longest_bytes = std::max(longest_bytes, one.bytes());
  }
  // The context has to hold only one of them at a time.
  prompt.other_bytes = static_cast<int>(longest_bytes - static_cast<double>(prompt.text.size()));
  if (!inputs.empty()) prompt.json = "[" + joined(inputs, ",") + "]";
  return prompt;
}

[[noreturn]] void refuse_without_prompt(Record& record, load::Api api) {
  if (record.peek({"input_length", "requests"}))
    record.refuse("this record has lengths and no words, as in a trace. Pass the file as --trace.");
  if (record.peek({"input"}) && record.peek({"max_output_tokens", "instructions"}))
    record.refuse("this request is for the Responses API, which tokwatt does not send. Give it `messages`.");
  const char* hint = record.peek({"input"}) ? " For texts to embed under `input`, pass --api embeddings." : "";
  std::vector<std::string> names;
  for (const Record::Member& member : record.take_rest()) names.emplace_back(member.value.key());
  record.refuse(formatted("the record has no {}. It has: {}.{}",
                          api == load::Api::embeddings ? "`input` or `text` to embed"
                                                       : "`prompt` string, `messages` list or `conversations` list",
                          printable(names.empty() ? "nothing" : joined(names, ", ")), hint));
}

Json one_message(const JsonNode& text, Record& record, Reading& reading) {
  if (text.key() == "prompt" && text.is_list() && text.json()->size() > 1 && text.json()->front().is_string())
    text.refuse("these are several prompts, and a request is measured as one answer. Give each its own record.");
  const std::string role = record.take({"role"}).string().value_or("user");
  return Json::array({{{"role", role}, {"content", content_in(text, reading)}}});
}

DatasetPrompt to_answer(Record& record, Reading& reading) {
  const bool chat = reading.options.api == load::Api::chat;
  const JsonNode listed = record.unquoted(record.take({"messages"}));
  const bool lists_messages = listed && !listed.json()->empty();
  const JsonNode given = lists_messages ? listed : record.take(text_names);
  const std::vector<std::string> images = take_images(record, reading);
  if (!given && images.empty()) refuse_without_prompt(record, reading.options.api);
  if (is_token_list(given)) {
    if (chat) given.refuse("a prompt of token ids needs --api completions.");
    return from_tokens(given);
  }
  const bool has_roles =
      lists_messages || (given.is_list() && !given.json()->empty() && given.children().front()["role"]);
  if (has_roles && !given.is_list()) given.refuse("`messages` is a list.");
  Json messages = has_roles ? messages_in(given, reading) : one_message(given, record, reading);
  reading.ending_in_answers += messages.back()["role"] == "assistant" ? 1 : 0;
  const auto asks = [](const Json& message) { return message["role"] == "user"; };
  const auto question = std::find_if(messages.rbegin(), messages.rend(), asks);
  place_images(messages, images, question == messages.rend() ? 0 : messages.rend() - question - 1);
  if (const JsonNode system = record.take({"system", "system_prompt"}); system && system.string() != "") {
    if (chat) {
      messages.insert(messages.begin(), Json{{"role", "system"}, {"content", content_in(system, reading)}});
    } else {
      reading.note_unsent(system.key(), Unsent::needs_chat);
    }
  }
  DatasetPrompt prompt = prompt_of(messages, given, reading);
  prompt.holds_history = has_roles;
  return prompt;
}

}  // namespace

void open_envelopes(Record& record, Reading& reading) {
  const Record::Names envelopes = {"body", "payload", "request_body", "request"};
  while (!holds_prompt(record) && !record.peek({"input_length"})) {
    const JsonNode body = record.peek(envelopes);
    if (!body.is_object() && !body.text().starts_with('{')) break;
    record.open(record.take(envelopes));
    if (const JsonNode url = record.take({"url", "endpoint", "path"}); url.string())
      check_route(url, reading.options.api);
    record.take({"method"});
  }
  const Record::Names extras = {"extra_body", "extra", "sampling_params"};
  while (holds_prompt(record) && record.peek(extras).is_object()) record.open(record.take(extras));
}

bool holds_prompt(const Record& record) {
  return record.peek(text_names) || record.peek({"messages", "input", "conversations", "conversation", "turns"});
}

std::vector<std::string> take_images(Record& record, Reading& reading) {
  std::vector<std::string> urls;
  while (const JsonNode field =
             record.take({"image", "images", "image_url", "image_urls", "image_path", "image_files"})) {
    if (reading.options.api == load::Api::chat) {
      std::ranges::move(image_urls(field, reading), std::back_inserter(urls));
    } else {
      reading.note_unsent(field.key(), Unsent::needs_chat);
    }
  }
  return urls;
}

DatasetPrompt take_request(Record& record, Reading& reading) {
  reading.count_request();
  DatasetPrompt prompt;
  if (reading.options.api == load::Api::embeddings) {
    const JsonNode input = record.peek({"input"}) ? record.take({"input"}) : record.take(text_names);
    if (!input) refuse_without_prompt(record, reading.options.api);
    prompt = to_embed(input);
  } else {
    prompt = to_answer(record, reading);
  }
  prompt.output_tokens = take_output_tokens(record, reading);
  take_request_fields(prompt, record, reading);
  return prompt.output_tokens == 0 ? DatasetPrompt() : prompt;
}

void follow_on(DatasetPrompt& turn, const DatasetPrompt& earlier) {
  if (turn.holds_history || !turn.fields.empty()) return;
  turn.fields = earlier.fields;
  turn.constrained = earlier.constrained;
}

std::optional<bool> take_history_mode(Record& record) {
  const JsonNode mode = record.take({"context_mode", "message_mode"});
  if (!mode) return std::nullopt;
  if (mode.text() == "message_array_with_responses" || mode.text() == "history") return true;
  if (mode.text() == "deltas_without_responses" || mode.text() == "delta") return false;
  mode.refuse("tokwatt knows message_array_with_responses, history, deltas_without_responses and delta.");
}

}  // namespace tokwatt::replay

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "base/format.hpp"
#include "replay/files.hpp"
#include "replay/json_records.hpp"
#include "replay/logged_request.hpp"
#include "replay/messages.hpp"
#include "replay/request_fields.hpp"

namespace tokwatt::replay {
namespace {

using workload::DatasetPrompt;

/// A transcript's speaker as a role. What a tool returned is put to the model as a question is, since the server's own
/// answer before it has no call for it to name.
std::string role_of(const std::string& speaker, const Json& earlier) {
  const std::string name = lower_case(speaker);
  const auto holds = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (name == "system" || name == "developer") return "system";
  if (std::ranges::any_of(std::array{"gpt", "assistant", "bot", "bard", "bing", "model", "_call"}, holds))
    return "assistant";
  if (std::ranges::any_of(std::array{"human", "user", "observation", "tool", "function"}, holds)) return "user";
  // Speakers with other names, or none, take turns.
  return earlier.empty() || earlier.back()["role"] != "user" ? "user" : "assistant";
}

Json transcript_in(const JsonNode& list, Record& record, Reading& reading) {
  Json messages = Json::array();
  const auto add = [&](const std::string& role, const JsonNode& content) {
    if (content && content.string() != "")
      messages.push_back({{"role", role}, {"content", content_in(content, reading)}});
  };
  add("system", record.take({"system", "system_prompt"}));
  for (const JsonNode& item : list.children()) {
    Record message(item, record.place());
    const std::string role = role_of(message.take({"from", "role"}).text(), messages);
    const JsonNode calls = message.take({"tool_calls", "function_call"});
    const JsonNode content = message.take({"value", "content", "text"});
    add(role, content);
    if (calls && role == "assistant") messages.push_back({{"role", role}, {"content", json_text(*calls.json(), -1)}});
    message.note_rest(reading);
  }
  const auto question = std::ranges::find(messages, "user", [](const Json& message) { return message["role"]; });
  const std::vector<std::string> images = take_images(record, reading);
  if (question != messages.end()) place_images(messages, images, question - messages.begin());
  return messages;
}

/// The completions API has no roles, so there a system message becomes the start of the question.
Json as_one_message(const Json& messages) {
  std::vector<std::string> texts;
  for (const Json& message : messages) texts.push_back(text_of(message["content"]));
  return Json::array({{{"role", "user"}, {"content", joined(texts, "\n\n")}}});
}

/// Each question with the system messages before it, and the size of what answered it.
std::vector<DatasetPrompt> turns_of(const Json& transcript, const JsonNode& place, Reading& reading) {
  std::vector<DatasetPrompt> turns;
  Json asked = Json::array();
  for (const Json& message : transcript) {
    if (message["role"] == "assistant") {
      if (turns.empty()) {
        reading.note_unsent("answers that come before any question", Unsent::unasked);
        continue;
      }
      DatasetPrompt& turn = turns.back();
      turn.answer_bytes += static_cast<int>(escaped(text_of(message["content"])).size());
      if (turn.answer_bytes > 0)
        turn.output_tokens = static_cast<int>(std::ceil(turn.answer_bytes / workload::usual_bytes_per_token));
    } else if (reading.options.first_question_only && (message["role"] == "system" || !turns.empty())) {
      reading.note_unsent(turns.empty() ? "system messages" : "later turns", Unsent::first_question_only);
      if (!turns.empty()) break;
    } else {
      asked.push_back(message);
      if (message["role"] == "system") continue;
      reading.count_request();
      const bool as_it_is = reading.options.api == load::Api::chat || asked.size() == 1;
      turns.push_back(prompt_of(as_it_is ? asked : as_one_message(asked), place, reading));
      asked.clear();
    }
  }
  if (!asked.empty()) reading.note_unsent("system messages that no question follows", Unsent::unasked);
  return turns;
}

/// ShareGPT and its like: both sides of a conversation.
std::vector<DatasetPrompt> from_transcript(const JsonNode& list, Record& record, Reading& reading) {
  std::vector<DatasetPrompt> turns = turns_of(transcript_in(list, record, reading), list, reading);
  DatasetPrompt shared{.output_tokens = take_output_tokens(record, reading)};
  take_request_fields(shared, record, reading);
  if (turns.empty() || shared.output_tokens == 0) return {};
  if (turns.size() == 1 && turns.front().answer_bytes == 0 && !shared.output_tokens) return {};
  turns.front().other_bytes += shared.other_bytes;
  for (DatasetPrompt& turn : turns) {
    follow_on(turn, shared);
    if (!shared.output_tokens) continue;
    turn.output_tokens = shared.output_tokens;
    turn.answer_bytes = 0;
  }
  return turns;
}

DatasetPrompt take_turn(Record& record, bool follows, Reading& reading) {
  const std::optional<double> delay_ms = duration_in(record.take({"delay"}));
  if (delay_ms > 0 && !follows) reading.note_unsent("delay", Unsent::no_parent);
  const std::optional<bool> holds_history = take_history_mode(record);
  DatasetPrompt turn = take_request(record, reading);
  turn.holds_history = holds_history.value_or(turn.holds_history);
  if (delay_ms) turn.think_s = *delay_ms / 1000;
  return turn;
}

/// AIPerf's and MT-Bench's `turns`: the questions alone.
std::vector<DatasetPrompt> from_questions(const JsonNode& list, Record& record, Reading& reading) {
  DatasetPrompt shared{.output_tokens = take_output_tokens(record, reading)};
  take_request_fields(shared, record, reading);
  std::vector<DatasetPrompt> turns;
  for (const JsonNode& item : list.children()) {
    if (item.is_object()) {
      Record turn(item, record.place());
      turns.push_back(take_turn(turn, !turns.empty(), reading));
    } else {
      reading.count_request();
      turns.push_back({.text = escaped(item.text())});
    }
    if (!turns.back().output_tokens && shared.output_tokens > 0) turns.back().output_tokens = shared.output_tokens;
    follow_on(turns.back(), shared);
  }
  return turns;
}

std::vector<DatasetPrompt> turns_in(Record& record, bool follows, Reading& reading) {
  const Record::Names lists = {"conversations", "conversation", "turns"};
  if (!record.peek(lists).is_list()) return {take_turn(record, follows, reading)};
  const JsonNode list = record.take(lists);
  if (reading.options.api == load::Api::embeddings)
    list.refuse("a conversation cannot be embedded. Give each text as a record's `input`.");
  return list.key() == "turns" ? from_questions(list, record, reading) : from_transcript(list, record, reading);
}

}  // namespace

Contents read_dataset(std::istream& input, const std::string& origin, const Options& options) {
  Reading reading(origin, options);
  std::vector<DatasetPrompt>& dataset = reading.contents.prompts;
  std::unordered_map<std::string, std::size_t> sessions;
  std::size_t all = 0;
  std::size_t left_out = 0;
  JsonRecords records(input, origin, reading.contents.warnings);
  while (const JsonNode object = records.next()) {
    Record record(object, records.place());
    const JsonNode session = options.api == load::Api::embeddings ? JsonNode() : record.take({"session_id"});
    open_envelopes(record, reading);
    const auto known = session ? sessions.find(id_in(session)) : sessions.end();
    const std::size_t place = known == sessions.end() ? dataset.size() : known->second;
    std::vector<DatasetPrompt> turns = turns_in(record, place < dataset.size(), reading);
    all += std::max<std::size_t>(turns.size(), 1);
    left_out += turns.empty() ? 1 : std::erase_if(turns, [](const DatasetPrompt& turn) { return turn.empty(); });
    for (DatasetPrompt& turn : turns) {
      if (place == dataset.size()) {
        if (session) sessions.emplace(id_in(session), place);
        dataset.push_back(std::move(turn));
        continue;
      }
      std::vector<DatasetPrompt>& later = dataset[place].later_turns;
      follow_on(turn, later.empty() ? dataset[place] : later.back());
      later.push_back(std::move(turn));
    }
  }
  reading.note_left_out(left_out, all, "have no prompt or no answer");
  return reading.finish();
}

}  // namespace tokwatt::replay

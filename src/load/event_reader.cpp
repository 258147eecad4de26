#include "load/event_reader.hpp"

#include <boost/json/src.hpp>

#include <algorithm>
#include <array>

namespace tokwatt::load {
namespace {

namespace json = boost::json;

constexpr std::size_t max_remembered_bytes = 2048;
constexpr double max_count = 5e8;  // so that a few of them add up within an int

/// Null for text that is not JSON.
json::value parsed(std::string_view text, json::storage_ptr storage = {}) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // a token may be part of a character
  boost::system::error_code error;
  return json::parse(text, error, std::move(storage), options);
}

/// Null equals absent, and so does a parent that is no object.
const json::value* field(const json::value* parent, std::string_view name) {
  const json::value* value =
      parent != nullptr && parent->is_object() ? parent->get_object().if_contains(name) : nullptr;
  return value != nullptr && !value->is_null() ? value : nullptr;
}

std::string_view text_of(const json::value* value) {
  return value != nullptr && value->is_string() ? std::string_view(value->get_string()) : std::string_view();
}

std::optional<int> count_of(const json::value* value) {
  if (value == nullptr || !value->is_number()) return std::nullopt;
  const auto count = value->to_number<double>();
  return count >= 0 && count <= max_count ? std::optional(static_cast<int>(count)) : std::nullopt;
}

bool is_error(const json::value& event) {
  const json::value* error = field(&event, "error");
  return (error != nullptr && *error != false && *error != "") || text_of(field(&event, "object")) == "error";
}

/// A fold, so that the compiler knows each length: this runs for every member of an event.
bool is_one_of(std::string_view name, const auto&... names) { return ((name == std::string_view(names)) || ...); }

bool names_reasoning(std::string_view name) { return name.starts_with("reasoning") || name.starts_with("thinking"); }

/// Gathers what one choice carries. The same text often stands under two names, and is one chunk all the same.
class ChoiceReader {
 public:
  explicit ChoiceReader(StreamEvent& event) : event_(&event) {}

  std::string answer;  ///< what of its text is no reasoning

  /// Returns some text of it, if it has any.
  std::string_view read(const json::value& choice) {
    take(choice, false);
    return text_;
  }

 private:
  /// Text, a list of parts, or an object that holds either.
  void take(const json::value& value, bool is_reasoning) {
    if (!text_of(&value).empty()) {
      if (!is_reasoning && answer != text_of(&value)) answer += text_of(&value);
      text_ = text_of(&value);
      mark(is_reasoning);
    } else if (value.is_array()) {
      for (const json::value& part : value.get_array()) take(part, is_reasoning);
    } else if (value.is_object()) {
      is_reasoning = is_reasoning || names_reasoning(text_of(field(&value, "type")));
      for (const auto& member : value.get_object()) take_member(member.key(), member.value(), is_reasoning);
    }
  }

  void take_member(std::string_view name, const json::value& value, bool is_reasoning) {
    if (value.is_null()) return;
    if (is_one_of(name, "delta", "content", "text", "refusal", "summary")) {
      take(value, is_reasoning);
    } else if (is_one_of(name, "reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "thinking",
                         "thinking_blocks")) {
      take(value, true);
    } else if (is_one_of(name, "tool_calls", "function_call")) {
      if (value.is_array() ? !value.get_array().empty() : names_a_call(value)) mark(false);
    }
  }

  static bool names_a_call(const json::value& call) {
    return !text_of(field(&call, "name")).empty() || !text_of(field(&call, "arguments")).empty();
  }

  void mark(bool is_reasoning) {
    event_->output = true;
    event_->answer = event_->answer || !is_reasoning;
  }

  StreamEvent* event_;
  std::string_view text_;
};

/// The larger of two spellings wins, since a gateway may write both and fill in one.
void take_count(Usage& usage, std::string_view name, int count) {
  const auto raise = [&](auto& known) { known = count > known ? count : known; };
  if (is_one_of(name, "prompt_tokens", "input_tokens")) {
    raise(usage.input_tokens);
  } else if (is_one_of(name, "completion_tokens", "output_tokens")) {
    raise(usage.completion_tokens);
  } else if (name == "total_tokens") {
    raise(usage.total_tokens);
  } else if (is_one_of(name, "reasoning_tokens", "thinking_tokens")) {
    raise(usage.reasoning_tokens);
  } else if (is_one_of(name, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")) {
    raise(usage.cached_tokens);
  }
}

void take_counts(Usage& usage, const json::object& counts) {
  for (const auto& member : counts) {
    if (const std::optional<int> count = count_of(&member.value())) {
      take_count(usage, member.key(), *count);
    } else if (member.value().is_object() && member.key().ends_with("_tokens_details")) {
      take_counts(usage, member.value().get_object());
    }
  }
}

std::optional<Usage> usage_in(const json::value* parent) {
  const json::value* counts = field(parent, "usage");
  if (counts == nullptr || !counts->is_object()) return std::nullopt;
  Usage usage;
  take_counts(usage, counts->get_object());
  if (field(counts, "prompt_tokens") == nullptr) {
    // In this spelling, the input is only what the cache neither gave nor took.
    for (const char* name : {"cache_read_input_tokens", "cache_creation_input_tokens"}) {
      usage.input_tokens += count_of(field(counts, name)).value_or(0);
    }
  }
  const bool says_something = usage.input_tokens > 0 || usage.output_tokens() > 0 || usage.cached_tokens > 0;
  return says_something ? std::optional(usage) : std::nullopt;
}

/// Whether these bytes, between quotes, are one JSON string. Rare escapes are left to the parser.
bool is_plain_string(std::string_view inside) {
  for (std::size_t at = 0; at < inside.size(); ++at) {
    if (inside[at] == '"' || static_cast<unsigned char>(inside[at]) < ' ') return false;
    if (inside[at] != '\\') continue;
    ++at;
    if (at == inside.size() || std::string_view("\"\\nrt").find(inside[at]) == std::string_view::npos) return false;
  }
  return true;
}

}  // namespace

std::optional<StreamEvent> EventReader::read(std::string_view json) {
  if (!repeats_remembered(json)) return parse(json);
  if (kept_text_ && remembered_event_.answer) {
    const std::string_view text = json.substr(text_at_, json.size() - remembered_.size());
    if (text.find('\\') != std::string_view::npos) return parse(json);
    *kept_text_ += text;
  }
  return remembered_event_;
}

bool EventReader::repeats_remembered(std::string_view json) const {
  const std::string_view around = remembered_;
  return !around.empty() && json.size() > around.size() && json.starts_with(around.substr(0, text_at_)) &&
         json.ends_with(around.substr(text_at_)) && is_plain_string(json.substr(text_at_, json.size() - around.size()));
}

std::optional<StreamEvent> EventReader::parse(std::string_view json) {
  std::array<unsigned char, 4096> room;
  json::monotonic_resource memory(room.data(), room.size());
  const json::value root = parsed(json, &memory);
  if (!root.is_object() || is_error(root)) {
    fault_ = root.is_object() ? "the server reported an error: " + error_message_in(json)
                              : "an event is not a JSON object: " + std::string(json);
    return std::nullopt;
  }
  StreamEvent event;
  std::string_view text;
  std::string answer;
  event.usage = usage_in(&root);
  if (!event.usage) event.usage = usage_in(field(&root, "x_groq"));
  if (const json::value* choices = field(&root, "choices"); choices != nullptr && choices->is_array()) {
    for (const json::value& choice : choices->get_array()) {
      ChoiceReader reader(event);
      text = reader.read(choice);
      answer += reader.answer;
      if (!event.usage) event.usage = usage_in(&choice);
      const std::string_view reason = text_of(field(&choice, "finish_reason"));
      if (reason == "abort" || reason == "error") {
        fault_ = "the server gave up on the request, with finish reason " + std::string(reason);
        return std::nullopt;
      }
      (reason.empty() ? event.open_choice : event.finished) = true;
    }
  }
  if (kept_text_) *kept_text_ += answer;
  const bool one_text = !event.answer || answer == text;
  if (!text.empty() && one_text && !event.finished && (!event.usage || event.usage->output_tokens() == 0))
    remember(json, text, event);
  return event;
}

void EventReader::remember(std::string_view json, std::string_view text, const StreamEvent& event) {
  // With no escape in the event, the text stands in it verbatim. If it does so only once, that is its place.
  if (json.size() > max_remembered_bytes || json.find('\\') != std::string_view::npos) return;
  std::size_t place = 0;
  for (std::size_t at = 0; (at = json.find(text, at + 1)) != std::string_view::npos;) {
    if (json[at - 1] != '"' || !json.substr(at + text.size()).starts_with('"')) continue;
    if (place != 0) return;
    place = at;
  }
  remembered_.assign(json.substr(0, place)).append(json.substr(place + text.size()));
  text_at_ = place;
  remembered_event_ = event;
}

std::string error_message_in(std::string_view body) {
  const json::value root = parsed(body);
  const json::value* error = field(&root, "error");
  for (const json::value* place : {field(error, "message"), error, field(&root, "message"), field(&root, "detail")}) {
    if (!text_of(place).empty()) return std::string(text_of(place));
  }
  return std::string(body);
}

}  // namespace tokwatt::load

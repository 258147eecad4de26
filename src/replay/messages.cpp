#include "replay/messages.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "replay/image_files.hpp"
#include "replay/record.hpp"

namespace tokwatt::replay {
namespace {

constexpr std::size_t sample_bytes = 400;
constexpr std::string_view image_marker = "<image>";

Json image_part(const std::string& url) { return {{"type", "image_url"}, {"image_url", {{"url", url}}}}; }
Json text_part(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

bool is_text_part(const Json& part) {
  const JsonNode node(part);
  return node["type"].text() == "text" && node["text"] && part["text"].is_string();
}

bool is_image_part(const Json& part) { return JsonNode(part)["type"].text() == "image_url"; }

bool awaits_image(const Json& part) { return JsonNode(part)["type"].text() == "image" && !JsonNode(part)["source"]; }

/// Datasets and other APIs have their own spellings of a text and of an image. Any other part goes as it is.
Json part_in(const JsonNode& part, Reading& reading) {
  if (part.string()) return text_part(part.text());
  if (!part.is_object()) part.refuse("a part of a message's content is an object with a `type`.");
  const std::string type = part["type"].text();
  if (type == "input_text" || type == "output_text") return text_part(part["text"].text());
  const JsonNode url = part["image_url"]["url"];
  if (type == "image_url" && url.string()) {
    Json copy = *part.json();
    copy["image_url"]["url"] = image_url(url.text(), url, reading);
    return copy;
  }
  const JsonNode image = part.first_of({"image_url", "image", "url", "path"});
  const bool names_image = (type == "image" || type == "input_image" || type == "image_url") && image.string();
  return names_image ? image_part(image_url(image.text(), image, reading)) : *part.json();
}

Json as_parts(const Json& content) {
  if (content.is_array()) return content;
  return text_of(content).empty() ? Json::array() : Json::array({text_part(text_of(content))});
}

/// The object's text, with `value` as that of `key`.
std::string with_member(const Json& object, std::string_view key, const std::string& value) {
  std::vector<std::string> members;
  for (const auto& item : object.items())
    members.push_back('"' + escaped(item.key()) + "\":" + (item.key() == key ? value : json_text(item.value(), -1)));
  return "{" + joined(members, ",") + "}";
}

std::string marked_content(const Json& content) {
  if (content.is_string()) return json_text(content, -1).insert(1, 1, workload::tag_in_text);
  if (!is_text_part(content.front())) return json_text(content, -1).insert(1, 1, workload::tag_as_part);
  std::string parts = "[" + with_member(content.front(), "text", marked_content(content.front()["text"]));
  for (auto part = content.begin() + 1; part != content.end(); ++part) parts += "," + json_text(*part, -1);
  return parts + "]";
}

void count_message(workload::DatasetPrompt& prompt, const Json& message) {
  const auto count_json = [&](const Json& json) { prompt.other_bytes += static_cast<int>(json_text(json, -1).size()); };
  for (const auto& item : message.items()) {
    if (item.key() == "content") {
      count_text(prompt, text_of(item.value()));
      if (item.value().is_array())
        prompt.images += static_cast<int>(std::ranges::count_if(item.value(), is_image_part));
    } else if (item.key() != "role" && !item.value().is_null()) {
      count_json(item.value());
    }
  }
}

}  // namespace

Json content_in(const JsonNode& content, Reading& reading) {
  if (!content || content.json()->is_string()) return content ? *content.json() : Json();
  if (!content.is_list() && !content.is_object()) content.refuse("a message's content is text, or a list of parts.");
  Json parts = Json::array();
  for (const JsonNode& part : content.items()) parts.push_back(part_in(part, reading));
  return parts;
}

Json messages_in(const JsonNode& list, Reading& reading) {
  Json messages = Json::array();
  for (const JsonNode& message : list.children()) {
    if (message["role"].text().empty()) message.refuse("a message is an object with a `role`.");
    Json copy = *message.json();
    if (message["content"]) copy["content"] = content_in(message["content"], reading);
    if (const JsonNode images = message["images"]) {
      copy.erase("images");
      copy["content"] = as_parts(copy["content"]);
      for (const std::string& url : image_urls(images, reading)) copy["content"].push_back(image_part(url));
    }
    messages.push_back(std::move(copy));
  }
  return messages;
}

void place_images(Json& messages, const std::vector<std::string>& urls, std::size_t usual) {
  auto next = urls.begin();
  for (Json& message : messages) {
    if (next == urls.end()) return;
    const auto first = next;
    Json parts = Json::array();
    for (const Json& part : as_parts(message.value("content", Json()))) {
      if (!is_text_part(part)) {
        parts.push_back(awaits_image(part) && next != urls.end() ? image_part(*next++) : part);
        continue;
      }
      std::string text = part["text"];
      for (std::size_t at = 0; next != urls.end() && (at = text.find(image_marker)) != std::string::npos;) {
        if (at > 0) parts.push_back(text_part(text.substr(0, at)));
        parts.push_back(image_part(*next++));
        text.erase(0, at + image_marker.size());
      }
      if (!text.empty()) parts.push_back(text_part(text));
    }
    if (next != first) message["content"] = std::move(parts);
  }
  if (next == urls.end()) return;
  Json& content = messages[usual]["content"];
  content = as_parts(content);
  while (next != urls.end()) content.push_back(image_part(*next++));
}

std::string text_of(const Json& content) {
  if (!content.is_array()) return JsonNode(content).text();
  std::vector<std::string> texts;
  for (const Json& part : content) {
    if (is_text_part(part)) texts.push_back(part["text"]);
  }
  return joined(texts, "\n");
}

void count_text(workload::DatasetPrompt& prompt, std::string_view text) {
  // Cut at a space, which is never inside a character.
  const std::size_t room = sample_bytes - std::min(sample_bytes, prompt.text.size());
  const std::size_t cut = text.size() <= room ? text.size() : text.rfind(' ', room);
  const std::size_t sampled = cut == std::string_view::npos ? 0 : cut;
  prompt.text += escaped(text.substr(0, sampled));
  prompt.other_bytes += static_cast<int>(text.size() - sampled);
}

workload::DatasetPrompt prompt_of(const Json& messages, const JsonNode& place, const Reading& reading) {
  const Json only = messages.size() == 1 ? messages.front().value("content", Json()) : Json();
  const bool is_text = only.is_string() || (only.is_array() && std::ranges::all_of(only, is_text_part));
  if (reading.options.api != load::Api::chat) {
    if (!is_text) place.refuse("these are several messages, or parts other than text. Pass --api chat.");
    return {.text = escaped(text_of(only))};
  }
  if (only.is_string() && messages.front().size() == 2 && messages.front()["role"] == "user")
    return {.text = escaped(text_of(only))};

  workload::DatasetPrompt prompt;
  bool marked = false;
  for (const Json& message : messages) {
    const auto content = message.find("content");
    const bool marks = !marked && content != message.end() && !content->empty();
    if (!prompt.json.empty()) prompt.json += ',';
    prompt.json += marks ? with_member(message, "content", marked_content(*content)) : json_text(message, -1);
    marked = marked || marks;
    count_message(prompt, message);
  }
  return marked ? prompt : workload::DatasetPrompt();
}

}  // namespace tokwatt::replay

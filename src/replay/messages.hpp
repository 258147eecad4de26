#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/json_node.hpp"
#include "replay/reading.hpp"

namespace tokwatt::replay {

/// A copy of a list of chat messages, with each image as the chat API takes it. Refuses a message without a role.
Json messages_in(const JsonNode& list, Reading& reading);

/// The same for one message's content, which is text or a list of parts.
Json content_in(const JsonNode& content, Reading& reading);

/// Puts each image at the next `<image>` in a text or at the next empty image part, as vision datasets mark them.
/// Those that are left go into the message at `usual`.
void place_images(Json& messages, const std::vector<std::string>& urls, std::size_t usual);

/// The text of a content, without its other parts.
std::string text_of(const Json& content);

/// The messages as a prompt for the API in use. Empty if they say nothing. Refuses, at `place`, what only chat carries.
workload::DatasetPrompt prompt_of(const Json& messages, const JsonNode& place, const Reading& reading);

/// Keeps a sample of `text` in the prompt, and counts the rest.
void count_text(workload::DatasetPrompt& prompt, std::string_view text);

}  // namespace tokwatt::replay

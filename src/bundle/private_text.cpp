#include "bundle/private_text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/format.hpp"

namespace tokwatt::bundle {
namespace {

/// Its letters and digits in lower case, with a space around each stretch of them.
std::string spaced_words(const std::string& text) {
  std::string words = " ";
  for (const unsigned char letter : lower_case(text) + " ") {
    const char next = std::isalnum(letter) != 0 ? static_cast<char>(letter) : ' ';
    if (next != ' ' || words.back() != ' ') words += next;
  }
  return words;
}

std::string host_in(const std::string& url) {
  const std::size_t from = url.find("://") == std::string::npos ? 0 : url.find("://") + 3;
  return url.substr(from, url.find_first_of(url[from] == '[' ? "]" : ":/", from) - from);
}

bool holds_uuid(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::isxdigit(letter) != 0; }, '0');
  return text.find("00000000-0000-0000-0000-000000000000") != std::string::npos;
}

}  // namespace

void PrivateText::add_server(const auto& server) {
  std::vector<std::string> names{server.host, host_in(server.url)};
  for (const Device& device : server.devices) {
    names.push_back(device.host);
    if (device.uuid != "unnamed") names.push_back(device.uuid);
  }
  for (const std::string& whole : names) {
    add(whole);
    add(whole.substr(0, whole.find('.')));
  }
}

PrivateText::PrivateText(const RunInfo& info) {
  add_server(info);
  for (const Segment& segment : info.segments) add_server(segment);
}

void PrivateText::add(const std::string& text) {
  if (const std::string words = spaced_words(text); words != " " && !parse_number(text)) phrases_.insert(words);
}

bool PrivateText::holds_private_words(const std::string& text) const {
  const std::string words = spaced_words(text);
  return holds_uuid(text) ||
         std::ranges::any_of(phrases_, [&](const std::string& one) { return words.find(one) != std::string::npos; });
}

bool PrivateText::in_name(const std::string& text) const {
  return text.find_first_of("/\\") != std::string::npos || holds_private_words(text);
}

bool PrivateText::in_model(const std::string& text) const {
  // An owner with a dot or a port is a registry's host.
  constexpr std::array places{"[/.~]*", "*/",     "*/*/*", "*\\\\*", "*[.:]*/*", "*.safetensors",
                              "*.json", "*.gguf", "*.bin", "*.pt",   "*.engine"};
  const auto fits = [&](const char* pattern) { return fnmatch(pattern, text.c_str(), FNM_CASEFOLD) == 0; };
  return std::ranges::any_of(places, fits) || holds_private_words(text);
}

}  // namespace tokwatt::bundle

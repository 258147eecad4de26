#include "cli/safe_errors.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"

namespace tokwatt::cli {
namespace {

/// A name such as a command's. Keys and URLs are longer, or hold other characters.
bool is_short_name(const std::string& word) {
  return word.size() <= 12 && word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
}

bool asks_for_a_key(const std::string& flag) {
  return std::ranges::any_of(std::array{"key", "token", "secret", "password", "auth", "authorization", "bearer"},
                             [&](const char* ending) { return lower_case(flag).ends_with(ending); });
}

}  // namespace

std::string unexpected_words_message(const std::vector<std::string>& words, std::string advice) {
  std::vector<std::string> shown;
  bool follows_flag = false;
  for (const std::string& word : words) {
    const bool is_flag = word.starts_with('-') && !parse_number(word);
    if (is_flag) {
      // A value may be joined to its flag: --key=VALUE, '--key VALUE' in quotes, or -kVALUE.
      shown.push_back(printable(word.substr(0, word.starts_with("--") ? word.find_first_of("=: ") : 2), 60));
      if (asks_for_a_key(shown.back())) advice = "A server's key comes from OPENAI_API_KEY, or from --header.";
    } else if (!follows_flag) {
      shown.push_back(is_short_name(word) ? word : "a value with no flag before it");
      if (word.find("://") != std::string::npos) advice = "A server's address goes after --url.";
    }
    follows_flag = is_flag && word.find('=') == std::string::npos;
  }
  return formatted("not expected: {}. {}", joined(shown, ", "), advice);
}

std::string without_url_secrets(const std::string& message) {
  std::string safe = message;
  for (std::size_t from = 0; (from = safe.find("://", from)) != std::string::npos;) {
    from += 3;
    const std::string rest = safe.substr(from, safe.find_first_of(" \n'\"", from) - from);
    const std::string address = rest.substr(0, rest.find('?'));
    safe.replace(from, rest.size(), address.substr(address.rfind('@') + 1));
  }
  return safe;
}

}  // namespace tokwatt::cli

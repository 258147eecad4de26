#include "base/shell.hpp"

#include <algorithm>
#include <cctype>

namespace tokwatt {
namespace {

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=.,/:@%").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  std::string text = "'";
  for (const char letter : printable(word, 4096))
    text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return text + "'";
}

}  // namespace

std::string command_line(const std::vector<std::string>& words) {
  std::vector<std::string> safe;
  safe.reserve(words.size());
  for (const std::string& word : words) safe.push_back(shell_word(word));
  return joined(safe, " ");
}

}  // namespace tokwatt

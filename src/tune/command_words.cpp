#include "tune/command_words.hpp"

#include <wordexp.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "study/registration.hpp"

namespace tokwatt::tune {
namespace {

std::string dashed_name(const std::string& word) {
  std::string name = word.substr(0, word.find('='));
  std::ranges::replace(name, '_', '-');
  return name;
}

bool names_flag(const std::string& word, const std::string& flag) { return dashed_name(word) == dashed_name(flag); }

/// A word that starts with a dash is the next flag, unless it is a number.
bool has_value_at(const Words& command, std::size_t at) {
  return at < command.size() && (!command[at].starts_with('-') || parse_number(command[at]));
}

/// A line that ends in a backslash goes on, as it does where commands are copied from.
std::string as_one_line(std::string text) {
  for (std::size_t at = text.find("\\\n"); at != std::string::npos; at = text.find("\\\n", at)) text.erase(at, 2);
  return text.erase(text.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace

Words split_command(const std::string& flag, const std::string& text) {
  wordexp_t expanded{};
  const int status = wordexp(as_one_line(text).c_str(), &expanded, WRDE_NOCMD | WRDE_UNDEF);
  if (status == WRDE_BADVAL) throw InputError(formatted("{} names a variable that is not set.", flag));
  if (status == WRDE_SYNTAX) throw InputError(formatted("{} has a quote or a bracket that is not closed.", flag));
  if (status != 0) {
    throw InputError(
        formatted("{} takes one command, which no shell runs. Quote any | & ; < > ( ) {{ }} in it, or put "
                  "it in a script that passes \"$@\" on to the server.",
                  flag));
  }
  Words words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
  wordfree(&expanded);
  if (words.empty()) throw InputError(formatted("{} needs a command.", flag));
  if (words.front().find('=') < words.front().find('/')) words.insert(words.begin(), "env");
  return words;
}

bool hides_added_flags(const Words& command) {
  const auto is_shell = [](const std::string& word) {
    const std::string name = std::filesystem::path(word).filename();
    return name == "sh" || name == "bash" || name == "dash" || name == "zsh";
  };
  // After `sh -c SCRIPT`, the first word becomes $0, and the others are lost unless the script passes them on.
  const auto shell = std::ranges::find_if(command, is_shell);
  if (command.end() - shell < 3 || !shell[1].starts_with('-') || shell[1].starts_with("--") || !shell[1].ends_with('c'))
    return false;
  return command.end() - shell == 3 || shell[2].find('$') == std::string::npos;
}

Words without_secrets(const Words& command) {
  return Json::parse(study::registered_form({{"command", command}}))["command"].get<Words>();
}

bool has_flag(const Words& command, const std::string& flag) {
  return std::ranges::any_of(command, [&](const std::string& word) { return names_flag(word, flag); });
}

std::optional<std::string> value_of(const Words& command, const std::string& flag) {
  std::optional<std::string> value;
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (!names_flag(command[at], flag)) continue;
    if (const std::size_t equals = command[at].find('='); equals != std::string::npos) {
      value = command[at].substr(equals + 1);
    } else if (has_value_at(command, at + 1)) {
      value = command[++at];
    }
  }
  return value;
}

void set_value(Words& command, const std::string& flag, const std::string& value) {
  if (!has_flag(command, flag)) command.push_back(flag);
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (!names_flag(command[at], flag)) continue;
    if (const std::size_t equals = command[at].find('='); equals != std::string::npos) {
      command[at].replace(equals + 1, std::string::npos, value);
    } else if (has_value_at(command, ++at)) {
      command[at] = value;
    } else {
      command.insert(command.begin() + at, value);
    }
  }
}

void flip_switch(Words& command, const std::string& flag) {
  if (std::erase_if(command, [&](const std::string& word) { return names_flag(word, flag); }) == 0)
    command.push_back(flag);
}

}  // namespace tokwatt::tune

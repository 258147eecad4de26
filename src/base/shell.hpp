#pragma once

#include <string>
#include <vector>

#include "base/format.hpp"

namespace tokwatt {

/// A line for a POSIX shell, with every word that needs it quoted.
std::string command_line(const std::vector<std::string>& words);

/// A command that is put together a flag at a time.
struct CommandWords {
  std::vector<std::string> words;

  template <typename Value>
  void add(const char* flag, const Value& value) {
    words.insert(words.end(), {flag, formatted("{}", value)});
  }
};

}  // namespace tokwatt

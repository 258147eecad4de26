#pragma once

#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "replay/files.hpp"

namespace tokwatt::replay {

inline Contents dataset_in(const std::string& content, const Options& options = {}) {
  std::istringstream input(content);
  return read_dataset(input, "file", options);
}

inline Contents trace_in(const std::string& content, const Options& options = {}) {
  return read_trace(std::make_unique<std::istringstream>(content), "file", options);
}

/// All the warnings, each as "code: message" on a line.
inline std::string told(const Contents& contents) {
  std::string text;
  for (const Warning& warning : contents.warnings) text += warning.code + ": " + warning.message + "\n";
  return text;
}

inline std::string refusal_of(const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what();
  }
  return "it was read";
}

}  // namespace tokwatt::replay

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

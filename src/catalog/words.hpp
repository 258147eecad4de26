#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tokwatt::catalog {

/// The parts between separators, trimmed of spaces; empty ones are dropped.
std::vector<std::string> split(std::string_view text, char separator);

/// Whether any of the comma-separated `words` is found in `text`, and whether it is one of them.
bool holds_any(std::string_view text, std::string_view words);
bool is_any(std::string_view text, std::string_view words);

/// The few candidates most like `word`, best first, for an error message.
std::vector<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates);

/// The shortest head of `items` that gives them all back when it is repeated.
template <typename Sequence>
Sequence shortest_cycle(Sequence items) {
  const auto repeats_after = [&](std::size_t length) {
    for (std::size_t at = length; at < items.size(); ++at) {
      if (items[at] != items[at - length]) return false;
    }
    return true;
  };
  std::size_t length = 1;
  while (!repeats_after(length)) ++length;
  if (length < items.size()) items.resize(length);
  return items;
}

}  // namespace tokwatt::catalog

#include "catalog/words.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"

namespace tokwatt::catalog {
namespace {

/// The share of letter pairs that two words have in common, which forgives a typo and a missing part alike.
double likeness(const std::string& left, const std::string& right) {
  double shared = 0;
  for (std::size_t at = 0; at + 1 < left.size(); ++at) shared += right.find(left.substr(at, 2)) != std::string::npos;
  return shared / static_cast<double>(left.size() + right.size());
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    const std::size_t first = part.find_first_not_of(' ');
    if (first != std::string_view::npos) parts.emplace_back(part.substr(first, part.find_last_not_of(' ') - first + 1));
  }
  return parts;
}

bool holds_any(std::string_view text, std::string_view words) {
  const std::vector<std::string> each = split(words, ',');
  return std::any_of(each.begin(), each.end(),
                     [&](const std::string& word) { return text.find(word) != std::string_view::npos; });
}

bool is_any(std::string_view text, std::string_view words) {
  const std::vector<std::string> each = split(words, ',');
  return std::find(each.begin(), each.end(), text) != each.end();
}

std::vector<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t shown = 4;
  const std::string wanted = lower_case(word.substr(0, 100));
  std::multimap<double, std::string> ranked;
  for (const std::string& candidate : candidates) ranked.emplace(-likeness(wanted, candidate), candidate);
  std::vector<std::string> best;
  for (const auto& [rank, candidate] : ranked) {
    if (best.size() < shown) best.push_back(candidate);
  }
  return best;
}

}  // namespace tokwatt::catalog

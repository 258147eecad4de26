#define FMT_HEADER_ONLY
#include "base/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>

#include "base/terminal_text.hpp"

namespace tokwatt {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string whole;
  for (const std::string& part : parts) {
    if (&part != parts.data()) whole += separator;
    whole += part;
  }
  return whole;
}

std::optional<double> parse_number(std::string_view text) {
  // strtod, because WebAssembly's libc++ has no from_chars for doubles. It would also take hexadecimal and "nan".
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  const double value = std::strtod(terminated.c_str(), &end);
  if (*end != '\0' || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string printable(std::string_view text, std::size_t max_bytes) {
  std::size_t kept = std::min(text.size(), max_bytes);
  const auto continues_character = [&](std::size_t at) {
    return (static_cast<unsigned char>(text[at]) & 0xC0) == 0x80;
  };
  // A character has up to three bytes after its first.
  for (int back = 0; back < 3 && kept > 0 && kept < text.size() && continues_character(kept); ++back) --kept;
  const std::string line = without_controls(text.substr(0, kept));
  return kept < text.size() ? line + "..." : line;
}

}  // namespace tokwatt

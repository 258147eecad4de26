#include "base/terminal_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "base/format.hpp"

namespace tokwatt {
namespace {

struct Character {
  std::string_view bytes;
  std::optional<std::uint32_t> code;  ///< absent for a byte that begins no character
};

Character first_character(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  const Character stray{text.substr(0, 1), std::nullopt};
  if (length == 0) return {stray.bytes, lead};
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return stray;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return stray;
    code = code << 6 | (byte & 0x3FU);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < least_of_length[length] || code > 0x10FFFF || is_surrogate ? stray
                                                                           : Character{text.substr(0, length), code};
}

bool steers_terminal(std::uint32_t code) {
  const auto within = [&](std::uint32_t low, std::uint32_t high) { return code >= low && code <= high; };
  const bool breaks_or_reorders =
      code == 0x61C || within(0x200E, 0x200F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  return code < 0x20 || within(0x7F, 0x9F) || breaks_or_reorders;
}

std::string with_controls_replaced(std::string_view text, std::string_view kept, const auto& replacement) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    text.remove_prefix(character.bytes.size());
    if (!character.code) {
      safe += '?';
    } else if (steers_terminal(*character.code) && kept.find(character.bytes) == std::string_view::npos) {
      safe += replacement(*character.code);
    } else {
      safe += character.bytes;
    }
  }
  return safe;
}

}  // namespace

std::string without_controls(std::string_view text, std::string_view kept) {
  return with_controls_replaced(text, kept, [](std::uint32_t) { return ' '; });
}

std::string with_controls_escaped(std::string_view json) {
  return with_controls_replaced(json, "\n", [](std::uint32_t code) { return formatted("\\u{:04x}", code); });
}

}  // namespace tokwatt

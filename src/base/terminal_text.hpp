#pragma once

#include <string>
#include <string_view>

// A terminal obeys control characters, and reorders a line at a bidirectional mark. Someone else's text may hold
// either.
namespace tokwatt {

/// Each such character becomes a space, and each byte that is not UTF-8 a question mark. Those in `kept` stay.
std::string without_controls(std::string_view text, std::string_view kept = "");

/// The same JSON value, with each such character that JSON allows in a string written as an escape.
std::string with_controls_escaped(std::string_view json);

}  // namespace tokwatt

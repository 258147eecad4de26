#pragma once

#include "recording/outline.hpp"

namespace tokwatt::bundle {

inline constexpr const char* redacted_text = "(redacted)";

/// Without hosts, addresses, paths, UUIDs, notes, protocols or anything that a server said. No figure changes.
recording::Outline redacted(recording::Outline outline);

/// A server's error may repeat the prompt.
void redact(Request& request);

}  // namespace tokwatt::bundle

#pragma once

#include <optional>

#include "replay/record.hpp"

namespace tokwatt::replay {

/// The answer's recorded length, or else the request's limit on it, in any spelling.
std::optional<int> take_output_tokens(Record& record, Reading& reading);

/// Gives the prompt all that is left in the record and is part of a request, and names the rest.
void take_request_fields(workload::DatasetPrompt& prompt, Record& record, Reading& reading);

}  // namespace tokwatt::replay

#pragma once

#include <optional>
#include <string>

#include "recording/types.hpp"

namespace tokwatt::bundle {

/// The command that measures the run again, with its seed. A secret is left for the reader to fill in, and a study
/// names `protocol_file`. Nothing for a recording that holds no flags, such as a plain capture.
std::optional<std::string> repeat_command(const RunInfo& info, const std::string& protocol_file);

}  // namespace tokwatt::bundle

#pragma once

#include <filesystem>

#include "recording/stored_recording.hpp"

namespace tokwatt::bundle {

/// Writes the recording anew, record by record, so that nothing comes along in a database's free pages or log.
/// A run becomes `run.sqlite`, and a capture an export.
void copy_recording(const recording::StoredRecording& source, bool is_run, bool redacting,
                    const std::filesystem::path& folder);

}  // namespace tokwatt::bundle

#pragma once

#include <filesystem>

#include "recording/types.hpp"

// A run's file is made under another name and then renamed. So whenever the process dies, its folder holds either a
// run that can be resumed, or a draft that a new run may replace.
namespace tokwatt::recording {

/// Whether nothing is at this path but an empty folder, or one that holds only a draft.
bool is_free_for_a_run(const std::filesystem::path& folder);

/// Empties a folder that holds only a draft. Throws InputError if another process is still writing that.
void discard_draft(const std::filesystem::path& folder);

/// Makes the run's file in an empty folder, which the caller has claimed. A failure leaves the folder empty.
void create_run_file(const std::filesystem::path& folder, const RunInfo& info);

}  // namespace tokwatt::recording

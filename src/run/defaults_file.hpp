#pragma once

#include <filesystem>

#include "analysis/study.hpp"

// The file in which studies leave their defaults for `measure --defaults`.
namespace tokwatt::run {

/// Throws InputError, naming the file and the cause, for anything else.
analysis::Defaults read_defaults(const std::filesystem::path& file);

/// Writes the known defaults into the file, keeping the others that it holds.
/// Throws InputError, and leaves the file alone, if it exists and is something else.
void merge_defaults(const std::filesystem::path& file, const analysis::Defaults& defaults);

}  // namespace tokwatt::run

#pragma once

#include "bundle/contents.hpp"
#include "recording/recording.hpp"

namespace tokwatt::bundle {

/// Writes the runs and captures, their results, versions and commands, and a hash of each file, as one zip.
Contents write_bundle(const std::vector<std::string>& sources, const recording::ImportOptions& options, bool redacting,
                      const std::filesystem::path& zip);

}  // namespace tokwatt::bundle

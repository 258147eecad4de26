#pragma once

#include <filesystem>

#include "analysis/result.hpp"
#include "report/document.hpp"

namespace tokwatt::cli {

/// As Markdown if the file's name ends in .md, and otherwise as HTML.
void write_report(const std::filesystem::path& file, const report::Document& document);

/// Leaves result.json and report.html beside the recording. If it cannot, it says why and returns false.
bool save_outputs(const std::filesystem::path& folder, const analysis::RunResult& result, bool quiet);

}  // namespace tokwatt::cli

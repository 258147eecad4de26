#pragma once

#include <filesystem>
#include <map>

#include "recording/outline.hpp"

// An export's capture.json says how long each of its tables is. Rows are counted, and bytes are not summed, so that a
// table which a spreadsheet has saved again is still whole.
namespace tokwatt::recording {

struct RowCount {
  std::int64_t rows = 0;
  std::string last_cell;  ///< shows a cut inside the last row
};

/// By the name of the file.
using RowCounts = std::map<std::string, RowCount, std::less<>>;

/// Of a table that tokwatt has just written.
RowCount row_count_of(const std::filesystem::path& file, std::int64_t rows);

/// The text of capture.json.
std::string capture_document(const Outline& outline, const RowCounts& counts);

/// Empty for an export of 0.1.0, which has none.
RowCounts row_counts_in(std::string_view document, const std::string& origin);

/// How the table differs from what was written, if it does. `file` is absent if the folder lacks it.
std::optional<std::string> difference_from(const RowCount& written, const std::optional<std::filesystem::path>& file,
                                           std::int64_t rows_read);

}  // namespace tokwatt::recording

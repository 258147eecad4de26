#pragma once

#include <functional>
#include <map>

#include "recording/csv_writer.hpp"
#include "recording/export.hpp"
#include "recording/stored_recording.hpp"

namespace tokwatt::recording {

/// What an export holds beside the recording, for people and scripts. Importing passes over all of it.
struct Annotations {
  std::vector<std::string> request_columns;
  /// Adds a cell for each of those.
  std::function<void(const Level&, const Request&, CsvWriter&)> of_request = [](const Level&, const Request&,
                                                                                CsvWriter&) {};
  std::vector<std::string> sample_columns;
  std::function<void(const Sample&, CsvWriter&)> of_sample = [](const Sample&, CsvWriter&) {};
  std::map<std::string, std::string> files;  ///< their text, by name
};

/// As `export_capture`.
Exported export_annotated(const StoredRecording& source, const Annotations& annotations,
                          const std::filesystem::path& folder);

}  // namespace tokwatt::recording

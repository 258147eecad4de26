#pragma once

#include <filesystem>
#include <map>

#include "recording/recording.hpp"
#include "recording/store.hpp"
#include "recording/table.hpp"

// Importing a plain capture.
namespace tokwatt::recording {

inline constexpr const char* outline_file_name = "capture.json";
inline constexpr std::int64_t max_capture_rows = 100'000'000;

using OptionalColumn = std::optional<Table::Column>;

/// What one thread has imported so far.
struct Capture {
  Store& store;
  Outline outline;
  /// Whether the outline came from an export's capture.json, and so need not be worked out from the tables.
  bool outline_given = false;
  std::vector<Warning> warnings;
  /// Rows gather here on their way to the store.
  Batch batch;
  std::map<std::string, std::int64_t> rows_read = {};  ///< by the origin of the table

  /// Calls `read_row` for each row of the table.
  void read_rows(Table& table, const std::function<void()>& read_row);
};

double required_time_s(Table& table, Table::Column column);
std::optional<double> time_s(Table& table, OptionalColumn column);
/// A text cell, without the apostrophe that an export puts before what a spreadsheet would run as a formula.
std::string_view plain_text(const Table& table, OptionalColumn column);

/// Each stretch of one offered load in the requests is a level, the first cold and the rest warm. All else needs them.
std::vector<Level> find_levels(Table table);

/// Returns the output tokens of all the requests.
double import_requests(Table table, Capture& capture);
void import_tokens(Table table, double tokens_in_requests, Capture& capture);
void import_metrics(Table table, Capture& capture);

/// These two also set the idle baseline.
void import_telemetry(Table table, Capture& capture);
void import_nvidia_smi(Table table, const std::string& clock_offset, Capture& capture);

}  // namespace tokwatt::recording

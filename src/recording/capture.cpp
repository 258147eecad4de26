#include "recording/capture.hpp"

#include "base/format.hpp"

namespace tokwatt::recording {

void Capture::read_rows(Table& table, const std::function<void()>& read_row) {
  const auto store_batch = [&] {
    store.append(batch);
    batch = {};
  };
  std::int64_t& rows = rows_read[table.origin()] = 0;
  while (table.next()) {
    if (++rows > max_capture_rows)
      table.fail(formatted("the file has more than the limit of {} rows.", max_capture_rows));
    read_row();
    if (rows % 1024 == 0) store_batch();
  }
  store_batch();
  warnings.insert(warnings.end(), table.warnings().begin(), table.warnings().end());
}

std::optional<double> time_s(Table& table, std::optional<Table::Column> column) {
  const std::optional<double> seconds = table.number(column, "s");
  if (seconds && std::abs(*seconds) > max_time_s) table.fail(*column, "is too large for a time in seconds.");
  return seconds;
}

double required_time_s(Table& table, Table::Column column) {
  if (const std::optional<double> seconds = time_s(table, column)) return *seconds;
  table.fail(column, "is not a time, and every row needs one.");
}

std::string_view plain_text(const Table& table, std::optional<Table::Column> column) {
  const std::string_view text = table.text(column);
  return text.starts_with('\'') ? text.substr(1) : text;
}

}  // namespace tokwatt::recording

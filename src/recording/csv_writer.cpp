#include "recording/csv_writer.hpp"

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::recording {

void append_csv_text(std::string& row, std::string_view text) {
  // A spreadsheet set to semicolons splits inside the quotes too, so what follows one is guarded like a cell's start.
  const bool quoted = text.find_first_of(",;\t\r\n\"") != std::string_view::npos;
  if (quoted) row += '"';
  bool at_start = true;
  for (const char byte : text) {
    if (at_start && std::string_view("=+-@'").find(byte) != std::string_view::npos) row += '\'';
    if (byte == '"') row += '"';
    row += static_cast<unsigned char>(byte) < 0x20 ? ' ' : byte;
    at_start = byte == ';' || (at_start && static_cast<unsigned char>(byte) <= ' ');
  }
  if (quoted) row += '"';
}

void CsvWriter::add(std::string_view text) { append_csv_text(row_, text); }

void CsvWriter::end_row() {
  row_.back() = '\n';
  file_ << row_;
  row_.clear();
  ++rows_;
  check();
}

std::int64_t CsvWriter::close() {
  file_.close();
  check();
  return rows_ - 1;
}

void CsvWriter::check() const {
  if (!file_) throw RunError(formatted("cannot write {}: {}.", path_.string(), std::strerror(errno)));
}

}  // namespace tokwatt::recording

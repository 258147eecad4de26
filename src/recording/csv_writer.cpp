#include "recording/csv_writer.hpp"

#include <cerrno>
#include <cstring>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::recording {
namespace {

/// A spreadsheet set to semicolons splits inside the quotes too, so what follows one is guarded like a cell's start.
bool starts_after(char byte, bool at_start) {
  return byte == ';' || (at_start && static_cast<unsigned char>(byte) <= ' ');
}

}  // namespace

void append_csv_text(std::string& row, std::string_view text) {
  const bool quoted = text.find_first_of(",;\t\r\n\"") != std::string_view::npos;
  if (quoted) row += '"';
  bool at_start = true;
  for (const char byte : text) {
    if (at_start && std::string_view("=+-@'").find(byte) != std::string_view::npos) row += '\'';
    if (byte == '"') row += '"';
    row += static_cast<unsigned char>(byte) < 0x20 ? ' ' : byte;
    at_start = starts_after(byte, at_start);
  }
  if (quoted) row += '"';
}

std::string unguarded_csv_text(std::string_view cell) {
  std::string text;
  bool at_start = true;
  for (const char byte : cell) {
    if (!at_start || byte != '\'') text += byte;
    at_start = starts_after(byte, at_start);
  }
  return text;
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

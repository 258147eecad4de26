#pragma once

#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "recording/compact.hpp"

namespace tokwatt::recording {

/// One cell of text, quoted if need be.
void append_csv_text(std::string& row, std::string_view text);

/// A cell that `append_csv_text` wrote, without the apostrophes that guard it.
std::string unguarded_csv_text(std::string_view cell);

/// Writes a CSV file a cell at a time. Numbers keep every digit, and no text can pass for a spreadsheet's formula.
class CsvWriter {
 public:
  explicit CsvWriter(const std::filesystem::path& path) : path_(path), file_(path, std::ios::binary) {}

  template <typename... Values>
  CsvWriter& cells(const Values&... values) {
    ((add(values), row_ += ','), ...);
    return *this;
  }
  void end_row();
  /// Returns the rows below the header. Throws RunError, as `end_row` does, when the disk took less.
  std::int64_t close();

 private:
  void add(std::string_view text);

  void add(Arithmetic auto number) {
    std::array<char, 32> digits;
    row_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  template <typename Number>
  void add(const std::optional<Number>& number) {
    if (number) add(*number);
  }

  template <typename Number>
  void add(Compact<Number> number) {
    add(number.optional());
  }

  void check() const;

  std::filesystem::path path_;
  std::ofstream file_;
  std::string row_;
  std::int64_t rows_ = 0;
};

}  // namespace tokwatt::recording

#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace tokwatt::recording {

inline constexpr std::size_t max_row_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_columns = 1024;
inline constexpr int max_rows_above_header = 100;

/// A CSV file as programs, Windows and spreadsheets save it, read a row at a time: commas, semicolons or tabs; any line
/// end; quotes; a BOM; title rows, blank rows and repeated headers; a last line that was cut off.
/// Names match whatever their case, spacing and punctuation. Every fault is an InputError with file, line and cause.
class Table {
 public:
  using Column = std::size_t;
  using Names = std::vector<std::string_view>;

  /// The header is the first row that holds one of `keys`. A file without one gets `assumed_header`, if that is given.
  Table(const std::filesystem::path& path, const Names& keys, const Names& assumed_header = {});
  Table(std::unique_ptr<std::istream> input, std::string origin, const Names& keys, const Names& assumed_header = {});
  Table(Table&&) noexcept;
  ~Table();

  /// The column with the first of `names` that the header has.
  [[nodiscard]] std::optional<Column> find(const Names& names) const;
  [[nodiscard]] Column require(const Names& names) const;

  /// Moves to the next row of data; false at the end.
  bool next();

  /// Without quotes or surrounding spaces; empty for an absent column. Valid until `next`.
  [[nodiscard]] std::string_view text(std::optional<Column> column) const;
  /// Nothing for an absent column, an empty cell, N/A, NaN or a bracketed remark such as [Not Supported].
  /// The number may be followed by `unit`.
  std::optional<double> number(std::optional<Column> column, std::string_view unit = {});
  double required_number(Column column, std::string_view unit = {});
  /// From 0 to `most`.
  std::optional<std::int64_t> count(std::optional<Column> column, std::int64_t most = INT32_MAX);

  [[noreturn]] void fail(std::string_view cause) const;
  /// "FILE, line N: COLUMN is 'VALUE', which " and then `cause`.
  [[noreturn]] void fail(Column column, std::string_view cause) const;

  [[nodiscard]] const std::string& origin() const { return origin_; }
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  /// Complete once `next` has returned false.
  [[nodiscard]] const std::vector<Warning>& warnings() const { return warnings_; }

 private:
  void find_header(const Names& keys, const Names& assumed_header);
  bool read_line();
  bool refill();
  void split_line();
  [[nodiscard]] bool is_header() const;
  [[nodiscard]] bool is_cut_off() const;

  std::unique_ptr<std::istream> input_;
  std::string origin_;
  std::string buffer_;
  std::size_t position_ = 0;
  bool after_carriage_return_ = false;

  std::string line_;
  std::string unquoted_;
  bool line_ended_ = true;
  bool row_is_waiting_ = false;
  std::int64_t line_number_ = 0;
  std::int64_t lines_ended_ = 0;
  std::vector<std::string_view> cells_;
  std::string previous_last_cell_;

  char separator_ = ',';
  std::optional<char> decimal_mark_;
  std::vector<std::string> header_;
  std::vector<Warning> warnings_;
};

}  // namespace tokwatt::recording

#include "recording/row_counts.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/json.hpp"

namespace tokwatt::recording {
namespace {

/// Enough for any last cell: a number, or a device's UUID.
std::string tail_of(const std::filesystem::path& file) {
  constexpr std::streamoff most_bytes = 512;
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  std::string tail(std::clamp<std::streamoff>(stream.tellg(), 0, most_bytes), '\0');
  stream.seekg(-std::ssize(tail), std::ios::end).read(tail.data(), std::ssize(tail));
  return tail;
}

std::string last_cell_of(const std::filesystem::path& file) {
  const std::string tail = tail_of(file);
  return tail.substr(tail.rfind(',') + 1);
}

}  // namespace

RowCount row_count_of(const std::filesystem::path& file, std::int64_t rows) {
  const std::string cell = last_cell_of(file);
  return {rows, cell.substr(0, cell.find('\n'))};
}

std::string capture_document(const Outline& outline, const RowCounts& counts) {
  Json document = parse_json(to_document(outline), "the outline");
  for (const auto& [name, count] : counts) {
    document["tables"][name] = {{"rows", count.rows}, {"last_cell", count.last_cell}};
  }
  return json_text(document, 2) + "\n";
}

RowCounts row_counts_in(std::string_view document, const std::string& origin) {
  const Json tables = parse_json(document, origin).value("tables", Json::object());
  RowCounts counts;
  try {
    for (const auto& [name, count] : tables.items()) counts[name] = {count.at("rows"), count.at("last_cell")};
  } catch (const Json::exception&) {
    throw InputError(formatted("cannot read {}: each of its tables needs rows and last_cell. Export again.", origin));
  }
  return counts;
}

std::optional<std::string> difference_from(const RowCount& written, const std::optional<std::filesystem::path>& file,
                                           std::int64_t rows_read) {
  if (!file) return "is missing";
  if (rows_read != written.rows) return formatted("has {} rows, but {} were exported", rows_read, written.rows);
  const std::string cell = last_cell_of(*file);
  if (cell != written.last_cell && written.last_cell.starts_with(cell)) return "stops inside its last row";
  return std::nullopt;
}

}  // namespace tokwatt::recording

#include "recording/integrity.hpp"

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"

namespace tokwatt::recording {
namespace {

/// CRC-32 of the fields one after another: text as its bytes, and a number as its eight.
template <typename... Fields>
std::int64_t crc_of(const Fields&... fields) {
  boost::crc_32_type crc;
  const auto add = [&]<typename Field>(const Field& field) {
    if constexpr (std::is_arithmetic_v<Field>) {
      crc.process_bytes(&field, sizeof field);
    } else {
      crc.process_bytes(field.data(), field.size());
    }
  };
  (add(fields), ...);
  return crc.checksum();
}

struct Tally {
  std::int64_t rows = 0;
  std::int64_t sum = 0;
};

/// One bit turns text into a blob, or 0 into NULL. Such a key reads the same, but misleads a search.
void expect_typed_key(const Database& database, std::int64_t is_typed) {
  if (is_typed == 0) refuse_as_damaged(database.name(), "a row's key is of the wrong type");
}

Tally tally_outline(const Database& database) {
  Statement row = database.prepare(R"sql(
    SELECT part, position, document, checksum, typeof(part) = 'text' AND typeof(position) = 'integer'
    FROM outline)sql");
  Tally tally;
  while (row.step()) {
    ++tally.rows;
    expect_typed_key(database, row.integer(4));
    if (row.is_null(3)) continue;  // of format 1; one that has lost its checksum is missed in the sum
    if (checksum_of(row.bytes(0), row.integer(1), row.bytes(2)) != row.integer(3)) {
      refuse_as_damaged(database.name(), formatted("the outline's {} {} does not match its checksum",
                                                   printable(row.bytes(0), 20), row.integer(1)));
    }
    tally.sum += row.integer(3);
  }
  return tally;
}

/// Through the index, because that is how readers find blocks, and it is a small part of the file.
Tally tally_blocks(const Database& database, std::int64_t unchecked_blocks) {
  Statement row = database.prepare(R"sql(
    SELECT id, kind, key, typeof(kind) = 'text' AND typeof(key) = 'integer'
    FROM blocks INDEXED BY blocks_by_key ORDER BY kind, key)sql");
  Tally tally;
  while (row.step()) {
    ++tally.rows;
    expect_typed_key(database, row.integer(3));
    if (row.integer(0) > unchecked_blocks) tally.sum += checksum_of({row.integer(0), row.bytes(1), row.integer(2)});
  }
  return tally;
}

void compare_tallies(const Database& database, const char* what, Tally found, Tally written) {
  if (found.rows != written.rows) {
    refuse_as_damaged(database.name(),
                      formatted("it holds {} {}, but {} were written", found.rows, what, written.rows));
  }
  if (found.sum != written.sum) {
    refuse_as_damaged(database.name(), formatted("its {} are not those that were written", what));
  }
}

}  // namespace

std::int64_t checksum_of(std::string_view part, std::int64_t position, std::string_view document) {
  return crc_of(part, position, document);
}

std::int64_t checksum_of(const BlockKey& key) { return crc_of(key.id, key.kind, key.key); }

std::int64_t checksum_of(const BlockKey& key, double last_s, std::string_view records) {
  // SQLite gives -0 back as 0.
  return crc_of(key.id, key.kind, key.key, last_s == 0 ? 0.0 : last_s, records);
}

std::int64_t check_totals(const Database& database) {
  Statement totals =
      database.prepare("SELECT outline_rows, outline_sum, blocks, block_key_sum, unchecked_blocks FROM totals");
  if (!totals.step()) refuse_as_damaged(database.name(), "its count of rows is missing");
  compare_tallies(database, "outline rows", tally_outline(database), {totals.integer(0), totals.integer(1)});
  compare_tallies(database, "blocks", tally_blocks(database, totals.integer(4)),
                  {totals.integer(2), totals.integer(3)});
  return totals.integer(2);
}

void check_length(const std::filesystem::path& file) {
  // With a log, the newest pages are not in the file yet. Closing it would also drop this process's locks on it.
  std::error_code error;
  if (std::filesystem::exists(file.string() + "-wal", error)) return;
  const std::uintmax_t bytes = std::filesystem::file_size(file, error);
  std::array<unsigned char, 100> header{};
  if (error) return;
  if (bytes < header.size()) refuse_as_damaged(file.string(), formatted("it was cut short, to {} bytes", bytes));
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(header.data()), header.size());
  if (!std::ranges::equal(std::span(header).first(6), std::string_view("SQLite"))) return;
  const std::uintmax_t page_bytes = boost::endian::load_big_u16(&header[16]);
  const std::uintmax_t whole_bytes = page_bytes * boost::endian::load_big_u32(&header[28]);
  if (bytes < whole_bytes) {
    refuse_as_damaged(file.string(), formatted("it was cut short, to {} of its {} bytes", bytes, whole_bytes));
  }
}

void refuse_as_damaged(std::string_view file, std::string_view damage) {
  throw InputError(
      formatted("{} is damaged: {}. Copy the whole folder again from where the run was made.", file, damage));
}

}  // namespace tokwatt::recording

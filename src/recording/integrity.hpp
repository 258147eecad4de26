#pragma once

#include <filesystem>

#include "recording/sqlite.hpp"

// SQLite notices little of the damage that a file can take. So each row has a checksum, which shows a change in it,
// and the table `totals` counts and sums the rows, which shows one that is missing.
namespace tokwatt::recording {

/// Where a block is filed, as the index of blocks holds it.
struct BlockKey {
  std::int64_t id = 0;
  std::string_view kind;
  std::int64_t key = 0;
};

std::int64_t checksum_of(std::string_view part, std::int64_t position, std::string_view document);
std::int64_t checksum_of(const BlockKey& key);
std::int64_t checksum_of(const BlockKey& key, double last_s, std::string_view records);

/// Checks every row of the outline, and that no block is missing or misfiled. Returns the number of blocks.
std::int64_t check_totals(const Database& database);

/// Throws InputError if the file is shorter than its own header says.
void check_length(const std::filesystem::path& file);

[[noreturn]] void refuse_as_damaged(std::string_view file, std::string_view damage);

}  // namespace tokwatt::recording

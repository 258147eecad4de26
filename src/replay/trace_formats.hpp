#pragma once

#include "recording/table.hpp"
#include "replay/json_records.hpp"
#include "replay/record.hpp"

// Each adds one file's entries to the trace, in the file's order, with their times in seconds and their parents set.
namespace tokwatt::replay {

/// A request to a record: Mooncake's format, and what Bailian and AIPerf made of it. `first` is the first record.
void add_trace_rows(JsonNode first, JsonRecords& records, const std::string& origin, Reading& reading);

/// A conversation to a record, as kv-cache-tester keeps them.
void add_trace_conversation(Record record, Reading& reading);

/// Azure's and BurstGPT's.
void add_trace_table(recording::Table table, Reading& reading);

inline constexpr int bailian_block_tokens = 16;
inline constexpr double max_trace_time_s = 1e11;

std::vector<std::int64_t> block_ids_in(const JsonNode& list);
/// The flag's, or else the record's own.
std::optional<int> take_block_tokens(Record& record, const Options& options);

}  // namespace tokwatt::replay

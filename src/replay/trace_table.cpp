#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "recording/timestamp.hpp"
#include "replay/trace_formats.hpp"
#include "replay/trace_units.hpp"

namespace tokwatt::replay {
namespace {

using recording::Table;

double time_in_row_s(Table& table, Table::Column column, const Options& options) {
  if (const std::optional<double> date_s = recording::parse_timestamp(table.text(column))) return *date_s;
  if (table.text(column).find_first_of(":/") != std::string_view::npos)
    table.fail(column, "is neither seconds nor a time with the year first, such as 2023-11-16 18:15:46.68");
  const double time = table.required_number(column);
  const double time_s = time * options.time_unit_s.value_or(unit_since_1970_s(time).value_or(1));
  if (std::abs(time_s) > max_trace_time_s) table.fail(column, "is too large for seconds. Pass --trace-time-unit.");
  return time_s;
}

}  // namespace

void add_trace_table(Table table, Reading& reading) {
  const Table::Column time = table.require({"TIMESTAMP"});
  const Table::Column input = table.require({"ContextTokens", "Request tokens", "input_length"});
  const Table::Names output_names = {"GeneratedTokens", "Response tokens", "output_length"};
  const std::optional<Table::Column> output =
      reading.options.api == load::Api::embeddings ? table.find(output_names) : table.require(output_names);
  const std::optional<Table::Column> session = table.find({"Session ID"});
  // BurstGPT's other columns only describe a request.
  const std::vector<std::optional<Table::Column>> known = {time,
                                                           input,
                                                           output,
                                                           session,
                                                           table.find({"Model"}),
                                                           table.find({"Total tokens"}),
                                                           table.find({"Log Type"}),
                                                           table.find({"Elapsed time"})};
  for (Table::Column column = 0; column < table.header().size(); ++column) {
    if (std::ranges::find(known, column) == known.end() && !table.header()[column].empty())
      reading.note_unsent(table.header()[column], Unsent::only_text);
  }

  std::vector<workload::TraceEntry>& trace = reading.contents.trace;
  std::unordered_map<std::string, std::optional<int>> last_of_session;
  while (table.next()) {
    reading.count_request();
    workload::TraceEntry entry{time_in_row_s(table, time, reading.options),
                               static_cast<int>(table.count(input, workload::max_length_tokens).value_or(0)),
                               static_cast<int>(table.count(output, workload::max_length_tokens).value_or(0))};
    entry.holds_history = reading.options.lengths_hold_history.value_or(true);
    if (const std::string id(table.text(session)); !id.empty())
      entry.parent = std::exchange(last_of_session[id], static_cast<int>(trace.size()));
    trace.push_back(std::move(entry));
  }
  std::ranges::copy(table.warnings(), std::back_inserter(reading.contents.warnings));
}

}  // namespace tokwatt::replay

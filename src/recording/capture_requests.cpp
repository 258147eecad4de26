#include <algorithm>
#include <charconv>

#include "base/format.hpp"
#include "recording/capture.hpp"
#include "recording/csv_writer.hpp"
#include "recording/request_columns.hpp"

namespace tokwatt::recording {
namespace {

constexpr std::size_t max_capture_levels = 1000;

struct Arrival {
  double due_s = 0;
  double over_s = 0;
  double rate = 0;  ///< these two are 0 where the row gives none
  int concurrency = 0;
  int exported_level = 0;
};

std::vector<Arrival> read_arrivals(Table table) {
  const Table::Column due = table.require({"arrival_s"});
  const Table::Column done = table.require({"done_s"});
  const OptionalColumn rate = table.find({"offered_rate"});
  const OptionalColumn concurrency = table.find({"concurrency"});
  const OptionalColumn level = table.find({"level"});
  std::vector<Arrival> arrivals;
  while (std::ssize(arrivals) < max_capture_rows && table.next()) {
    const double due_s = required_time_s(table, due);
    arrivals.push_back({.due_s = due_s,
                        .over_s = time_s(table, done).value_or(due_s),
                        .rate = table.text(rate) == "inf" ? 0 : table.number(rate).value_or(0),
                        .concurrency = static_cast<int>(table.count(concurrency).value_or(0)),
                        .exported_level = static_cast<int>(table.count(level).value_or(0))});
    if (arrivals.back().rate < 0) table.fail(*rate, "is negative.");
  }
  if (arrivals.empty()) throw InputError(formatted("{} holds no requests.", table.origin()));
  std::ranges::stable_sort(arrivals, {}, &Arrival::due_s);
  return arrivals;
}

/// Time 0 is where traffic starts, unless the first request is before it or too long after it for chance.
double traffic_start_s(const Level& first, std::size_t requests) {
  const double mean_gap_s = (*first.stop_s - first.start_s) / static_cast<double>(requests);
  return first.start_s >= 0 && first.start_s < 1 + 10 * mean_gap_s ? 0 : first.start_s;
}

/// The level that an export names, or else the one that was running at the time.
int level_of(Table& table, OptionalColumn column, double time_s, const Capture& capture) {
  const std::vector<Level>& levels = capture.outline.levels;
  if (capture.outline_given && column) {
    const int index = static_cast<int>(table.count(column).value_or(-1));
    if (std::ranges::binary_search(levels, index, {}, &Level::index)) return index;
    table.fail(*column, formatted("is no level of {}.", outline_file_name));
  }
  if (levels.empty()) table.fail(formatted("{} lists no level for this row.", outline_file_name));
  const auto next = std::ranges::upper_bound(levels, time_s, {}, &Level::start_s);
  return (next == levels.begin() ? next : next - 1)->index;
}

/// As Python, JSON and spreadsheets write no and nothing.
bool is_false(std::string_view text) {
  constexpr std::array<std::string_view, 6> spellings{"0", "false", "no", "none", "null", "nan"};
  return std::ranges::count(spellings, lower_case(text)) > 0;
}

Outcome outcome_of(const Table& table, OptionalColumn column, OptionalColumn success, const Request& request) {
  if (table.text(column).empty()) {
    if (is_false(table.text(success)) || !request.error.empty() || request.http_status >= 300) return Outcome::failed;
    if (!request.done_s) return Outcome::unfinished;
    return request.output_tokens == 0 ? Outcome::empty : Outcome::ok;
  }
  const auto found = std::ranges::find(outcome_names, lower_case(table.text(column)));
  if (found == outcome_names.end()) table.fail(*column, "is not ok, failed, empty or unfinished.");
  return static_cast<Outcome>(found - outcome_names.begin());
}

/// "700x12 701x3": buckets and their counts.
Gaps gaps_of(const Table& table, OptionalColumn column) {
  std::vector<GapCount> gaps;
  const std::string_view text = table.text(column);
  gaps.reserve(std::ranges::count(text, 'x'));
  const char* const end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    GapCount& gap = gaps.emplace_back();
    auto read = std::from_chars(at + (*at == ' ' ? 1 : 0), end, gap.bucket);
    const bool has_bucket = read.ec == std::errc() && read.ptr != end && *read.ptr == 'x';
    if (has_bucket) read = std::from_chars(read.ptr + 1, end, gap.count);
    if (!has_bucket || read.ec != std::errc()) table.fail(*column, "is not a list of BUCKETxCOUNT.");
    at = read.ptr;
  }
  return Gaps::of(gaps);
}

void check(const Table& table, const Request& request) {
  constexpr double rounding_s = 1e-3;
  const double first_s = request.first_token_s.value_or(request.due_s);
  if (first_s < request.due_s - rounding_s || request.done_s.value_or(first_s) < first_s - rounding_s) {
    table.fail("arrival_s, first_token_s and done_s are out of order. Each is a time on one clock, not a duration.");
  }
  if (request.outcome == Outcome::ok && !(request.done_s && (request.output_tokens || request.chunks))) {
    table.fail("a request that succeeded needs done_s and output_tokens. Mark a failure in a column named outcome.");
  }
}

template <typename Columns>
std::vector<OptionalColumn> find_all(const Table& table, const Columns& columns) {
  std::vector<OptionalColumn> found;
  found.reserve(columns.size());
  for (const auto& column : columns) found.push_back(table.find({column.name}));
  return found;
}

}  // namespace

std::vector<Level> find_levels(Table table) {
  const std::string origin = table.origin();
  const std::vector<Arrival> arrivals = read_arrivals(std::move(table));
  const auto load_of = [](const Arrival& row) { return std::tuple(row.rate, row.concurrency, row.exported_level); };
  std::vector<Level> levels;
  for (auto from = arrivals.begin(), to = from; from != arrivals.end(); from = to) {
    to = std::find_if(from, arrivals.end(), [&](const Arrival& row) { return load_of(row) != load_of(*from); });
    const int index = static_cast<int>(levels.size());
    Level level{.index = index,
                .step = index,
                .arm = index == 0 ? Arm::cold : Arm::warm,
                .start_s = from->due_s,
                .ending = Ending::requests,
                .stop_s = (to - 1)->due_s,
                .drained_s = std::ranges::max_element(from, to, {}, &Arrival::over_s)->over_s};
    if (from->rate > 0) level.traffic = {.rate = from->rate, .burstiness = 1};
    if (from->concurrency > 0) level.traffic.concurrency = from->concurrency;
    if (index == 0) level.start_s = traffic_start_s(level, to - from);
    levels.push_back(level);
    if (levels.size() > max_capture_levels) {
      throw InputError(formatted("{}: offered_rate changes more than {} times. It must hold each level's set rate.",
                                 origin, max_capture_levels));
    }
  }
  return levels;
}

double import_requests(Table table, Capture& capture) {
  const Table::Column due = table.require({"arrival_s"});
  const OptionalColumn first_token = table.find({"first_token_s"});
  const Table::Column done = table.require({"done_s"});
  const Table::Column tokens = table.require({"output_tokens"});
  const std::vector<OptionalColumn> times = find_all(table, further_time_columns);
  const std::vector<OptionalColumn> counts = find_all(table, further_count_columns);
  const OptionalColumn level = table.find({"level"});
  const OptionalColumn outcome = table.find({"outcome"});
  const OptionalColumn success = table.find({"success"});
  const OptionalColumn retried = table.find({"retried"});
  const OptionalColumn outgrown = table.find({"outgrown"});
  const OptionalColumn error = table.find({"error"});
  const OptionalColumn gaps = table.find({"chunk_gaps"});
  const OptionalColumn simulated = table.find({"simulated"});
  const bool has_last_token = table.find({"last_token_s"}).has_value();

  double total_tokens = 0;
  std::int64_t id = 0;
  capture.read_rows(table, [&] {
    Request& request = capture.batch.requests.emplace_back();
    request.id = id++;
    request.due_s = required_time_s(table, due);
    request.level = level_of(table, level, request.due_s, capture);
    request.first_token_s = time_s(table, first_token);
    request.done_s = time_s(table, done);
    request.output_tokens = table.count(tokens);
    for (std::size_t at = 0; at < times.size(); ++at)
      request.*further_time_columns[at].field = time_s(table, times[at]);
    for (std::size_t at = 0; at < counts.size(); ++at)
      request.*further_count_columns[at].field = table.count(counts[at]);
    if (!has_last_token && request.output_tokens > 0) request.last_token_s = request.done_s;
    request.retried = table.count(retried, 1) == 1;
    request.outgrown = table.count(outgrown, 1) == 1;
    request.error = capture.outline_given ? unguarded_csv_text(table.text(error)) : plain_text(table, error);
    if (!capture.outline_given && is_false(request.error)) request.error.clear();
    request.gaps = gaps_of(table, gaps);
    request.outcome = outcome_of(table, outcome, success, request);
    if (!capture.outline_given) check(table, request);
    if (table.count(simulated, 1) == 1) capture.outline.info.simulated = true;
    total_tokens += output_tokens(request);
  });
  return total_tokens;
}

void import_tokens(Table table, double tokens_in_requests, Capture& capture) {
  const Table::Column start = table.require({"bin_start_s"});
  const Table::Column received = table.require({"tokens_received"});
  const OptionalColumn level = table.find({"level"});
  double total = 0;
  capture.read_rows(table, [&] {
    const double start_s = required_time_s(table, start);
    const double tokens = table.required_number(received);
    if (std::abs(tokens) > 1e12) table.fail(received, "is too large for a count of tokens.");
    capture.batch.tokens.push_back({.level = level_of(table, level, start_s + token_bin_s / 2, capture),
                                    .bin = std::llround(start_s / token_bin_s),
                                    .tokens = tokens});
    total += tokens;
  });
  if (capture.outline_given) return;
  // Requests that broke off can explain more tokens here than there. Nothing explains fewer.
  capture.outline.tokens_recorded = total >= 0.99 * tokens_in_requests;
  if (total > 1.25 * tokens_in_requests) {
    for (const Level& affected : capture.outline.levels) {
      capture.outline.events.push_back({affected.start_s, affected.index, "token_files_disagree",
                                        "tokens.csv holds far more tokens than requests.csv, so one of them is wrong.",
                                        true});
    }
  }
  if (std::abs(total - tokens_in_requests) > 0.01 * tokens_in_requests) {
    capture.warnings.push_back(
        {"token_files_disagree",
         formatted("{} holds {:.0f} tokens, but the requests hold {:.0f}.{}", table.origin(), total, tokens_in_requests,
                   capture.outline.tokens_recorded ? "" : " It looks incomplete and was left out.")});
  }
}

void import_metrics(Table table, Capture& capture) {
  const Table::Column time = table.require({"time_s"});
  const Table::Column name = table.require({"name"});
  const Table::Column value = table.require({"value"});
  capture.read_rows(table, [&] {
    capture.batch.metrics.push_back(
        {required_time_s(table, time), std::string(plain_text(table, name)), table.required_number(value)});
  });
}

}  // namespace tokwatt::recording

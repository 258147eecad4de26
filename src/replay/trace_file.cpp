#include <algorithm>
#include <istream>
#include <numeric>

#include "base/files.hpp"
#include "base/format.hpp"
#include "recording/text_file.hpp"
#include "replay/files.hpp"
#include "replay/trace_formats.hpp"

namespace tokwatt::replay {
namespace {

using workload::TraceEntry;

constexpr double long_pause_s = 1800;

void add_trace_file(std::unique_ptr<std::istream> input, const std::string& origin, Reading& reading) {
  JsonRecords records(*input, origin, reading.contents.warnings);
  if (!records.is_json()) return add_trace_table({std::move(input), origin, {"TIMESTAMP"}}, reading);
  JsonNode object = records.next();
  if (object && !object["requests"].is_list()) return add_trace_rows(object, records, origin, reading);
  for (; object; object = records.next()) add_trace_conversation({object, records.place()}, reading);
}

/// The places of the entries, each after its parent's. Throws InputError if some wait for each other.
std::vector<int> parents_first(const std::vector<TraceEntry>& trace, const std::string& origin) {
  enum class State : char { unseen, on_the_way, placed };
  std::vector<State> states(trace.size());
  std::vector<int> order;
  for (int place = 0; place < std::ssize(trace); ++place) {
    const auto known = std::ssize(order);
    std::optional<int> next = place;
    for (; next && states[*next] == State::unseen; next = trace[*next].parent) {
      states[*next] = State::on_the_way;
      order.push_back(*next);
    }
    if (next && states[*next] == State::on_the_way) {
      throw InputError(formatted("record {} of {} is its own ancestor by `parent_chat_id`, so it can never be sent.",
                                 *next + 1, origin));
    }
    std::reverse(order.begin() + known, order.end());
    for (auto added = order.begin() + known; added != order.end(); ++added) states[*added] = State::placed;
  }
  return order;
}

/// Keeps each entry no earlier than its parent, and no longer after it than the flag allows.
void settle_pauses(std::vector<TraceEntry>& trace, const std::vector<int>& order, Reading& reading) {
  const double most_s = reading.options.longest_pause_s.value_or(HUGE_VAL);
  std::vector<double> cut_s(trace.size());
  double longest_s = 0;
  for (const int place : order) {
    TraceEntry& entry = trace[place];
    if (!entry.parent) continue;
    const double parent_s = trace[*entry.parent].time_s;
    const double pause_s = std::max(0.0, entry.time_s - cut_s[*entry.parent] - parent_s);
    const double time_s = parent_s + std::min(pause_s, most_s);
    cut_s[place] = std::max(0.0, std::exchange(entry.time_s, time_s) - time_s);
    longest_s = std::max({longest_s, pause_s, entry.think_s.value_or(0)});
    if (entry.think_s) entry.think_s = std::min(*entry.think_s, most_s);
  }
  if (longest_s < long_pause_s || reading.options.longest_pause_s) return;
  reading.warn("trace_long_pauses",
               formatted("Conversations in {} pause for up to {:.3g} h. --trace-max-pause shortens "
                         "such pauses, and --think-time replaces all.",
                         reading.origin, longest_s / 3600));
}

void put_in_time_order(std::vector<TraceEntry>& trace, std::vector<int> order) {
  std::ranges::stable_sort(order, {}, [&](int place) { return trace[place].time_s; });
  std::vector<int> new_places(trace.size());
  std::vector<TraceEntry> sorted;
  sorted.reserve(trace.size());
  for (const int place : order) {
    new_places[place] = static_cast<int>(sorted.size());
    TraceEntry& entry = sorted.emplace_back(std::move(trace[place]));
    if (entry.parent) entry.parent = new_places[*entry.parent];
  }
  trace = std::move(sorted);
}

Contents finish_trace(Reading& reading) {
  std::vector<TraceEntry>& trace = reading.contents.trace;
  const bool embeds = reading.options.api == load::Api::embeddings;
  for (TraceEntry& entry : trace) {
    if (!embeds) break;
    entry.parent.reset();
    entry.output_tokens = 0;
  }
  const std::vector<int> order = parents_first(trace, reading.origin);
  settle_pauses(trace, order, reading);
  put_in_time_order(trace, order);
  std::vector<bool> lacks_tokens;
  for (const TraceEntry& entry : trace)
    lacks_tokens.push_back(entry.input_tokens == 0 || (entry.output_tokens == 0 && !embeds));
  reading.note_left_out(workload::leave_out(trace, lacks_tokens), lacks_tokens.size(),
                        "have no input or no output tokens");
  const double first_s = trace.front().time_s;
  for (TraceEntry& entry : trace) entry.time_s -= first_s;
  return reading.finish();
}

std::vector<std::filesystem::path> trace_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::uintmax_t bytes = 0;
  std::error_code error;
  for (const auto& item : std::filesystem::directory_iterator(folder, error)) {
    const std::string extension = lower_case(item.path().extension().string());
    // macOS leaves a ._NAME.json beside each file that it copies.
    if ((extension != ".json" && extension != ".jsonl") || item.path().filename().string().starts_with('.')) continue;
    if (!item.is_regular_file(error)) continue;
    files.push_back(item.path());
    bytes += item.file_size(error);
  }
  if (files.empty()) throw InputError(formatted("found no .json or .jsonl file in the folder {}.", folder.string()));
  if (bytes > max_file_bytes)
    throw InputError(
        formatted("the files in {} pass the limit of {} MiB. Keep fewer.", folder.string(), max_file_bytes / mebibyte));
  std::ranges::sort(files);
  return files;
}

}  // namespace

Contents read_trace(std::unique_ptr<std::istream> input, const std::string& origin, const Options& options) {
  Reading reading(origin, options);
  add_trace_file(std::move(input), origin, reading);
  return finish_trace(reading);
}

Contents read_trace_at(const std::filesystem::path& path, const Options& options) {
  std::error_code ignored;
  if (!is_directory(path, ignored)) return read_trace(recording::open_text_file(path), path.string(), options);
  Reading reading(path.string(), options);
  reading.folder = path;
  for (const std::filesystem::path& file : trace_files_in(path))
    add_trace_file(recording::open_text_file(file), printable(file.string()), reading);
  return finish_trace(reading);
}

}  // namespace tokwatt::replay

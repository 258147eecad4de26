#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/format.hpp"
#include "base/values.hpp"
#include "recording/timestamp.hpp"
#include "replay/logged_request.hpp"
#include "replay/request_fields.hpp"
#include "replay/trace_formats.hpp"
#include "replay/trace_units.hpp"

namespace tokwatt::replay {
namespace {

using workload::TraceEntry;

/// The rows of one file. What their numbers mean is settled when all have been read.
class Rows {
 public:
  Rows(std::string origin, Reading& reading)
      : origin_(std::move(origin)), reading_(&reading), trace_(&reading.contents.trace), first_(trace_->size()) {}

  void add(Record record) {
    TraceEntry entry;
    const bool timed = take_time(entry, record);
    take_links(entry, record);
    const std::optional<bool> holds_history = take_history_mode(record);
    open_envelopes(record, *reading_);
    const JsonNode length = record.take({"input_length", "input_len", "input_tokens", "prompt_tokens"});
    if (length) {
      take_lengths(entry, length, record);
    } else if (holds_prompt(record)) {
      take_words(entry, holds_history, record);
    } else {
      record.refuse("a trace's record needs `input_length`, or a `prompt`, `text_input` or `messages` to send.");
    }
    if (!timed && !entry.parent && untimed_start_.empty()) untimed_start_ = record.place();
    rows_.push_back({timed, entry.prompt ? entry.holds_history : holds_history});
    trace_->push_back(std::move(entry));
  }

  void settle() {
    link_chats();
    settle_times();
    settle_history();
    if (!sized_) {
      const int tokens = block_tokens_of(entries(), bailian_ ? bailian_block_tokens : workload::trace_block_tokens,
                                         origin_, *reading_);
      for (TraceEntry& entry : entries()) entry.block_tokens = tokens;
    }
  }

 private:
  struct Row {
    bool timed = false;
    std::optional<bool> holds_history;
  };

  [[nodiscard]] std::span<TraceEntry> entries() const { return std::span(*trace_).subspan(first_); }
  [[nodiscard]] int next_place() const { return static_cast<int>(trace_->size()); }

  bool take_time(TraceEntry& entry, Record& record) {
    const JsonNode time = record.take({"timestamp", "timestamp_ms", "timestamp_s"});
    if (!time) return false;
    const std::optional<double> date_s = time.string() ? recording::parse_timestamp(time.text()) : std::nullopt;
    const std::optional<double> number = time.string() ? parse_number(time.text()) : time.number();
    if (!date_s && !number)
      time.refuse("it takes a number, or a time with the year first, such as 2023-11-16T18:15:46Z.");
    entry.time_s = date_s ? *date_s : *number;
    std::optional<double> unit_s = reading_->options.time_unit_s;
    if (date_s || time.key() != "timestamp") unit_s = date_s || time.key() == "timestamp_s" ? 1 : 1e-3;
    if (!unit_s) unit_s = unit_since_1970_s(entry.time_s);
    if (std::exchange(any_timed_, true) && unit_s != unit_s_)
      time.refuse("this time is of another kind than those before it. Give all as dates, or as numbers of one unit.");
    unit_s_ = unit_s;
    if (std::abs(entry.time_s) * unit_s.value_or(1) > max_trace_time_s)
      time.refuse("it is too large. Pass --trace-time-unit.");
    return true;
  }

  void take_links(TraceEntry& entry, Record& record) {
    if (const JsonNode session = record.take({"session_id", "conversation_id"})) {
      const auto [last, begins] = sessions_.try_emplace(id_in(session), next_place());
      if (!begins) entry.parent = std::exchange(last->second, next_place());
    }
    const JsonNode chat = record.take({"chat_id"});
    const JsonNode parent = record.take({"parent_chat_id"});
    if (parent && id_in(parent) != "-1" && !id_in(parent).empty()) {
      const auto known = chats_.find(id_in(parent));
      if (known != chats_.end()) {
        entry.parent = known->second;
      } else {
        orphans_.emplace_back(next_place(), id_in(parent));
      }
    }
    if (chat) chats_[id_in(chat)] = next_place();
    if (chat || parent) {
      bailian_ = true;
      record.take({"turn"});
    }
    if (const JsonNode type = record.take({"type"}); type && type.text() != "text" && type.text() != "mooncake_trace")
      reading_->note_unsent("type", Unsent::only_text);
    if (const std::optional<double> delay = duration_in(record.take({"delay"}))) {
      entry.think_s = *delay * reading_->options.time_unit_s.value_or(1e-3);
      if (*delay > 0 && !entry.parent) reading_->note_unsent("delay", Unsent::no_parent);
    }
  }

  void take_lengths(TraceEntry& entry, const JsonNode& length, Record& record) {
    reading_->count_request();
    entry.input_tokens = *tokens_in(length);
    entry.output_tokens = take_output_tokens(record, *reading_).value_or(reading_->options.output_tokens);
    entry.blocks = block_ids_in(record.take({"hash_ids"}));
    if (const std::optional<int> tokens = take_block_tokens(record, reading_->options)) {
      entry.block_tokens = *tokens;
      sized_ = true;
    } else if (sized_) {
      entry.block_tokens = trace_->back().block_tokens;
    }
    record.note_rest(*reading_);
  }

  void take_words(TraceEntry& entry, std::optional<bool> holds_history, Record& record) {
    if (const JsonNode list = record.peek({"conversations", "conversation", "turns"}); list.is_list())
      list.refuse("this is a whole conversation, with no times to replay. Pass the file as --dataset-path.");
    if (record.take({"hash_ids"})) reading_->note_unsent("hash_ids", Unsent::outranked);
    std::vector<workload::DatasetPrompt>& prompts = reading_->contents.prompts;
    workload::DatasetPrompt prompt = take_request(record, *reading_);
    entry.holds_history = prompt.holds_history = holds_history.value_or(prompt.holds_history);
    if (entry.parent && (*trace_)[*entry.parent].prompt) follow_on(prompt, prompts[*(*trace_)[*entry.parent].prompt]);
    entry.input_tokens = prompt.empty() ? 0 : 1 + static_cast<int>(prompt.bytes() / workload::usual_bytes_per_token);
    entry.output_tokens = prompt.output_tokens.value_or(reading_->options.output_tokens);
    entry.prompt = static_cast<int>(prompts.size());
    prompts.push_back(std::move(prompt));
  }

  /// A parent may stand later in the file, or before the part of the log that was kept.
  void link_chats() {
    for (const auto& [place, parent] : orphans_) {
      if (const auto known = chats_.find(parent); known != chats_.end()) {
        (*trace_)[place].parent = known->second;
      } else {
        reading_->note_unsent("parent_chat_id", Unsent::no_parent);
      }
    }
  }

  void settle_times() {
    if (any_timed_ && !untimed_start_.empty())
      throw InputError(untimed_start_ + ": this record has no `timestamp` and follows no other, but others have one.");
    if (!any_timed_) {
      reading_->warn("trace_without_times",
                     formatted("{} has no `timestamp`. Without --rate or --concurrency, all that "
                               "follows no other request is sent at once.",
                               origin_));
    }
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      TraceEntry& entry = entries()[row];
      if (!rows_[row].timed && entry.parent) entry.time_s = (*trace_)[*entry.parent].time_s;
    }
    if (!unit_s_) unit_s_ = bailian_ ? 1 : mooncake_unit_s(entries(), origin_, *reading_);
    for (TraceEntry& entry : entries()) entry.time_s *= *unit_s_;
  }

  /// To AIPerf a session's later lengths are of new tokens alone. Logs often give whole prompts, and their ids show it.
  void settle_history() {
    std::size_t unsaid = 0;
    std::size_t repeating = 0;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const TraceEntry& entry = entries()[row];
      if (!entry.parent || rows_[row].holds_history) continue;
      const std::vector<std::int64_t>& earlier = (*trace_)[*entry.parent].blocks;
      ++unsaid;
      repeating += !entry.blocks.empty() && !earlier.empty() && entry.blocks.front() == earlier.front() ? 1 : 0;
    }
    const std::optional<bool> told = reading_->options.lengths_hold_history;
    const bool whole = bailian_ || 2 * repeating > unsaid;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      TraceEntry& entry = entries()[row];
      if (!entry.prompt) entry.holds_history = told.value_or(rows_[row].holds_history.value_or(whole));
    }
    if (unsaid == 0 || told || bailian_) return;
    reading_->warn(
        "trace_lengths",
        formatted("{} does not say what `input_length` counts in a session's later turns. It is taken as {}. "
                  "--trace-lengths whole or new settles it.",
                  origin_,
                  whole ? "the whole prompt, since their `hash_ids` begin as the turn before does"
                        : "the new tokens, which follow the earlier prompts and answers, as in AIPerf"));
  }

  std::string origin_;
  Reading* reading_;
  std::vector<TraceEntry>* trace_;
  std::size_t first_;
  std::vector<Row> rows_;
  std::unordered_map<std::string, int> sessions_;  ///< the last entry of each
  std::unordered_map<std::string, int> chats_;
  std::vector<std::pair<int, std::string>> orphans_;
  std::optional<double> unit_s_;
  std::string untimed_start_;  ///< the place of the first request that has neither a time nor a parent
  bool any_timed_ = false;
  bool bailian_ = false;
  bool sized_ = false;
};

}  // namespace

std::vector<std::int64_t> block_ids_in(const JsonNode& list) {
  std::vector<std::int64_t> ids;
  if (!list) return ids;
  const Json one = list.is_list() ? Json() : Json::array({*list.json()});
  const Json& blocks = list.is_list() ? *list.json() : one;
  ids.reserve(blocks.size());
  for (const Json& block : blocks) {
    const double id = block.is_number() ? block.get<double>() : 0.5;
    if (block.is_string()) {
      ids.push_back(static_cast<std::int64_t>(std::hash<std::string>()(block.get_ref<const std::string&>())));
    } else if (block.is_number_integer() || (id == std::floor(id) && std::abs(id) <= 0x1p53)) {
      ids.push_back(block.get<std::int64_t>());
    } else {
      list.refuse("`hash_ids` must be a list of whole numbers or of strings.");
    }
  }
  return ids;
}

std::optional<int> take_block_tokens(Record& record, const Options& options) {
  const JsonNode size = record.take({"block_size"});
  if (options.block_tokens || !size) return options.block_tokens;
  return size.as(whole_number_for, Range{1, workload::max_length_tokens});
}

void add_trace_rows(JsonNode first, JsonRecords& records, const std::string& origin, Reading& reading) {
  Rows rows(origin, reading);
  for (JsonNode object = std::move(first); object; object = records.next()) rows.add({object, records.place()});
  rows.settle();
}

}  // namespace tokwatt::replay

#include "load/workload_files.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <istream>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/values.hpp"
#include "load/context_fit.hpp"
#include "load/json_records.hpp"
#include "recording/table.hpp"
#include "recording/timestamp.hpp"

namespace tokwatt::load {
namespace {

constexpr double max_trace_time_s = 1e11;

std::string too_many() {
  return formatted("the file passes the limit of {} requests. Cut out the part to replay", max_file_requests);
}

/// The inside of the JSON string; empty for anything else.
std::string inside(const JsonNode& text) {
  if (!text || !text.json()->is_string()) return {};
  const std::string quoted = json_text(*text.json(), -1);
  return quoted.substr(1, quoted.size() - 2);
}

std::optional<int> tokens_in(const JsonNode& count) {
  return count ? std::optional(count.as(whole_number_for, Range{0, workload::max_length_tokens})) : std::nullopt;
}

/// The first question and the size of its answer.
workload::DatasetPrompt from_conversation(const std::vector<JsonNode>& turns) {
  const auto said = [](const JsonNode& turn) { return inside(turn.first_of({"value", "content"})); };
  const auto asks = [](const JsonNode& turn) {
    const std::string speaker = turn.first_of({"from", "role"}).text();
    return speaker.empty() || strcasestr(speaker.c_str(), "human") != nullptr ||
           strcasestr(speaker.c_str(), "user") != nullptr;
  };
  const auto question = std::find_if(turns.begin(), turns.end(), asks);
  if (turns.end() - question < 2) return {};
  const auto answer_bytes = static_cast<int>(said(*(question + 1)).size());
  if (answer_bytes == 0) return {};
  return {.text = said(*question),
          .output_tokens = static_cast<int>(std::ceil(answer_bytes / usual_bytes_per_token)),
          .answer_bytes = answer_bytes};
}

workload::DatasetPrompt from_messages(const std::vector<JsonNode>& messages) {
  const JsonNode& first = messages.front();
  workload::DatasetPrompt prompt{.text = inside(first["content"]), .role = inside(first["role"])};
  if (prompt.text.empty() || prompt.role.empty())
    first.refuse("the first message needs a role, and text as its content.");
  for (auto later = messages.begin() + 1; later != messages.end(); ++later)
    prompt.messages += "," + json_text(*later->json(), -1);
  return prompt;
}

workload::DatasetPrompt prompt_in(const JsonNode& record) {
  const JsonNode turns = record.first_of({"conversations", "conversation"});
  if (turns.is_list()) return from_conversation(turns.children());
  const JsonNode messages = record["messages"];
  const JsonNode text = record.first_of({"prompt", "text", "text_input"});
  workload::DatasetPrompt prompt;
  if (messages.is_list() && !messages.json()->empty()) {
    prompt = from_messages(messages.children());
  } else if (text.string()) {
    prompt.text = inside(text);
  } else {
    record.refuse("the record has no `prompt` string, `messages` list or `conversations` list.");
  }
  prompt.output_tokens = tokens_in(record.first_of({"output_tokens", "output_len", "output_length", "max_tokens"}));
  return prompt.output_tokens == 0 ? workload::DatasetPrompt{} : prompt;
}

std::int64_t block_id(const JsonNode& block) {
  const double id = block.number().value_or(0.5);
  if (!block.json()->is_number_integer() && (id != std::floor(id) || std::abs(id) > 0x1p53))
    block.refuse("`hash_ids` must be a list of whole numbers.");
  return block.json()->get<std::int64_t>();
}

std::vector<workload::TraceEntry> read_mooncake(JsonRecords& records) {
  std::vector<workload::TraceEntry> trace;
  while (const JsonNode record = records.next()) {
    const std::optional<double> time_ms = record["timestamp"].number();
    const std::optional<int> input = tokens_in(record["input_length"]);
    const std::optional<int> output = tokens_in(record["output_length"]);
    if (!time_ms || !input || !output) {
      record.refuse("a Mooncake record needs the numbers `timestamp`, `input_length` and `output_length`.");
    }
    if (trace.size() == max_file_requests) record.refuse(too_many() + ".");
    workload::TraceEntry& entry = trace.emplace_back(workload::TraceEntry{*time_ms / 1000, *input, *output});
    if (std::abs(entry.time_s) > max_trace_time_s) record.refuse("`timestamp` is too large for milliseconds.");
    for (const JsonNode& block : record["hash_ids"].items()) entry.blocks.push_back(block_id(block));
  }
  return trace;
}

std::vector<workload::TraceEntry> read_table(recording::Table table, std::vector<Warning>& warnings) {
  const auto time = table.require({"TIMESTAMP"});
  const auto input = table.require({"ContextTokens", "Request tokens", "input_length"});
  const auto output = table.require({"GeneratedTokens", "Response tokens", "output_length"});
  std::vector<workload::TraceEntry> trace;
  while (table.next()) {
    if (trace.size() == max_file_requests) table.fail(too_many());
    std::optional<double> time_s = recording::parse_timestamp(table.text(time));
    if (!time_s && table.text(time).find_first_of(":/") != std::string_view::npos) {
      table.fail(time, "is neither seconds nor a time with the year first, such as 2023-11-16 18:15:46.68");
    }
    if (!time_s) time_s = table.required_number(time);
    if (std::abs(*time_s) > max_trace_time_s) table.fail(time, "is too large for seconds");
    trace.push_back({*time_s, static_cast<int>(table.count(input, workload::max_length_tokens).value_or(0)),
                     static_cast<int>(table.count(output, workload::max_length_tokens).value_or(0))});
  }
  warnings.insert(warnings.end(), table.warnings().begin(), table.warnings().end());
  return trace;
}

template <typename Item, typename Unusable>
void leave_out(std::vector<Item>& items, Unusable unusable, const char* why, const std::string& origin,
               std::vector<Warning>& warnings) {
  const std::size_t all = items.size();
  const std::size_t left_out = std::erase_if(items, unusable);
  if (all == 0) throw InputError(formatted("{} holds no request.", origin));
  if (items.empty()) throw InputError(formatted("all {} requests in {} {}.", all, origin, why));
  if (left_out > 0) {
    warnings.push_back({"requests_left_out",
                        formatted("{} of the {} requests in {} {}, and are left out.", left_out, all, origin, why)});
  }
}

}  // namespace

std::vector<workload::DatasetPrompt> read_dataset(std::istream& input, const std::string& origin,
                                                  std::vector<Warning>& warnings) {
  JsonRecords records(input, origin, warnings);
  std::vector<workload::DatasetPrompt> dataset;
  while (const JsonNode record = records.next()) {
    if (dataset.size() == max_file_requests) record.refuse(too_many() + ".");
    dataset.push_back(prompt_in(record));
  }
  leave_out(
      dataset, [](const workload::DatasetPrompt& prompt) { return prompt.text.empty(); }, "have no prompt or no answer",
      origin, warnings);
  return dataset;
}

std::vector<workload::TraceEntry> read_trace(std::unique_ptr<std::istream> input, const std::string& origin,
                                             std::vector<Warning>& warnings) {
  JsonRecords records(*input, origin, warnings);
  std::vector<workload::TraceEntry> trace =
      records.is_json() ? read_mooncake(records) : read_table({std::move(input), origin, {"TIMESTAMP"}}, warnings);
  const auto lacks_tokens = [](const workload::TraceEntry& entry) {
    return entry.input_tokens == 0 || entry.output_tokens == 0;
  };
  leave_out(trace, lacks_tokens, "have no input or no output tokens", origin, warnings);
  std::stable_sort(trace.begin(), trace.end(),
                   [](const workload::TraceEntry& a, const workload::TraceEntry& b) { return a.time_s < b.time_s; });
  const double first_s = trace.front().time_s;
  for (workload::TraceEntry& entry : trace) entry.time_s -= first_s;
  return trace;
}

}  // namespace tokwatt::load

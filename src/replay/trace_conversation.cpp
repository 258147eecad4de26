#include <algorithm>

#include "replay/trace_formats.hpp"
#include "replay/trace_units.hpp"
#include "stats/random.hpp"

namespace tokwatt::replay {
namespace {

constexpr int conversation_block_tokens = 64;

/// What the requests of a conversation, or of one of its subagents, have in common.
struct Thread {
  double start_s = 0;
  std::optional<int> parent;
  bool branches = false;
  std::uint64_t id_offset = 0;  ///< keeps its blocks apart from those that have the same ids elsewhere
  bool offset_for_each_agent = false;
};

std::uint64_t new_id_offset(const Reading& reading) { return stats::mix_seed(reading.contents.trace.size(), 1); }

/// These describe what the lengths, ids and times already hold.
void drop_notes(Record& record) {
  while (record.take({"type", "model", "models", "input_types", "output_types", "stop", "api_time", "think_time",
                      "ttft", "tool_tokens", "system_tokens", "totals", "agent_id", "subagent_type", "duration_ms",
                      "total_tokens", "tool_use_count", "status"})) {
  }
}

void add_thread(const JsonNode& requests, Thread thread, const std::string& place, Reading& reading) {
  std::vector<workload::TraceEntry>& trace = reading.contents.trace;
  const double unit_s = reading.options.time_unit_s.value_or(1);
  for (const JsonNode& item : requests.children()) {
    Record request(item, place);
    const std::optional<double> time = duration_in(request.take({"t"}));
    if (!time) request.refuse("a request needs `t`, its time in seconds.");
    const double time_s = thread.start_s + *time * unit_s;
    if (const JsonNode inner = request.take({"requests"})) {
      // A subagent's times count from its start, or in some copies from the conversation's.
      const bool own_clock = inner.children().empty() || inner.children().front()["t"].number() < *time;
      Thread agent{own_clock ? time_s : thread.start_s, thread.parent, true, thread.id_offset,
                   thread.offset_for_each_agent};
      if (thread.offset_for_each_agent) agent.id_offset = stats::mix_seed(new_id_offset(reading), 2);
      add_thread(inner, agent, place, reading);
    } else {
      reading.count_request();
      const std::optional<int> input = tokens_in(request.take({"in"}));
      const std::optional<int> output = tokens_in(request.take({"out"}));
      if (!input || !output) request.refuse("a request needs `in` and `out`, its lengths in tokens.");
      std::vector<std::int64_t> blocks = block_ids_in(request.take({"hash_ids"}));
      for (std::int64_t& block : blocks) block = static_cast<std::int64_t>(block + thread.id_offset);
      trace.push_back({.time_s = time_s,
                       .input_tokens = *input,
                       .output_tokens = *output,
                       .blocks = std::move(blocks),
                       .parent = std::exchange(thread.parent, static_cast<int>(trace.size())),
                       .branches = std::exchange(thread.branches, false)});
    }
    drop_notes(request);
    request.note_rest(reading);
  }
}

}  // namespace

void add_trace_conversation(Record record, Reading& reading) {
  const JsonNode requests = record.take({"requests"});
  if (!requests.is_list())
    record.refuse("the records before this one are conversations, so it needs a list of `requests`.");
  const JsonNode scope = record.take({"hash_id_scope"});
  if (scope && scope.text() != "local" && scope.text() != "global" && scope.text() != "per_context")
    scope.refuse("it takes local, global or per_context.");
  const std::optional<int> stated_tokens = take_block_tokens(record, reading.options);
  const std::size_t first = reading.contents.trace.size();
  add_thread(requests,
             {.id_offset = scope.text() == "global" ? 0 : new_id_offset(reading),
              .offset_for_each_agent = !scope || scope.text() == "per_context"},
             record.place(), reading);
  const std::span<workload::TraceEntry> entries = std::span(reading.contents.trace).subspan(first);
  const int tokens =
      stated_tokens ? *stated_tokens : block_tokens_of(entries, conversation_block_tokens, record.place(), reading);
  for (workload::TraceEntry& entry : entries) entry.block_tokens = tokens;
  drop_notes(record);
  record.note_rest(reading);
}

}  // namespace tokwatt::replay

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// Requests that come from the user's own files.
namespace tokwatt::workload {

// JSON holds no raw control character, so these two can mark the places for a tag in it.
inline constexpr char tag_in_text = '\x01';
inline constexpr char tag_as_part = '\x02';  ///< in front of a list of content parts that begins with no text

/// English, to the usual tokenizers.
inline constexpr double usual_bytes_per_token = 4;

/// One of the user's own requests. Its texts are JSON already, so that sending it is only a copy.
struct DatasetPrompt {
  std::string text;  ///< the inside of a JSON string: the whole prompt, or with `json` a sample of its words
  /// What one text cannot say: the messages between their brackets, or else the whole value of `prompt` or `input`.
  std::string json;
  std::string fields;  ///< the request's other members, each after a comma
  std::optional<int> output_tokens;
  int answer_bytes = 0;  ///< the size of a recorded answer, from which the handshake sets `output_tokens`
  int other_bytes = 0;   ///< what the server reads besides `text`, tools included and images not
  int images = 0;
  bool constrained = false;    ///< a grammar ends its answer, so it cannot be held to a length
  bool holds_history = false;  ///< it repeats the turns before it, with answers of its own
  std::optional<double> think_s;
  std::vector<DatasetPrompt> later_turns;

  [[nodiscard]] bool empty() const { return text.empty() && json.empty(); }
  [[nodiscard]] double bytes() const { return static_cast<double>(text.size()) + other_bytes; }
};

inline constexpr int trace_block_tokens = 512;

struct TraceEntry {
  double time_s = 0;  ///< from the first entry
  int input_tokens = 0;
  int output_tokens = 0;
  std::vector<std::int64_t> blocks;  ///< equal ids stand for equal text, of `block_tokens` each
  int block_tokens = trace_block_tokens;
  std::optional<int> parent;      ///< the earlier entry whose answer it waits for
  std::optional<double> think_s;  ///< from that answer's end
  bool holds_history = true;      ///< otherwise its tokens come after its parent's prompt and answer
  bool branches = false;          ///< it runs beside its parent's conversation, as a subagent does
  std::optional<int> prompt;      ///< its place in Spec::trace_prompts, if the trace has its words
};

/// A trace as conversations. An entry that branches off, or whose parent has an earlier child, begins one of its own.
struct TraceConversations {
  explicit TraceConversations(const std::vector<TraceEntry>& trace);

  std::vector<int> first_entries;
  std::vector<int> turns;         ///< of each
  std::vector<int> next_entries;  ///< for each entry; 0 after a last turn
};

/// Leaves out the entries that are `unwanted`, and those that build on one of them. An entry that holds its own history
/// stays, and waits for the nearest earlier one that does too. Returns how many went.
std::size_t leave_out(std::vector<TraceEntry>& trace, const std::vector<bool>& unwanted);

}  // namespace tokwatt::workload

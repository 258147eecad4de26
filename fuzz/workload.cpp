#include <cmath>
#include <sstream>

#include "base/json.hpp"
#include "fuzz.hpp"
#include "load/request_writer.hpp"
#include "replay/files.hpp"

namespace tokwatt {
namespace {

/// These texts are pasted into a request, so none may break out of its place there.
void check_sent(const workload::DatasetPrompt& opening, load::Api api) {
  const load::RequestWriter writer({}, {.api = api});
  const auto content = [](const workload::DatasetPrompt& turn) {
    require(turn.output_tokens.value_or(1) > 0);
    return load::TurnContent{turn.json.empty() ? turn.text : "tag ", &turn, {}, turn.holds_history};
  };
  load::History history = writer.begin(content(opening));
  require(Json::accept(writer.write(history, 1).body));
  for (const workload::DatasetPrompt& turn : opening.later_turns) {
    writer.add_turn(history, "answer", content(turn));
    require(Json::accept(writer.write(history, 1).body));
  }
}

void check_trace(const replay::Contents& contents) {
  for (int place = 0; place < std::ssize(contents.trace); ++place) {
    const workload::TraceEntry& entry = contents.trace[place];
    require(std::isfinite(entry.time_s) && entry.time_s >= 0 && entry.input_tokens > 0 && entry.output_tokens > 0);
    require(entry.parent.value_or(-1) < place && entry.block_tokens > 0);
    if (entry.prompt) check_sent(contents.prompts.at(*entry.prompt), load::Api::chat);
  }
}

}  // namespace

// The first byte chooses the reader.
void fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string text(input.substr(1));
  auto file = std::make_unique<std::istringstream>(text);
  if (input.front() == 'L') {
    const workload::Lengths lengths = workload::parse_lengths(text, "--input-len");
    require(lengths.low >= 1 && lengths.mean() > lengths.low - 1e-3 && lengths.mean() < lengths.high() + 1e-3);
  } else if (input.front() == 'T') {
    check_trace(replay::read_trace(std::move(file), "input", {.api = load::Api::chat}));
  } else {
    load::Api api = input.front() == 'C' ? load::Api::chat : load::Api::completions;
    if (input.front() == 'E') api = load::Api::embeddings;
    for (const workload::DatasetPrompt& prompt : replay::read_dataset(*file, "input", {.api = api}).prompts)
      check_sent(prompt, api);
  }
}

}  // namespace tokwatt

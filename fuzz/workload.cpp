#include <cmath>
#include <sstream>

#include "base/json.hpp"
#include "fuzz.hpp"
#include "load/workload_files.hpp"

// The first byte chooses the reader.
void tokwatt::fuzz(std::string_view input) {
  if (input.empty()) return;
  const std::string text(input.substr(1));
  auto file = std::make_unique<std::istringstream>(text);
  std::vector<Warning> warnings;
  if (input.front() == 'L') {
    const workload::Lengths lengths = workload::parse_lengths(text, "--input-len");
    require(lengths.low >= 1 && lengths.mean() > lengths.low - 1e-3 && lengths.mean() < lengths.high() + 1e-3);
  } else if (input.front() == 'T') {
    for (const workload::TraceEntry& entry : load::read_trace(std::move(file), "input", warnings)) {
      require(std::isfinite(entry.time_s) && entry.time_s >= 0 && entry.input_tokens > 0 && entry.output_tokens > 0);
    }
  } else {
    // These texts are pasted into a request, so none may break out of its place there.
    for (const workload::DatasetPrompt& prompt : load::read_dataset(*file, "input", warnings)) {
      require(Json::accept('"' + prompt.text + '"') && Json::accept('"' + prompt.role + '"'));
      require(Json::accept("[0" + prompt.messages + "]") && prompt.output_tokens.value_or(1) > 0);
    }
  }
}

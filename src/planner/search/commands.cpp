#include "planner/search/commands.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/shell.hpp"
#include "planner/search/workload_flags.hpp"

namespace tokwatt::planner {

std::string plan_command(const Question& request) { return "tokwatt plan " + command_line(words_of(request)); }

std::string measure_command(const Deployment& deployment, const MeanLoad& workload) {
  return measure_command(
      deployment, workload,
      {.input_len = static_cast<int>(workload.input_len), .output_len = static_cast<int>(workload.output_len)});
}

std::string measure_command(const Deployment& deployment, const MeanLoad& workload, const Question& request) {
  CommandWords line{{"tokwatt", "measure", "--url", "http://127.0.0.1:8000"}};
  const double servers = server_count(deployment);
  const auto each = [&](double count) { return std::max(static_cast<int>(count / servers), 1); };
  const auto as_recorded = request.trace && workload.spec ? recorded_rate(*workload.spec) : std::nullopt;
  if (workload.rate && as_recorded) {
    line.add("--trace-speed", formatted("{:.4g}", *workload.rate / servers / *as_recorded));
  } else if (workload.rate) {
    line.add("--rate", formatted("{:.4g}", *workload.rate / servers));
  } else {
    line.add("--concurrency", each(workload.concurrency));
  }
  if (workload.cap) line.add("--max-concurrency", each(*workload.cap));
  for (std::string& word : shape_words(request)) line.words.push_back(std::move(word));
  return command_line(line.words);
}

}  // namespace tokwatt::planner

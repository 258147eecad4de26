#include "planner/search/commands.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/shell.hpp"

namespace tokwatt::planner {

std::string plan_command(const Question& request) { return "tokwatt plan " + command_line(words_of(request)); }

std::string measure_command(const Deployment& deployment, const MeanLoad& workload) {
  CommandWords line{{"tokwatt", "measure", "--url", "http://127.0.0.1:8000"}};
  const double servers = server_count(deployment);
  if (workload.rate) {
    line.add("--rate", formatted("{:.4g}", *workload.rate / servers));
  } else {
    line.add("--concurrency", std::max(static_cast<int>(workload.concurrency / servers), 1));
  }
  line.add("--input-len", workload.input_len);
  line.add("--output-len", workload.output_len);
  return command_line(line.words);
}

}  // namespace tokwatt::planner

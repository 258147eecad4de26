#include "text/launch_text.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace tokwatt::text {

std::string launch_text(const std::vector<planner::LaunchStep>& steps, const std::string& indent) {
  using planner::LaunchStep;
  const bool several_boxes = std::ranges::any_of(steps, [](const LaunchStep& step) { return step.box > 0; });
  std::string text;
  int box = -1;
  for (const LaunchStep& step : steps) {
    if (several_boxes && step.box != box) text += formatted("{}# on node {}\n", indent, step.box);
    box = step.box;
    text += indent + step.command + '\n';
  }
  if (text.find("-ADDRESS") == std::string::npos) return text;
  return text + indent + "# NODE-N-ADDRESS is that node's IP address.\n";
}

}  // namespace tokwatt::text
